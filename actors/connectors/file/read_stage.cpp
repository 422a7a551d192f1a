#include "actors/connectors/file/read_stage.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "actors/connectors/waiter.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {
namespace {

class read_stage final : public source_reader {
 public:
  read_stage(std::unique_ptr<open_input> input, const reader_timing& timing, stage_context context)
      : input_(std::move(input)),
        idle_timeout_(input_->file.size() || timing.silence() == duration(0)
                          ? std::nullopt
                          : std::optional(timing.silence())),
        ticks_(timing.idle_step > duration(0)),
        is_stamped_(timing.is_stamped),
        context_(std::move(context)),
        waiter_(context_.wake) {}

  void on_batch(std::size_t /*input*/, const batch& /*rows*/, emitter& /*out*/) override {
    CEP_UNREACHABLE();
  }

  pending_work pending() const override {
    if (has_ended_) return pending_work::none;
    return waiter_.is_waiting() ? pending_work::blocked : pending_work::ready;
  }

  void resume(emitter& out) override {
    chunk_reader& reader = input_->reader;
    const bool was_idle = waiter_.take_timeout();
    if (!input_->start(context_.warn)) return wait(is_stopping_);
    if (was_idle) reader.note_silence();
    std::optional<batch> chunk = reader.next();
    if (!chunk && was_idle && ticks_) chunk = reader.control_alone({control_kind::idle_tick});
    if (!chunk) return wait(reader.ended());
    out.emit(0, stamped(*std::move(chunk)));
    if (const auto size = input_->file.size(); size && context_.progress) {
      context_.progress(std::min(input_->file.bytes_read(), *size), *size);
    }
  }

  void set_stamped(bool is_stamped) override { is_stamped_ = is_stamped; }

  void on_stop() override {
    is_stopping_ = true;
    input_->reader.stop();
    waiter_.interrupt();
  }

  void save(state_writer& out) const override {
    const chunk_reader& reader = input_->reader;
    encoder& entry = out.shared();
    entry.write(reader.offset());
    entry.write(reader.digest());
    entry.write(input_->file.stamp());
    // The first release kept here what it had taken from a pipe: see adopt_unlogged_pipe.
    entry.write_count(0);
    if (latest_ != start_of_time) entry.write(latest_);
  }

  void load(decoder& entry) override {
    const auto offset = entry.read<std::uint64_t>();
    const auto digest = entry.read<std::uint64_t>();
    // Only a pipe leaves a digest of no bytes, or chunks.
    if (offset == 0 && digest != 0) throw replaced_input(input_->name, input_->named_at);
    const auto stamp = entry.read<file_stamp>();
    if (entry.read_count() > 0) throw replaced_input(input_->name, input_->named_at);
    if (!entry.at_end()) latest_ = entry.read<timestamp>();
    if (!input_->file.size() || !input_->inferred) return;
    chunk_reader& reader = input_->reader;
    reader.start(*input_->inferred, offset);
    input_->has_started = true;
    if (stamp == input_->file.stamp()) reader.assume_digest(digest);
    while (!reader.skip_to_offset() && reader.failure().empty()) {
      input_file::wait_for(&input_->file, std::nullopt);
    }
    if (!reader.skip_to_offset() || reader.digest() != digest) {
      throw replaced_input(input_->name, input_->named_at);
    }
  }

  stage_report report() const override {
    const std::string& cause = input_->reader.failure();
    // The last chunk may end with part of a row, so no checkpoint is taken once that is known.
    if (cause.empty() || !(has_ended_ || context_.options.checkpointed)) return {};
    return {.failure = "cannot read all of " + in_quotes(input_->name) + ": " + cause};
  }

  std::size_t first_record(std::string_view records) const override {
    return input_->reader.first_record(records);
  }

 private:
  /// The times never go back, whatever happens to the clock or to the settings.
  batch stamped(batch chunk) {
    if (is_stamped_) latest_ = std::max<timestamp>(latest_, std::chrono::system_clock::now());
    if (latest_ == start_of_time) return chunk;
    return chunk.with_order({buffer<timestamp>(1, latest_).share()});
  }

  void wait(bool is_at_end) {
    has_ended_ = is_at_end;
    if (!is_at_end) waiter_.start(&input_->file, idle_timeout_);
  }

  std::unique_ptr<open_input> input_;
  std::optional<duration> idle_timeout_;
  bool ticks_;
  bool is_stamped_;
  stage_context context_;
  timestamp latest_ = start_of_time;
  bool is_stopping_ = false;
  bool has_ended_ = false;
  waiter waiter_;
};

}  // namespace

std::optional<inferred_schema> open_input::sample(bool hurried) {
  try {
    return reader.sample(hurried);
  } catch (const run_error&) {
    if (!has_ended()) throw;
    return if_blank;
  }
}

bool open_input::start(const std::function<void(const std::string&)>& warn) {
  if (has_started) return true;
  if (!inferred) {
    try {
      inferred = sample(true);
    } catch (const user_error& error) {
      throw run_error(in_one_line(error.problems().front()));
    }
    if (!inferred) return false;
    for (const diagnostic& each : inferred->warnings) warn(in_one_line(each));
    for (const auto& each : inferred->ambiguities) warn(in_one_line(each.second));
  }
  if (has_ended()) return false;
  reader.start(*inferred, 0);
  return has_started = true;
}

user_error replaced_input(const std::string& name, const location& where) {
  return user_error("cannot resume: the input " + in_quotes(name) +
                        " has been replaced, changed or cut short since the checkpoint",
                    where, "put it back as it was, or remove the checkpoints to start over");
}

std::unique_ptr<stage> make_read_stage(std::unique_ptr<open_input> input,
                                       const reader_timing& timing, const stage_context& context) {
  return std::make_unique<read_stage>(std::move(input), timing, context);
}

}  // namespace cep

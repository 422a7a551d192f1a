#include "actors/connectors/file/read_stage.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <utility>

#include "actors/connectors/waiter.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/state/batch_encoding.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {
namespace {

class read_stage final : public source_reader {
 public:
  read_stage(std::unique_ptr<open_input> input, reader_timing timing, stage_context context)
      : input_(std::move(input)),
        idle_timeout_(input_->file.size() || timing.idle_step == duration(0)
                          ? std::nullopt
                          : std::optional(timing.idle_step)),
        is_stamped_(timing.is_stamped),
        context_(std::move(context)),
        waiter_(context_.wake) {
    if (!context_.options.checkpointed || input_->file.size()) return;
    context_.warn(in_quotes(input_->name) +
                  " cannot be read again: a run that resumes takes whatever it gives then as new "
                  "rows, and lacks those that came after the checkpoint");
  }

  void on_batch(std::size_t /*input*/, const batch& /*rows*/, emitter& /*out*/) override {
    CEP_UNREACHABLE();
  }

  pending_work pending() const override {
    if (has_ended_) return pending_work::none;
    return waiter_.is_waiting() ? pending_work::blocked : pending_work::ready;
  }

  void resume(emitter& out) override {
    if (!unsent_.empty()) {
      out.emit(0, std::move(unsent_.front()));
      return unsent_.pop_front();
    }
    chunk_reader& reader = input_->reader;
    const bool was_idle = waiter_.take_timeout();
    if (!has_started_ && !start()) return wait(is_stopping_);
    if (was_idle) return out.emit(0, stamped(reader.control_alone({control_kind::idle_tick})));
    std::optional<batch> chunk = reader.next();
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
    chunk_reader& reader = input_->reader;
    // What has been taken from a pipe is to be had nowhere else.
    if (is_stopping_ && has_started_ && !input_->file.size()) {
      while (auto chunk = reader.next()) unsent_.push_back(stamped(*std::move(chunk)));
    }
    encoder& entry = out.shared();
    entry.write(reader.offset());
    entry.write(reader.digest());
    entry.write(input_->file.stamp());
    write_list(entry, unsent_, write_batch);
    if (latest_ != start_of_time) entry.write(latest_);
  }

  void load(decoder& entry) override {
    const auto offset = entry.read<std::uint64_t>();
    const auto digest = entry.read<std::uint64_t>();
    const auto stamp = entry.read<file_stamp>();
    for (batch& chunk : read_list(entry, read_batch)) unsent_.push_back(std::move(chunk));
    if (!entry.at_end()) latest_ = entry.read<timestamp>();
    if (!input_->file.size() || !input_->inferred) return;
    chunk_reader& reader = input_->reader;
    reader.start(*input_->inferred, offset);
    has_started_ = true;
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
    if (!has_ended_ || cause.empty()) return {};
    return {.failure = "cannot read all of " + in_quotes(input_->name) + ": " + cause};
  }

  const chunk_reader& reader() const { return input_->reader; }

 private:
  /// The times never go back, whatever happens to the clock or to the settings.
  batch stamped(batch chunk) const {
    if (is_stamped_) latest_ = std::max<timestamp>(latest_, std::chrono::system_clock::now());
    if (latest_ == start_of_time) return chunk;
    return chunk.with_order({buffer<timestamp>(1, latest_).share()});
  }

  /// False while a feed has not sent enough to show its layout.
  bool start() {
    if (!input_->inferred && !find_layout()) return false;
    input_->reader.start(*input_->inferred, 0);
    has_started_ = true;
    return true;
  }

  bool find_layout() {
    try {
      input_->inferred = input_->reader.sample(true);
    } catch (const user_error& error) {
      throw run_error(in_one_line(error.problems().front()));
    }
    if (!input_->inferred) return false;
    for (const diagnostic& each : input_->inferred->warnings) context_.warn(in_one_line(each));
    for (const auto& each : input_->inferred->ambiguities) context_.warn(in_one_line(each.second));
    return true;
  }

  void wait(bool is_at_end) {
    has_ended_ = is_at_end;
    if (!is_at_end) waiter_.start(&input_->file, idle_timeout_);
  }

  std::unique_ptr<open_input> input_;
  std::optional<duration> idle_timeout_;
  bool is_stamped_;
  stage_context context_;
  mutable timestamp latest_ = start_of_time;
  /// Chunks that come before the reader's next.
  mutable std::deque<batch> unsent_;
  bool has_started_ = false;
  bool is_stopping_ = false;
  bool has_ended_ = false;
  waiter waiter_;
};

}  // namespace

user_error replaced_input(const std::string& name, const location& where) {
  return user_error("cannot resume: the input " + in_quotes(name) +
                        " has been replaced, changed or cut short since the checkpoint",
                    where, "put it back as it was, or remove the checkpoints to start over");
}

std::size_t first_record_of(const stage& reader, std::string_view records) {
  return dynamic_cast<const read_stage&>(reader).reader().first_record(records);
}

std::unique_ptr<stage> make_read_stage(std::unique_ptr<open_input> input, reader_timing timing,
                                       const stage_context& context) {
  return std::make_unique<read_stage>(std::move(input), timing, context);
}

}  // namespace cep

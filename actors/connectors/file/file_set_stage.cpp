#include "actors/connectors/file/file_set_stage.hpp"

#include <algorithm>
#include <chrono>
#include <optional>
#include <set>
#include <utility>

#include "actors/connectors/columnar/columnar_input.hpp"
#include "actors/connectors/file/read_stage.hpp"
#include "actors/connectors/file/stored_file.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/columnar/columnar_format.hpp"
#include "libcep/operators/source/time_probe.hpp"

namespace cep {
namespace {

/// With the lowest time of so many, one wild time does not put its file off.
constexpr std::size_t probed_records = 8;
/// A file's title and header are chunks too.
constexpr std::size_t probed_chunks = 64;
/// These stand in for engine.batch_rows, since the cuts decide the order in which rows arrive. For
/// the same reason they depend on nothing that only some instances of the source know.
constexpr std::size_t most_chunk_rows = 4096;
constexpr std::size_t least_chunk_rows = 128;
constexpr std::size_t rows_of_all_chunks = 512 * most_chunk_rows;

/// Its bytes are part of the stored format.
struct member_progress {
  /// These leave out the chunk that is held.
  std::uint64_t offset = 0;
  std::uint64_t digest = 0;
  /// 0 until it is begun.
  std::uint64_t chunk_rows = 0;
  std::uint64_t is_done = 0;
  timestamp next_time = start_of_time;
  timestamp year_bound = start_of_time;
  file_stamp stamp;
};

/// The files' first times are all in `year`, and the earliest is really the one after the longest
/// gap.
std::optional<timestamp> bound_across_new_year(std::vector<timestamp> firsts, int year) {
  constexpr std::chrono::days whole_year{365};
  std::erase_if(firsts, [&](timestamp each) {
    return each == start_of_time || std::abs(to_civil(each).year - year) > 1;
  });
  if (firsts.empty()) return std::nullopt;
  std::ranges::sort(firsts);
  duration longest = firsts.front() + whole_year - firsts.back();
  std::optional<timestamp> bound;
  for (std::size_t i = 1; i < firsts.size(); ++i) {
    const duration gap = firsts[i] - firsts[i - 1];
    // Files that are spread over a year give no sign of beginning anywhere but in January.
    if (gap <= std::max<duration>(longest, whole_year / 4)) continue;
    longest = gap;
    bound = firsts[i] - gap / 2 + whole_year;
  }
  return bound;
}

class file_set_stage final : public source_reader {
 public:
  file_set_stage(file_set_setup setup, const reader_timing& timing, stage_context context)
      : setup_(std::move(setup)),
        context_(std::move(context)),
        is_stamped_(timing.is_stamped),
        probe_(timing.make_probe ? timing.make_probe() : nullptr) {
    wanted_ = wanted_columns(context_);
    merges_ = probe_ && !context_.wanted[0].empty() && context_.wanted[0].back();
    const auto year = setup_.options->year;
    for (const file_set::member& each : setup_.set->members) {
      const std::size_t index = members_.size();
      member& added = members_.emplace_back();
      if (setup_.set->instance_of(index, setup_.files, setup_.instances) != setup_.instance) {
        added.at.is_done = 1;
        continue;
      }
      added.path = setup_.files.path_of(each.listed);
      added.at.stamp = facts_of(added.path).stamp;
      added.at.year_bound =
          year ? from_civil({*year, 12, 31, 23, 59, 59, 999'999'999}).value_or(end_of_time)
               : each.written_at;
      total_bytes_ += static_cast<std::uint64_t>(added.at.stamp.size);
    }
  }

  void on_batch(std::size_t /*input*/, const batch& /*rows*/, emitter& /*out*/) override {
    CEP_UNREACHABLE();
  }

  /// The chunks that have been read ahead lack any new columns, and so are read again.
  void follow(const stage_context& context) {
    const column_mask wanted = wanted_columns(context);
    if (std::exchange(wanted_, wanted) == wanted) return;
    read_bytes_ = 0;
    for (member& each : members_) {
      each.reader.reset();
      if (each.at.is_done != 0) read_bytes_ += static_cast<std::uint64_t>(each.at.stamp.size);
    }
  }

  void on_stop() override { has_ended_ = true; }
  void set_stamped(bool is_stamped) override { is_stamped_ = is_stamped; }
  pending_work pending() const override {
    return has_ended_ ? pending_work::none : pending_work::ready;
  }

  void resume(emitter& out) override {
    if (!std::exchange(has_begun_, true)) return begin(out);
    if (due_.empty()) return on_stop();
    const std::size_t index = due_.extract(due_.begin()).value().second;
    member& file = members_[index];
    if (!file.reader) {
      if (file.at.chunk_rows == 0) {
        const std::size_t may_be_open = merges_ ? members_.size() : 1;
        file.at.chunk_rows =
            std::clamp(rows_of_all_chunks / may_be_open, least_chunk_rows, most_chunk_rows);
      }
      file.reader = open(index, file.at, &read_bytes_);
      file.held = file.reader->next();
    }
    // Another instance may have had a turn since.
    if (std::exchange(current_, index) != index || setup_.instances > 1)
      tell(out, {control_kind::split_turn, encode_turn(turn_of(index)), index});
    latest_reader_ = file.reader;
    if (file.held) emit(out, *file.held);
    file.at.offset = file.reader->offset();
    file.at.digest = file.reader->digest();
    file.held = file.reader->next();
    note_failure(file);
    file.held ? queue_again(index, out) : finish(index, out);
    if (context_.progress) context_.progress(std::min(read_bytes_, total_bytes_), total_bytes_);
  }

  std::size_t first_record(std::string_view records) const override {
    return latest_reader_->first_record(records);
  }

  void save(state_writer& out) const override {
    encoder& entry = out.shared();
    for (const bool flag : {has_begun_, merges_}) entry.write(flag);
    entry.write(current_);
    entry.write(latest_);
    entry.write_text(failure_);
    for (const member& each : members_) {
      entry.write(each.at);
      entry.write_array<time_sequence>(each.probed.times);
    }
  }

  void load(decoder& entry) override {
    for (bool* flag : {&has_begun_, &merges_}) *flag = entry.read<bool>();
    merges_ = merges_ && probe_;
    current_ = entry.read<std::size_t>();
    latest_ = entry.read<timestamp>();
    failure_ = entry.read_text();
    for (std::size_t i = 0; i < members_.size(); ++i) {
      member& each = members_[i];
      const file_stamp now = std::exchange(each.at, entry.read<member_progress>()).stamp;
      each.probed.times = entry.read_array<time_sequence>();
      if (std::exchange(each.at.stamp, now) != now && each.at.offset > 0) require_same_start(i);
      if (each.at.is_done != 0) read_bytes_ += static_cast<std::uint64_t>(now.size);
      if (each.at.is_done == 0 && has_begun_) due_.emplace(each.at.next_time, i);
    }
  }

  /// No checkpoint is taken of a stage that reports a failure. So once the file has been repaired,
  /// a run resumes from before the damage.
  stage_report report() const override { return {.failure = failure_}; }

 private:
  struct member {
    std::string path;
    member_progress at;
    file_place probed;
    std::shared_ptr<member_reader> reader;
    std::optional<batch> held;
  };

  file_turn turn_of(std::size_t index) const {
    return {members_[index].path, members_[index].at.year_bound};
  }

  /// Empty unless the files are columnar.
  column_mask wanted_columns(const stage_context& context) const {
    // With a `year`, the times are probed whether or not they are read.
    column_mask wanted(column_markers(setup_.set->inferred).size(), true);
    if (setup_.options->year || setup_.is_history) return wanted;
    for (std::size_t i = 0; i < wanted.size(); ++i)
      wanted[i] = !context.wanted[0].empty() && context.wanted[0][first_column_marker() + i];
    return wanted;
  }

  std::unique_ptr<member_reader> open(std::size_t index, const member_progress& at,
                                      std::uint64_t* count = nullptr,
                                      bool is_trusted = true) const {
    read_options options = *setup_.options;
    const file_set::member& planned = setup_.set->members[index];
    const inferred_schema inferred{setup_.set->inferred.columns,
                                   decode_layout(setup_.set->layouts[planned.layout]),
                                   planned.preamble_bytes};
    options.file = members_[index].path;
    options.format = inferred.layout.format;
    // The rows of one file arrive in the same order however it is cut.
    if (!is_lone_)
      options.limits.batch_rows = std::max<std::size_t>(at.chunk_rows, least_chunk_rows);
    const member_setup setup{options,
                             inferred,
                             at.stamp,
                             at.offset,
                             is_trusted ? std::optional(at.digest) : std::nullopt,
                             count};
    return is_columnar(options.format) ? open_columnar_member(setup, wanted_)
                                       : open_record_member(setup);
  }

  void require_same_start(std::size_t index) const {
    const member& file = members_[index];
    if (!open(index, file.at, nullptr, false)->begins_with(file.at.digest))
      throw replaced_input(file.path, setup_.named_at);
  }

  timestamp time_of(const batch& chunk, const member_reader& reader, file_place& place) {
    const std::string_view text = chunk.column_at(chunk_text).text(0);
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < probed_records && bytes < text.size(); ++i)
      bytes += reader.first_record(text.substr(bytes));
    const timestamp time = probe_->lowest(chunk, bytes, place);
    return time != start_of_time ? time : probe_->lowest(chunk, text.size(), place);
  }

  std::vector<timestamp> first_times() {
    std::vector<timestamp> times(members_.size(), start_of_time);
    for (std::size_t i = 0; i < members_.size(); ++i) {
      if (members_[i].at.is_done != 0) continue;
      const auto reader = open(i, members_[i].at);
      file_place place{turn_of(i)};
      for (std::size_t left = probed_chunks; left > 0 && times[i] == start_of_time; --left) {
        const std::optional<batch> chunk = reader->next();
        if (!chunk) break;
        times[i] = time_of(*chunk, *reader, place);
      }
    }
    return times;
  }

  void begin(emitter& out) {
    const auto year = setup_.options->year;
    std::vector<timestamp> firsts =
        merges_ || (probe_ && year) ? first_times() : std::vector<timestamp>();
    if (const auto bound = year ? bound_across_new_year(firsts, *year) : std::nullopt) {
      for (member& each : members_) each.at.year_bound = *bound;
      firsts = first_times();
    }
    for (std::size_t i = 0; i < members_.size(); ++i) {
      if (members_[i].at.is_done != 0) continue;
      if (merges_) announce(i, firsts[i], out);
      due_.emplace(members_[i].at.next_time, i);
    }
  }

  void announce(std::size_t index, timestamp time, emitter& out) {
    timestamp& next = members_[index].at.next_time;
    encoder bytes;
    bytes.write(next = std::max(next, time));
    tell(out, {control_kind::split_ahead, bytes.finish(), index});
  }

  void queue_again(std::size_t index, emitter& out) {
    member& file = members_[index];
    if (merges_ && file.held) {
      file.probed.file = turn_of(index);
      announce(index, time_of(*file.held, *file.reader, file.probed), out);
    }
    due_.emplace(file.at.next_time, index);
  }

  static std::string failure_of(const member& file) {
    const std::string& cause = file.reader->failure();
    return cause.empty() ? "" : "cannot read all of " + in_quotes(file.path) + ": " + cause;
  }

  /// As soon as it is known, since the chunks that are left may end with part of a row.
  void note_failure(const member& file) {
    if (!failure_.empty()) return;
    failure_ = failure_of(file);
    if (!failure_.empty() && context_.options.checkpointed && context_.warn) {
      context_.warn(
          failure_ +
          "; no more checkpoints are taken, so that a run can resume once it is repaired");
    }
  }

  void finish(std::size_t index, emitter& out) {
    member& file = members_[index];
    if (const std::string line = failure_of(file); !line.empty()) {
      if (context_.options.strict) throw run_error(line);
      if (line != failure_ && context_.warn) context_.warn(line);
    }
    file.at.is_done = 1;
    file.reader.reset();
    tell(out, {control_kind::split_idle, "ended", index});
  }

  void tell(emitter& out, const control_record& control) {
    // One file is no set to the stages that follow.
    if (is_lone_) return;
    emit(out, chunk_of({}, encode_control(control), setup_.set->layouts.front()));
  }

  void emit(emitter& out, const batch& chunk) {
    if (is_stamped_) latest_ = std::max<timestamp>(latest_, std::chrono::system_clock::now());
    std::vector<column> columns = chunk.columns();
    columns.resize(columns.size() + wanted_.size() + (is_lone_ ? 0 : 1));
    out.emit(0, {std::move(columns), {buffer<timestamp>(1, latest_).share()}});
  }

  file_set_setup setup_;
  stage_context context_;
  bool is_lone_ =
      !setup_.is_history && setup_.instances == 1 && setup_.set->is_lone_file(setup_.files);
  bool is_stamped_;
  std::unique_ptr<time_probe> probe_;
  /// It is settled when the run begins, so that no reload changes the order of rows.
  bool merges_ = false;
  bool has_begun_ = false;
  bool has_ended_ = false;
  std::vector<member> members_;
  /// The files that are not done, by their next time.
  std::set<std::pair<timestamp, std::size_t>> due_;
  std::size_t current_ = SIZE_MAX;
  std::shared_ptr<member_reader> latest_reader_;
  column_mask wanted_;
  timestamp latest_ = start_of_time;
  std::string failure_;
  std::uint64_t read_bytes_ = 0;
  std::uint64_t total_bytes_ = 0;
};

}  // namespace

std::unique_ptr<stage> make_file_set_stage(file_set_setup setup, const reader_timing& timing,
                                           const stage_context& context) {
  return std::make_unique<file_set_stage>(std::move(setup), timing, context);
}

void follow_wanted_columns(stage& reader, const stage_context& context) {
  if (auto* files = dynamic_cast<file_set_stage*>(&reader)) files->follow(context);
}

}  // namespace cep

#include "libcep/operators/source/watermarker.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include "libcep/data/batch_builder.hpp"
#include "libcep/data/deferred.hpp"
#include "libcep/data/format_value.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/control_record.hpp"
#include "libcep/operators/source/event_times.hpp"
#include "libcep/operators/source/instances/diverted_rows.hpp"
#include "libcep/operators/source/row_completer.hpp"
#include "libcep/operators/source/watermarker_state.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

/// Times since 1970 are in order if no step between them has its sign bit, which vector code finds.
bool never_go_back(std::span<const timestamp> times) {
  const auto bits = [&](std::size_t i) { return static_cast<std::uint64_t>(to_nanos(times[i])); };
  std::uint64_t signs = bits(0);
  for (std::size_t i = 1; i < times.size(); ++i) signs |= bits(i) | (bits(i) - bits(i - 1));
  return signs >> 63U == 0 || std::ranges::is_sorted(times);
}

/// How many late rows, and how many rejected ones, are shown as they happen.
constexpr std::uint64_t shown_rows = 5;
constexpr std::size_t shown_characters = 100;
constexpr std::size_t shown_notices = 20;

/// keep_time wants the watermark as if it were one more output.
constexpr std::size_t watermark_output = rejected_rows + 1;

bool reads_time(const time_rules& time, const std::vector<column_mask>& wanted) {
  return time.column &&
         (!time.is_guess || judges_lateness(time, wanted) || wanted.size() > watermark_output);
}

/// Rounds up to a whole number of the largest unit of which it has at least ten.
duration rounded_up(duration length) {
  using namespace std::chrono_literals;
  for (const duration unit : std::initializer_list<duration>{24h, 1h, 1min, 1s, 1ms, 1us}) {
    if (length >= 10 * unit && length < duration::max() - unit) {
      return (length + unit - 1ns) / unit * unit;
    }
  }
  return length;
}

/// later - earlier, or the longest duration if it is longer.
duration distance(timestamp earlier, timestamp later) {
  std::int64_t nanos = 0;
  return __builtin_sub_overflow(to_nanos(later), to_nanos(earlier), &nanos) ? duration::max()
                                                                            : duration(nanos);
}

shared_span<timestamp> at_least(std::span<const timestamp> times,
                                std::span<const timestamp> floors) {
  buffer<timestamp> raised(floors.size());
  for (std::size_t i = 0; i < floors.size(); ++i) raised[i] = std::max(times[i], floors[i]);
  return raised.share();
}

class watermarker final : public stage {
 public:
  watermarker(ordering_setup setup, schema columns, stage_context context)
      : setup_(std::move(setup)),
        columns_(std::move(columns)),
        context_(std::move(context)),
        judges_(judges_lateness(setup_.time, context_.wanted)),
        reads_time_(reads_time(setup_.time, context_.wanted)),
        state_{.longest_delay = setup_.time.delay} {
    if (!setup_.completion) return;
    completer_.emplace(setup_.completion,
                       values_read(setup_.time, columns_.size(), context_.wanted),
                       [this](const std::string& said) { notify(said, said); });
  }

  void on_batch(std::size_t /*input*/, const batch& given, emitter& out) override {
    if (!completer_) pass(given.is_contiguous() ? given : given.compact(), out);
    for (batch rest = given; completer_ && !rest.empty();) {
      const std::size_t count = rows_until_turn(rest);
      pass(completer_->complete(rest.slice(0, count).compact(), place()), out);
      rest = rest.slice(count, rest.size() - count);
    }
    resume(out);
  }

  void on_end(timestamp /*last*/, emitter& out) override {
    has_ended_ = true;
    resume(out);
  }

  pending_work pending() const override {
    return state_.waiting.has_due(release_point()) ? pending_work::ready : pending_work::none;
  }

  void resume(emitter& out) override {
    for (std::size_t sent = 0; sent < out.budget() && state_.waiting.has_due(release_point());) {
      batch rows = state_.waiting.take(release_point(), out.budget() - sent);
      sent += rows.size();
      out.emit(sorted_rows, std::move(rows));
    }
  }

  position frontier(std::size_t output, position /*input*/) const override {
    const position next{state_.count.watermark, state_.count.read};
    return output == sorted_rows && !state_.waiting.empty() ? std::min(next, state_.waiting.first())
                                                            : next;
  }

  void save(state_writer& out) const override { state_.save(out.shared()); }

  void load(decoder& entry) override {
    state_.load(entry);
    // The settings may have changed. A shorter delay has its effect at once.
    state_.longest_delay = std::max(state_.longest_delay, setup_.time.delay);
    if (!setup_.time.max_jump) state_.jumps = {};
    update_watermark();
    supply_new_columns();
  }

  std::size_t state_bytes() const override { return state_.waiting.memory_bytes(); }

  stage_report report() const override {
    stage_report made{state_.count.read, state_.count.late, state_.count.rejected};
    if (state_.count.late > 0) {
      made.notes.push_back(fmt::format("a delay of {} would have kept all the late rows",
                                       to_string(rounded_up(state_.count.worst_lateness))));
    }
    if (setup_.finite && 2 * state_.count.late >= state_.count.read && state_.count.late > 0) {
      made.notes.emplace_back(
          R"(most of its rows were late, so it is not in order of time; --delay all, or delay = "all", sorts it)");
    }
    if (state_.skipped > 0)
      made.notes.push_back(counted(state_.skipped, "line") + " that held no row " +
                           (state_.skipped == 1 ? "was" : "were") + " skipped");
    if (has_ended_ && state_.count.read > 0 && state_.count.rejected == state_.count.read) {
      made.failure = fmt::format("no row of {} could be read", in_quotes(setup_.file));
    }
    if (has_ended_ && !damage_.empty()) made.failure = damage_;
    return made;
  }

 private:
  /// Where the rows of one batch go.
  struct verdicts {
    buffer<std::uint64_t> ties;
    buffer<timestamp> watermarks;
    buffer<row_index> arrived;
    buffer<row_index> accepted;
    buffer<row_index> late;
    batch_builder rejected{rejected_schema()};
    std::string strict_failure;
  };

  void pass(const batch& input, emitter& out) {
    const auto times = reads_time_
                           ? event_times(input.column_at(*setup_.time.column), setup_.time.unit)
                           : no_times(input.stored_rows());
    was_level_ = state_.waiting.empty() && state_.count.watermark == state_.count.highest;
    if (is_ordinary(input, times)) {
      pass_whole(input, times, out);
    } else {
      pass_row_by_row(input, times, out);
    }
  }

  /// Those up to and including the first that turns to another file.
  std::size_t rows_until_turn(const batch& rows) const {
    const column& controls = rows.column_at(setup_.completion->given + 1);
    for (std::size_t i = 0; !controls.bytes().empty() && i < rows.size(); ++i) {
      const std::string_view encoded = controls.text(rows.rows()[i]);
      if (encoded.empty()) continue;
      const control_record control = decode_control(encoded);
      if (control.kind == control_kind::split_turn && !control.reason.empty()) return i + 1;
    }
    return rows.size();
  }

  file_place& place() { return state_.places.current(); }
  const std::string& file_name() const {
    const std::string& named = state_.places.current().file.name;
    return named.empty() ? setup_.file : named;
  }

  /// Says each thing once.
  void notify(const std::string& subject, const std::string& line) {
    if (context_.warn && notices_.size() < shown_notices && notices_.insert(subject).second)
      context_.warn(line);
  }

  bool is_read(watermarker_output output) const { return !context_.wanted[output].empty(); }
  timestamp release_point() const { return has_ended_ ? end_of_time : state_.count.watermark; }
  const column& raw_of(const batch& input) const { return input.column_at(columns_.size()); }
  const column& controls_of(const batch& input) const {
    return input.column_at(columns_.size() + 1);
  }

  /// After a reload, a query may read a column that the waiting rows were parsed without.
  void supply_new_columns() {
    if (!is_read(sorted_rows)) return;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (!context_.wanted[sorted_rows][i]) continue;
      const std::size_t rows = state_.waiting.fill_absent(i, columns_[i].type);
      if (rows == 0 || !context_.warn) continue;
      context_.warn(fmt::format("{} is NULL in {} rows of {} that were read before it was needed",
                                in_quotes(columns_[i].name), rows, in_quotes(setup_.name)));
    }
  }

  shared_span<timestamp> no_times(std::size_t rows) {
    if (no_times_.size() < rows) no_times_ = buffer<timestamp>(2 * rows, start_of_time).share();
    return no_times_.slice(0, rows);
  }

  timestamp watermark_for(timestamp highest) const {
    if (setup_.time.delay == delay_all) return state_.count.watermark;
    return std::max(state_.count.watermark, saturating_add(highest, -setup_.time.delay));
  }

  void advance_to(timestamp time) {
    if (time <= state_.count.highest && state_.partitions.empty()) return;
    state_.count.highest = std::max(state_.count.highest, time);
    update_watermark();
  }

  void update_watermark() {
    state_.count.watermark = watermark_for(
        std::min(state_.partitions.slowest().value_or(end_of_time), state_.count.highest));
  }

  /// Whether every row is good, on a line of its own, and in order.
  bool is_ordinary(const batch& input, std::span<const timestamp> times) const {
    const std::size_t first = input.rows().front();
    if (setup_.is_parsed_text) {
      const auto& offsets = controls_of(input).offsets();
      if (offsets[first] != offsets[first + input.size()]) return false;
    }
    if (!reads_time_) return true;
    times = times.subspan(first, input.size());
    const timestamp passed =
        state_.partitions.empty() ? state_.count.highest : state_.count.watermark;
    return times[0] != start_of_time && times[0] >= passed &&
           state_.partitions.limit_from(times[0]) && !setup_.time.max_jump &&
           !is_ahead(times.back(), input.times()[first]) && never_go_back(times);
  }

  bool is_ahead(timestamp time, timestamp arrival) const {
    return setup_.time.max_ahead && time > saturating_add(arrival, *setup_.time.max_ahead);
  }

  void pass_whole(const batch& input, const shared_span<timestamp>& times, emitter& out) {
    buffer<std::uint64_t> numbers(input.stored_rows());
    std::iota(numbers.begin(), numbers.end(), state_.count.read - input.rows().front());
    const auto ties = numbers.share();
    const batch timed = values_of(input, {times, ties}).select(input.rows());
    if (is_read(arrived_rows)) {
      const timestamp first = times[input.rows().front()];
      const timestamp limit = state_.partitions.limit_from(first).value_or(end_of_time);
      const bool are_marks = setup_.time.delay == duration(0) && first >= state_.count.watermark &&
                             times[input.rows().back()] <= limit;
      out.emit(arrived_rows,
               are_marks ? timed : timed.with_order({watermarks_for(times, limit), ties}));
    }
    state_.count.read += input.size();
    place().lines += input.size();
    state_.partitions.advance_to(times[input.rows().back()]);
    advance_to(times[input.rows().back()]);
    accept(timed, input.rows(), out);
  }

  shared_span<timestamp> watermarks_for(std::span<const timestamp> times, timestamp limit) const {
    buffer<timestamp> marks(times.size());
    for (std::size_t i = 0; i < times.size(); ++i)
      marks[i] = watermark_for(std::min(times[i], limit));
    return marks.share();
  }

  batch values_of(const batch& input, row_order order) const {
    const column* first = input.columns().data();
    return {{first, first + columns_.size()}, std::move(order)};
  }

  void accept(const batch& timed, const shared_span<row_index>& rows, emitter& out) {
    if (!is_read(sorted_rows)) return;
    // With no delay, the rows that are not late are in order, unless a restore has just lowered it.
    if (!judges_ || (setup_.time.delay == duration(0) && was_level_ && state_.partitions.empty())) {
      out.emit(sorted_rows, timed.select(rows));
    } else {
      const batch kept = convert_deferred(timed.select(rows));
      state_.waiting.add(kept, kept.rows());
    }
  }

  void pass_row_by_row(const batch& input, const shared_span<timestamp>& times, emitter& out) {
    verdicts sent{{input.stored_rows(), 0}, {input.stored_rows(), state_.count.watermark}};
    for (const row_index row : input.rows()) {
      judge(input, row, times[row], sent);
      if (!sent.strict_failure.empty()) break;
    }
    const auto ties = sent.ties.share();
    const batch marked = values_of(input, {sent.watermarks.share(), ties});
    if (is_read(arrived_rows)) out.emit(arrived_rows, marked.select(sent.arrived.share()));
    if (is_read(late_rows)) out.emit(late_rows, marked.select(sent.late.share()));
    const batch rejected = sent.rejected.finish();
    if (setup_.keep_rejected && !rejected.empty()) setup_.keep_rejected(rejected, context_);
    if (is_read(rejected_rows)) out.emit(rejected_rows, rejected);
    const auto places = setup_.time.keeps_late ? at_least(times, marked.times()) : times;
    accept(marked.with_order({places, ties}), sent.accepted.share(), out);
    if (sent.strict_failure.empty()) return;
    resume(out);
    throw run_error(sent.strict_failure);
  }

  void judge(const batch& input, row_index row, timestamp time, verdicts& sent) {
    const std::string_view encoded = setup_.is_parsed_text ? controls_of(input).text(row) : "";
    const std::uint64_t line = place().lines + 1;
    if (encoded.empty()) {
      ++place().lines;
    } else if (!obey(decode_control(encoded), input, row, sent)) {
      return;
    }
    sent.ties[row] = state_.count.read++;
    if (const std::string fault = time_fault(input, row, line, time); fault.empty()) {
      state_.partitions.advance_to(time);
      advance_to(time);
      if (judges_ && time < state_.count.watermark) {
        set_late(row, line, time, sent);
      } else {
        sent.accepted.push_back(row);
      }
    } else if (judges_) {
      reject(input, row, line, fault, sent);
    }
    sent.watermarks[row] = state_.count.watermark;
    if (sent.strict_failure.empty()) sent.arrived.push_back(row);
  }

  /// Says whether the row has values that are still to be judged.
  bool obey(const control_record& control, const batch& input, row_index row, verdicts& sent) {
    const std::string_view raw = raw_of(input).text(row);
    const std::uint64_t line = place().lines + 1;
    place().lines += lines_in(raw, setup_.is_binary);
    switch (control.kind) {
      case control_kind::notice:
        notify(control.reason,
               fmt::format("{}:{}: {}", printable(file_name()), line, control.reason));
        return true;
      case control_kind::spans_lines:
      case control_kind::repeated_hour: return true;
      case control_kind::skipped:
        state_.skipped += control.split;
        if (const auto rows = diverted_in(control)) count_diverted(*rows);
        break;
      case control_kind::rejected:
        sent.ties[row] = state_.count.read++;
        reject(input, row, line, control.reason, sent);
        if (control.split > 0) count_damage(control);
        break;
      case control_kind::idle_tick:
        if (state_.count.highest == start_of_time || state_.partitions.slowest()) break;
        advance_to(saturating_add(state_.count.highest, setup_.time.idle_step));
        break;
      case control_kind::split_turn:
      case control_kind::split_idle:
      case control_kind::split_ahead: follow_split(control); break;
    }
    return false;
  }

  void count_diverted(diverted_rows rows) {
    state_.count.read += rows.count;
    place().lines += rows.count;
    state_.partitions.advance_to(rows.highest);
    advance_to(rows.highest);
  }

  /// One rejected row stands for all that were lost.
  void count_damage(const control_record& control) {
    state_.count.read += control.split - 1;
    state_.count.rejected += control.split - 1;
    place().lines += control.split - 1;
    if (setup_.finite && damage_.empty())
      damage_ = "cannot read all of " + in_quotes(file_name()) + ": " + control.reason;
  }

  void follow_split(const control_record& control) {
    if (control.kind == control_kind::split_turn) {
      state_.partitions.turn_to(control.split);
      if (!control.reason.empty())
        state_.places.turn_to(control.split, decode_turn(control.reason));
      return;
    }
    if (control.kind == control_kind::split_ahead) {
      // The watermark stays, since other files may not have been told of yet.
      state_.partitions.expect(control.split, decoder(control.reason).read<timestamp>());
      return;
    }
    state_.partitions.set_idle(control.split);
    if (!control.reason.empty()) {
      state_.partitions.forget(control.split);
      state_.places.forget(control.split);
    }
    advance_to(state_.count.highest);
  }

  /// Why the row's time cannot be used; empty if it can.
  std::string time_fault(const batch& input, row_index row, std::uint64_t line, timestamp time) {
    if (!reads_time_) return {};
    if (time == start_of_time) {
      return fmt::format("the time, {}, is {}", in_quotes(columns_[*setup_.time.column].name),
                         input.column_at(*setup_.time.column).is_null(row)
                             ? "missing"
                             : "outside the years 1678 to 2261; is its unit right?");
    }
    if (const timestamp arrival = input.times()[row]; is_ahead(time, arrival)) {
      return fmt::format("the time is {} ahead of the row's arrival, and 'max_ahead' is {}",
                         to_string(rounded_up(distance(arrival, time))),
                         to_string(*setup_.time.max_ahead));
    }
    return setup_.time.max_jump ? jump_fault(line, time, *setup_.time.max_jump) : std::string();
  }

  std::string jump_fault(std::uint64_t line, timestamp time, duration max_jump) {
    const timestamp highest = state_.count.highest;
    if (highest == start_of_time || time <= saturating_add(highest, max_jump)) {
      // The old clock still runs. A late row is no sign of that.
      if (time >= state_.count.watermark) state_.jumps = {};
      return {};
    }
    const std::string jump = to_string(rounded_up(distance(highest, time)));
    if (!state_.jumps.confirms(time, max_jump)) {
      return fmt::format("the time jumps ahead by {}, and 'max_jump' is {}", jump,
                         to_string(max_jump));
    }
    state_.jumps = {};
    if (judges_ && context_.warn && ++gaps_ <= shown_rows) {
      context_.warn(fmt::format("{}:{}: time moves on by {}, since the rows keep to the new time",
                                printable(file_name()), line, jump));
    }
    return {};
  }

  void set_late(row_index row, std::uint64_t line, timestamp time, verdicts& sent) {
    sent.late.push_back(row);
    // Those that read it say whether it is of any use.
    if (setup_.time.keeps_late) return sent.accepted.push_back(row);
    const duration lateness = distance(time, state_.count.highest);
    state_.count.worst_lateness = std::max(state_.count.worst_lateness, lateness);
    if (++state_.count.late > shown_rows && !context_.options.strict) return;
    show(line,
         fmt::format("late: its time is {} behind an earlier row's, and the delay is {}",
                     to_string(rounded_up(lateness)), to_string(setup_.time.delay)),
         sent);
  }

  void reject(const batch& input, row_index row, std::uint64_t line, std::string_view reason,
              verdicts& sent) {
    std::string_view raw = setup_.is_parsed_text ? raw_of(input).text(row) : "";
    const std::string digits =
        setup_.is_binary ? absl::BytesToHexString({raw.data(), raw.size()}) : "";
    if (setup_.is_binary) raw = digits;
    if (raw.ends_with('\n')) raw.remove_suffix(raw.ends_with("\r\n") ? 2 : 1);
    if (is_read(rejected_rows) || setup_.keep_rejected) {
      sent.rejected.add_row({state_.count.watermark, sent.ties[row]}, repaired(file_name()), line,
                            reason, repaired(raw));
    }
    if (++state_.count.rejected > shown_rows && !context_.options.strict) return;
    show(line,
         fmt::format("rejected: {}{}{}", reason, raw.empty() ? "" : "\n  ",
                     printable(raw, shown_characters)),
         sent);
  }

  void show(std::uint64_t line, const std::string& what, verdicts& sent) const {
    std::string message = fmt::format("{}:{}: {}", printable(file_name()), line, what);
    if (context_.options.strict) {
      sent.strict_failure = std::move(message);
    } else if (context_.warn) {
      context_.warn(message);
    }
  }

  ordering_setup setup_;
  schema columns_;
  stage_context context_;
  bool judges_;
  bool reads_time_;
  shared_span<timestamp> no_times_;

  std::optional<row_completer> completer_;
  std::set<std::string> notices_;

  watermarker_state state_;
  /// Whether no row could still be waited for when the current batch came.
  bool was_level_ = true;
  bool has_ended_ = false;
  std::uint64_t gaps_ = 0;
  std::string damage_;
};

}  // namespace

bool judges_lateness(const time_rules& time, const std::vector<column_mask>& wanted) {
  return time.column && !(wanted[sorted_rows].empty() && wanted[late_rows].empty());
}

column_mask values_read(const time_rules& time, std::size_t values,
                        const std::vector<column_mask>& wanted) {
  column_mask read(values);
  for (std::size_t i = 0; i < values; ++i) {
    const auto is_wanted = [&](watermarker_output output) {
      return !wanted[output].empty() && wanted[output][i];
    };
    read[i] = is_wanted(sorted_rows) || is_wanted(arrived_rows) || is_wanted(late_rows) ||
              (i == time.column && reads_time(time, wanted));
  }
  return read;
}

void keep_time(stage_plan& watermarker) {
  watermarker.reads = [reads = watermarker.reads](std::size_t input,
                                                  std::vector<column_mask> wanted) {
    wanted.resize(watermark_output + 1);
    return reads(input, wanted);
  };
  watermarker.make = [make = watermarker.make](stage_context context) {
    context.wanted.resize(watermark_output + 1);
    return make(context);
  };
  watermarker.identity.logic = stable_hash(watermarker.identity.logic, watermarker.description);
}

std::unique_ptr<stage> make_watermarker(const ordering_setup& setup, const schema& columns,
                                        const stage_context& context) {
  return std::make_unique<watermarker>(setup, columns, context);
}

}  // namespace cep

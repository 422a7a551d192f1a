#include "libcep/operators/pattern/match_memory.hpp"

#include <algorithm>

#include "libcep/data/row_key.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep::recognition {
namespace {

constexpr std::size_t untracked = SIZE_MAX;

void append_cell_bytes(std::string& out, cell_view item) {
  out += item ? '\1' : '\0';
  if (item) append_sized(out, item.bytes());
}

cell_view take_cell(std::string_view& bytes) {
  if (!take_bits<bool>(bytes)) return {};
  return cell_view(take_sized(bytes));
}

template <class T>
cell_view cell_of(const T& item) {
  return cell_view({reinterpret_cast<const char*>(&item), sizeof(T)});
}

template <class T>
T number_in(cell_view item) {
  std::string_view bytes = item.bytes();
  return item ? take_bits<T>(bytes) : T{};
}

std::string_view take_part(std::string_view& memory) {
  return memory.empty() ? memory : take_sized(memory);
}

std::uint32_t label_at(std::string_view labels, std::int64_t place) {
  labels.remove_prefix(static_cast<std::size_t>(place) * sizeof(std::uint32_t));
  return take_bits<std::uint32_t>(labels);
}

std::int64_t count_labels(std::string_view labels) {
  return static_cast<std::int64_t>(labels.size() / sizeof(std::uint32_t));
}

/// The row that a navigation finds before it shifts, among rows that have these variables.
std::optional<std::int64_t> find_label(std::string_view labels, const navigation& way) {
  const std::int64_t count = count_labels(labels);
  std::uint32_t passed = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t place = way.from_first ? i : count - 1 - i;
    if (way.variables[label_at(labels, place)] && passed++ == way.skipped) return place;
  }
  return std::nullopt;
}

/// The least count from which on all counts compare alike, if the term is only compared with
/// constants.
std::int64_t cap_for(const expression& reader, std::size_t term_index) {
  if (reader.as_column() == term_index) return INT64_MAX;
  const auto& sides = reader.arguments();
  const bool compares = reader.name().find_first_of("<=>") == 0 && sides.size() == 2;
  for (std::size_t i = 0; compares && i < 2; ++i) {
    const auto* bound = std::get_if<std::int64_t>(sides[1 - i].as_constant());
    if (sides[i].as_column() == term_index && bound != nullptr && *bound < INT64_MAX) {
      return *bound + 1;
    }
  }
  std::int64_t cap = 0;
  for (const expression& each : sides) cap = std::max(cap, cap_for(each, term_index));
  return cap;
}

}  // namespace

match_memory::match_memory(const pattern_spec& spec, const program& steps, const row_format& format)
    : spec_(spec),
      format_(format),
      tracker_of_term_(spec.terms.size(), untracked),
      is_remembered_(spec.variables.size()) {
  column_mask asked(spec.terms.size());
  for (const expression& condition : spec.conditions) mark_columns(condition, asked);
  for (std::size_t i = 0; i < asked.size(); ++i) {
    const match_term& term = spec.terms[i];
    if (asked[i] && (term.kind == term_form::aggregate || !term.way.is_current() ||
                     is_shifted_classifier(term)))
      add_tracker(i, steps);
  }
}

match_memory::method match_memory::method_for(const match_term& term) {
  if (is_shifted_classifier(term)) return method::labels;
  if (term.kind != term_form::aggregate) return method::navigate;
  const std::string& name = term.call.function.description;
  if (name == "count") return method::count;
  if (element_bytes(term.type) != sizeof(std::int64_t)) return method::general;
  if (term.operands.empty() || !is_plain(term.operands[0].type())) return method::general;
  if (name == "sum") return method::sum;
  if (name == "min") return method::least;
  if (name == "max") return method::greatest;
  return name == "avg" && term.type == data_type::real ? method::mean : method::general;
}

void match_memory::add_tracker(std::size_t term_index, const program& steps) {
  const match_term& term = spec_.terms[term_index];
  tracker added{
      .term = &term, .kind = method_for(term), .variables = term.way.variables, .count_cap = 0};
  if (added.kind == method::labels) added.variables.assign(spec_.variables.size(), true);
  variable_set readers(spec_.variables.size());
  for (std::size_t i = 0; i < readers.size(); ++i) {
    readers[i] = std::ranges::binary_search(columns_used(spec_.conditions[i]), term_index);
    added.count_cap = std::max(added.count_cap, cap_for(spec_.conditions[i], term_index));
    if (added.variables[i]) is_remembered_[i] = 1;
  }
  added.last_use = last_use(steps, readers);
  first_forgetting_ = std::min(first_forgetting_, added.last_use);
  for (const expression& operand : term.operands) added.operands.emplace_back(operand);
  if (added.kind == method::navigate) {
    append_bits(added.initial, std::uint32_t{0});
  } else if (added.kind != method::labels) {
    aggregate_set& states = added.general.emplace(std::vector{term.call});
    const slot_id slot = states.allocate();
    states.note(aggregate_op::result, slot);
    states.run();
    append_cell_bytes(added.initial, cell_at(states.take_results()[0], 0));
    states.release(slot);
  }
  tracker_of_term_[term_index] = trackers_.size();
  trackers_.push_back(std::move(added));
}

void match_memory::take_row(std::string_view before, std::uint32_t variable, row_place row,
                            row_failures& failures) {
  row_ = row;
  variable_ = variable;
  current_ = before;
  if (is_remembered_[variable] == 0) return;
  taken_.clear();
  for (tracker& tracked : trackers_) {
    std::string_view part = take_part(before);
    if (tracked.variables[variable]) {
      part_.clear();
      if (part.empty()) part = tracked.initial;
      switch (tracked.kind) {
        case method::navigate: navigate(tracked, part); break;
        case method::labels: add_label(tracked, part); break;
        default: aggregate(tracked, part, failures); break;
      }
      part = part_;
    }
    append_sized(taken_, part);
  }
  current_ = taken_;
}

std::string_view match_memory::forget_after(address at) {
  if (at < first_forgetting_ || current_.empty()) return current_;
  reduced_.clear();
  std::string_view rest = current_;
  for (const tracker& tracked : trackers_) {
    const std::string_view part = take_part(rest);
    append_sized(reduced_, at < tracked.last_use ? part : "");
  }
  const bool all_empty = reduced_.size() == trackers_.size() * sizeof(std::uint32_t);
  return all_empty ? std::string_view() : reduced_;
}

/// The part is a count of rows, which stops once there are enough, and then the values that may
/// still be the answer. With enough rows, the first of those is.
void match_memory::navigate(const tracker& tracked, std::string_view part) {
  const navigation& way = tracked.term->way;
  const auto count = take_bits<std::uint32_t>(part);
  append_bits(part_, std::min(count, way.skipped) + 1);
  if (!way.from_first && count > way.skipped) take_cell(part);
  part_ += part;
  if (!way.from_first || count == way.skipped) append_cell_bytes(part_, of_row(*tracked.term));
}

/// The part is the variables of the rows, less those at either end that cannot be the answer.
void match_memory::add_label(const tracker& tracked, std::string_view part) {
  const navigation& way = tracked.term->way;
  part_ = part;
  append_bits(part_, variable_);
  const std::optional<std::int64_t> found = find_label(part_, way);
  if (!found) return;
  const auto bytes_of = [](std::int64_t labels) {
    return static_cast<std::size_t>(std::max<std::int64_t>(labels, 0)) * sizeof(variable_);
  };
  if (way.from_first) {
    part_.resize(
        std::min(part_.size(), bytes_of(*found + std::max<std::int64_t>(way.shift, 0) + 1)));
  } else {
    part_.erase(0, bytes_of(*found + std::min<std::int64_t>(way.shift, 0)));
  }
}

void match_memory::aggregate(tracker& tracked, std::string_view part, row_failures& failures) {
  const match_term& term = *tracked.term;
  operands_.clear();
  for (std::size_t i = 0; i < tracked.operands.size(); ++i) {
    const data_type type = term.operands[i].type();
    const cells found = tracked.operands[i].evaluate(*this, only_row, failures);
    const auto bytes = has_offsets(type) ? *found.as<std::string_view>()
                                         : std::string_view(found.as<char>(), element_bytes(type));
    operands_.push_back(found.is_null(0) ? cell_view() : cell_view(bytes));
  }
  const bool filtered_out = term.call.filter && !number_in<bool>(operands_[*term.call.filter]);
  const bool has_null = std::ranges::any_of(operands_, std::logical_not());
  if (filtered_out || (has_null && term.call.function.skips_nulls)) {
    part_ = part;
  } else if (tracked.kind == method::general) {
    take_cell(part);
    aggregate_generally(tracked, part);
  } else {
    accumulate(tracked, part);
  }
}

void match_memory::accumulate(const tracker& tracked, std::string_view part) {
  const match_term& term = *tracked.term;
  const cell_view old = take_cell(part);
  auto whole = number_in<std::int64_t>(old);
  if (tracked.kind == method::count) {
    return append_cell_bytes(part_, cell_of(std::min(whole + 1, tracked.count_cap)));
  }
  const cell_view added = operands_[0];
  const bool is_real = term.operands[0].type() == data_type::real;
  if (tracked.kind == method::mean) {
    const double total =
        (old ? take_bits<double>(part) : 0) +
        (is_real ? number_in<double>(added) : static_cast<double>(number_in<std::int64_t>(added)));
    const double count = (old ? take_bits<double>(part) : 0) + 1;
    append_cell_bytes(part_, cell_of(total / count));
    append_bits(part_, total);
    append_bits(part_, count);
  } else if (tracked.kind != method::sum) {
    const auto key = [&](cell_view item) {
      return is_real ? to_key_word(number_in<double>(item)) : number_in<std::int64_t>(item);
    };
    const bool wins = tracked.kind == method::least ? key(added) < key(old) : key(added) > key(old);
    append_cell_bytes(part_, wins || !old ? added : old);
  } else if (is_real) {
    append_cell_bytes(part_, cell_of(number_in<double>(old) + number_in<double>(added)));
  } else if (!__builtin_add_overflow(whole, number_in<std::int64_t>(added), &whole)) {
    append_cell_bytes(part_, cell_of(whole));
  } else {
    throw run_error(in_quotes(term.call.name) + " overflows");
  }
}

void match_memory::aggregate_generally(tracker& tracked, std::string_view state) {
  std::vector<column> columns;
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    column_builder operand(tracked.term->operands[i].type());
    append_cell(operand, operands_[i]);
    columns.push_back(operand.finish());
  }
  aggregate_set& states = *tracked.general;
  decoder in(state);
  const slot_id slot = state.empty() ? states.allocate() : states.load(in);
  states.note(aggregate_op::add, slot);
  states.note(aggregate_op::result, slot);
  states.run(batch_of(std::move(columns), 1));
  encoder out;
  states.save(slot, out);
  states.release(slot);
  append_cell_bytes(part_, cell_at(states.take_results()[0], 0));
  part_ += out.bytes();
}

cell_view match_memory::of_row(const match_term& term) const {
  if (term.kind == term_form::classifier) return cell_view(spec_.variables[variable_]);
  if (term.kind == term_form::match_number) return cell_of(match_number_);
  const row_ref row = row_.rows->shifted(row_.row, term.way.shift);
  if (term.kind == term_form::column) return format_.cell(row, term.column);
  return row.record == nullptr ? cell_view() : cell_view("\1");
}

cell_view match_memory::value_of(std::size_t term_index) const {
  return tracker_of_term_[term_index] == untracked ? of_row(spec_.terms[term_index])
                                                   : recall(current_, term_index);
}

bool match_memory::may_fail(std::uint32_t variable) const {
  return std::ranges::any_of(trackers_, [&](const tracker& tracked) {
    return !tracked.operands.empty() && tracked.term->way.variables[variable];
  });
}

cell_view match_memory::recall(std::string_view memory, std::size_t term_index) const {
  const std::size_t index = tracker_of_term_[term_index];
  for (std::size_t i = 0; i < index; ++i) take_part(memory);
  std::string_view part = take_part(memory);
  const tracker& tracked = trackers_[index];
  if (part.empty()) part = tracked.initial;
  if (tracked.kind == method::labels) {
    const std::optional<std::int64_t> found = find_label(part, tracked.term->way);
    const std::int64_t place = found ? *found + tracked.term->way.shift : -1;
    return place < 0 || place >= count_labels(part)
               ? cell_view()
               : cell_view(spec_.variables[label_at(part, place)]);
  }
  const bool too_few = tracked.kind == method::navigate &&
                       take_bits<std::uint32_t>(part) <= tracked.term->way.skipped;
  return too_few ? cell_view() : take_cell(part);
}

cells match_memory::load(std::size_t term_index, std::span<const row_index> /*rows*/,
                         arena& memory) const {
  static constexpr std::uint8_t is_null = 1;
  const cell_view item = value_of(term_index);
  const data_type type = spec_.terms[term_index].type;
  const std::uint8_t* nulls = item ? nullptr : &is_null;
  // The copies are aligned.
  if (!has_offsets(type)) {
    const auto word =
        type == data_type::boolean ? number_in<std::uint8_t>(item) : number_in<std::uint64_t>(item);
    return {std::memcpy(memory.allocate<std::uint64_t>(1), &word, sizeof(word)), nulls};
  }
  const std::string_view bytes = type == data_type::map ? memory.keep(item.bytes()) : item.bytes();
  return {new (memory.allocate<std::string_view>(1)) std::string_view(bytes), nulls};
}

}  // namespace cep::recognition

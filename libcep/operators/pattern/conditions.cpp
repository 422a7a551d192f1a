#include "libcep/operators/pattern/conditions.hpp"

#include <algorithm>
#include <utility>

#include <xxhash.h>

namespace cep::recognition {
namespace {

std::uint64_t hash_of_key(cell_view key) {
  std::string_view bytes = key.bytes();
  return bytes.size() == sizeof(std::uint64_t) ? take_bits<std::uint64_t>(bytes)
                                               : XXH3_64bits(bytes.data(), bytes.size());
}

}  // namespace

struct conditions::split_conditions {
  explicit split_conditions(const pattern_spec& spec) {
    const auto is_about_row = [&](std::size_t index) {
      const match_term& term = spec.terms[index];
      return term.way.is_current() &&
             (term.kind == term_form::column || term.kind == term_form::found);
    };
    for (const expression& condition : spec.conditions) {
      std::vector<expression> parts = conjuncts(condition);
      const auto dependent =
          std::stable_partition(parts.begin(), parts.end(), [&](const expression& part) {
            return std::ranges::all_of(columns_used(part), is_about_row);
          });
      depends_on_match.push_back(dependent == parts.end() ? 0 : 1);
      about_match.emplace_back(dependent, parts.end());
      parts.erase(dependent, parts.end());
      flag_of.push_back(parts.empty() ? std::nullopt : std::optional(flag_for(make_and(parts))));
    }
  }

  std::size_t flag_for(const expression& test) {
    const auto flag = static_cast<std::size_t>(std::ranges::find(tests, test) - tests.begin());
    if (flag == tests.size()) tests.push_back(test);
    return flag;
  }

  std::vector<expression> tests;
  std::vector<std::optional<std::size_t>> flag_of;
  std::vector<std::uint8_t> depends_on_match;
  std::vector<std::vector<expression>> about_match;
};

conditions::conditions(const pattern_spec& spec, const program& steps)
    : conditions(spec, steps, split_conditions(spec)) {}

conditions::conditions(const pattern_spec& spec, const program& steps, split_conditions parts)
    : spec_(spec),
      steps_(steps),
      tested_terms_(spec.terms.size()),
      flag_of_(std::move(parts.flag_of)),
      depends_on_match_(std::move(parts.depends_on_match)),
      format_(spec, parts.tests.size()),
      memory_(spec, steps, format_) {
  for (const expression& test : parts.tests) {
    tests_.emplace_back(test);
    mark_columns(test, tested_terms_);
  }
  for (const expression& condition : spec.conditions) whole_.emplace_back(condition);
  if (tests_.size() > 8 * sizeof(row_traits::passed)) return;
  for (std::uint32_t variable = 0; variable < spec.conditions.size(); ++variable) {
    key_uses_.push_back(find_key_use(variable, parts.about_match[variable]));
  }
}

/// A condition's parts are tried in order, so none that follows a false comparison can fail.
conditions::key_use conditions::find_key_use(std::uint32_t variable,
                                             const std::vector<expression>& about_match) {
  using enum key_use::outcome;
  const bool leaves_no_trace = !memory_.remembers(variable);
  if (about_match.empty()) return {leaves_no_trace ? by_test : unknown};
  const expression& first = about_match.front();
  const bool equal = first.is_call("=") && !memory_.may_fail(variable);
  const bool unequal =
      (first.is_call("<>") || first.is_call("!=")) && leaves_no_trace && about_match.size() == 1;
  for (std::size_t side = 0; (equal || unequal) && side < 2; ++side) {
    const auto own_index = first.arguments()[side].as_column();
    const auto other_index = first.arguments()[1 - side].as_column();
    if (!own_index || !other_index) break;
    const match_term& own = spec_.terms[*own_index];
    const match_term& other = spec_.terms[*other_index];
    if (other.kind == term_form::match_number || is_shifted_classifier(other)) continue;
    // Doubles can be equal in value and not in bytes.
    if (own.kind != term_form::column || !own.way.is_current() || own.way.shift != 0 ||
        other.way.variables[variable] || own.type != other.type || own.type == data_type::real ||
        own.column != key_column_.value_or(own.column)) {
      continue;
    }
    key_column_ = own.column;
    return {equal ? never : by_test, other_index};
  }
  return {};
}

std::optional<row_traits> conditions::traits_of(row_ref row) const {
  const row_header& header = row.header();
  const cell_view key = key_column_ ? format_.cell(row, *key_column_) : cell_view();
  if (!key || header.fault != row_fault::none) return std::nullopt;
  return row_traits{hash_of_key(key),
                    static_cast<std::uint16_t>(header.flags[0] | header.flags[1] << 8U)};
}

std::optional<key_wait> conditions::wait_of(std::string_view threads, row_ref row) const {
  const std::optional<row_traits> traits = traits_of(row);
  if (!traits) return std::nullopt;
  std::optional<std::uint64_t> key;
  std::uint16_t tests = 0;
  while (!threads.empty()) {
    const thread runner = take_thread(threads);
    if (steps_[runner.at].kind != instruction::op::row) continue;
    const std::uint32_t variable = steps_[runner.at].variable;
    const auto& [takes, remembered] = key_uses_[variable];
    if (takes == key_use::outcome::unknown) return std::nullopt;
    if (const auto flag = flag_of_[variable]; flag && takes == key_use::outcome::by_test) {
      tests |= static_cast<std::uint16_t>(1U << *flag);
    }
    if (!remembered) continue;
    const std::uint64_t awaited = hash_of_key(memory_.recall(runner.memory, *remembered));
    if (std::exchange(key, awaited).value_or(awaited) != awaited) return std::nullopt;
  }
  const key_wait wait{key.value_or(0), tests, static_cast<std::uint16_t>(traits->passed & tests)};
  return wait.covers(traits) ? std::optional(wait) : std::nullopt;
}

bool conditions::are_all_tests() const { return std::ranges::count(depends_on_match_, 1) == 0; }

column conditions::gather(const match_term& term, std::span<const row_place> rows) {
  const std::int64_t shift = term.way.shift;
  neighbours_.resize(rows.size());
  for (std::size_t i = 0; shift != 0 && i < rows.size(); ++i) {
    neighbours_[i] = rows[i].rows->shifted(rows[i].row, shift);
  }
  const std::span<const row_ref> found = shift == 0 ? tested_ : neighbours_;
  return term.kind == term_form::column ? format_.gather(found, term.column)
                                        : gather_presence(found);
}

void conditions::test_rows(std::span<const row_place> rows, const batch& input) {
  if (rows.empty() || tests_.empty()) return;
  tested_.resize(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) tested_[i] = rows[i].rows->at(rows[i].row);
  std::vector<column> terms(spec_.terms.size());
  for (std::size_t i = 0; i < terms.size(); ++i) {
    if (!tested_terms_[i]) continue;
    const match_term& term = spec_.terms[i];
    const bool is_in_input =
        !input.empty() && term.kind == term_form::column && term.way.shift == 0;
    terms[i] = is_in_input ? take(input.column_at(term.column), input.rows()) : gather(term, rows);
  }
  const batch tested = batch_of(std::move(terms), rows.size());
  failures_.clear();
  for (std::size_t flag = 0; flag < tests_.size(); ++flag) {
    for (const row_index i : tests_[flag].select(tested, failures_)) tested_[i].set_flag(flag);
  }
  // It counts against the row only if a thread comes to ask for that variable.
  for (const row_failure& failure : failures_) {
    tested_[failure.row].header().fault = row_fault::suspected;
  }
}

cell_view conditions::take_row(const thread& runner, row_place row) {
  const std::uint32_t variable = steps_[runner.at].variable;
  const row_ref stored = row.rows->at(row.row);
  row_fault& fault = stored.header().fault;
  const std::optional<std::size_t>& flag = flag_of_[variable];
  if (flag && !stored.flag(*flag) && fault == row_fault::none) return {};
  failures_.clear();
  memory_.take_row(runner.memory, variable, row, failures_);
  bool fits = true;
  if (depends_on_match_[variable] != 0 || fault != row_fault::none) {
    row_index kept = 0;
    fits = whole_[variable].select(memory_, only_row, &kept, failures_) == 1;
  }
  if (failures_.empty()) return fits ? cell_view(memory_.forget_after(runner.at)) : cell_view();
  if (std::exchange(fault, row_fault::reported) != row_fault::reported) {
    faults.push_back({failures_.front().reason, format_.describe(stored)});
  }
  return {};
}

}  // namespace cep::recognition

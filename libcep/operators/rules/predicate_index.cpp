#include "libcep/operators/rules/predicate_index.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include "libcep/data/deferred.hpp"
#include "libcep/data/row_key.hpp"

namespace cep::rule_sets {
namespace {

/// Guesses the share of rows that a test passes. No data is known, so the constants that all the
/// filters compare a subject with stand for the values that it has.
class selectivity {
 public:
  explicit selectivity(std::span<const std::vector<test_clause>* const> filters) {
    for (const std::vector<test_clause>* clauses : filters) {
      for (const test_clause& clause : *clauses) {
        for (const row_test& test : clause) add(test);
      }
    }
    for (auto& each : constants_) {
      std::vector<std::int64_t>& words = each.second.words;
      std::ranges::sort(words);
      words.erase(std::unique(words.begin(), words.end()), words.end());
    }
  }

  double of(const test_clause& clause) const {
    // What costs more to look up has to save more.
    constexpr double handicap = 4;
    double share = 0;
    for (const row_test& test : clause) {
      const bool is_slow = test.is == row_test::form::search || !test.subject.as_column();
      share += share_of(test) * (is_slow ? handicap : 1);
    }
    return share;
  }

 private:
  struct constants {
    std::vector<std::int64_t> words;
    absl::flat_hash_set<absl::string_view> texts;
  };

  static std::pair<std::uint64_t, row_test::form> key_of(const row_test& test) {
    return {test.subject.hash(), test.is};
  }

  void add(const row_test& test) {
    constants& known = constants_[key_of(test)];
    known.words.insert(known.words.end(), test.words.begin(), test.words.end());
    for (const std::string& text : test.texts) known.texts.insert(absl::string_view(text));
  }

  double share_of(const row_test& test) const {
    const constants& known = constants_.at(key_of(test));
    const auto all = static_cast<double>(known.words.size() + known.texts.size() + 1);
    if (test.is != row_test::form::range) {
      return static_cast<double>(test.words.size() + test.texts.size()) / all;
    }
    const auto covered = std::ranges::upper_bound(known.words, test.words[1]) -
                         std::ranges::lower_bound(known.words, test.words[0]);
    // Much may lie beyond the most extreme threshold.
    constexpr double open_end_share = 0.25;
    const bool is_open = test.words[0] == std::numeric_limits<std::int64_t>::min() ||
                         test.words[1] == std::numeric_limits<std::int64_t>::max();
    return std::max(static_cast<double>(covered) / all, is_open ? open_end_share : 0);
  }

  std::map<std::pair<std::uint64_t, row_test::form>, constants> constants_;
};

}  // namespace

predicate_index::predicate_index(std::span<const std::vector<test_clause>* const> filters) {
  const selectivity shares(filters);
  absl::flat_hash_map<std::uint64_t, std::size_t> places;
  for (std::uint32_t filter = 0; filter < filters.size(); ++filter) {
    const std::vector<test_clause>& clauses = *filters[filter];
    if (clauses.empty()) {
      unindexed_.push_back(filter);
      add_checks(clauses, nullptr);
      continue;
    }
    const test_clause& narrowest = *std::ranges::min_element(
        clauses, {}, [&](const test_clause& each) { return shares.of(each); });
    for (const row_test& test : narrowest) {
      const auto [place, is_new] = places.try_emplace(test.subject.hash(), subjects_.size());
      if (is_new) subjects_.emplace_back().tested = test.subject;
      subjects_[place->second].index.add(test, filter);
    }
    add_checks(clauses, &narrowest);
  }
  for (subject& each : subjects_) each.index.finish();
}

void predicate_index::add_checks(const std::vector<test_clause>& clauses,
                                 const test_clause* filed_under) {
  bool is_strict = true;
  for (const test_clause& clause : clauses) {
    const row_test& test = clause.front();
    const auto place = test.subject.as_column();
    const bool is_plain_test = clause.size() == 1 && place && test.is != row_test::form::search;
    is_strict = is_strict && is_plain_test;
    if (&clause == filed_under || !is_plain_test) continue;
    const bool is_range = test.is == row_test::form::range || test.words.size() == 1;
    checks_.push_back(is_range
                          ? column_check{*place, test.words.front(), test.words.back(), nullptr}
                          : column_check{*place, 0, 0, &test});
  }
  is_strict_.push_back(is_strict);
  first_checks_.push_back(static_cast<std::uint32_t>(checks_.size()));
}

void predicate_index::mark_tested(column_mask& columns) const {
  for (const subject& each : subjects_) mark_columns(each.tested, columns);
  for (const column_check& each : checks_) columns[each.column] = true;
}

std::string predicate_index::describe() const {
  std::string text;
  for (const subject& each : subjects_) {
    text += fmt::format("{}{} by {}", text.empty() ? "" : ", ", each.index.filters().size(),
                        to_string(each.tested));
  }
  return text;
}

inline bool predicate_index::column_check::passes(const batch& rows, row_index row) const {
  const cep::column& values = rows.column_at(column);
  if (values.is_null(row)) return false;
  if (holds_bytes(values.type())) {
    const std::string_view text = values.text(row);
    if (other->is == row_test::form::prefix) return text.starts_with(other->texts[0]);
    if (other->is == row_test::form::suffix) return text.ends_with(other->texts[0]);
    return std::binary_search(other->texts.begin(), other->texts.end(), text);
  }
  std::int64_t word = 0;
  with_key_words(values, [&](const auto& word_at) { word = word_at(row); });
  if (other != nullptr) return std::ranges::binary_search(other->words, word);
  return lowest <= word && word <= highest;
}

batch convert_selected(const batch& rows, std::span<filter_rows> selected) {
  buffer<row_index> any;
  for (const filter_rows& each : selected) any.append(each.rows);
  std::ranges::sort(any);
  any.resize(static_cast<std::size_t>(std::unique(any.begin(), any.end()) - any.begin()));
  const shared_span<row_index> kept = any.share();
  for (filter_rows& each : selected) {
    buffer<row_index> places(each.rows.size());
    std::ranges::transform(each.rows, places.begin(), [&](row_index row) {
      return static_cast<row_index>(std::ranges::lower_bound(kept, row) - kept.begin());
    });
    each.rows = places.share();
  }
  return convert_deferred(rows.select(kept));
}

index_reader::index_reader(const predicate_index& index)
    : index_(index), counts_(index.first_checks_.size() - 1) {
  computed_.reserve(index.subjects_.size());
  for (const auto& each : index.subjects_) {
    std::optional<evaluator>& computed = computed_.emplace_back();
    if (!each.tested.as_column()) computed.emplace(each.tested);
  }
}

void index_reader::find_hits(const batch& rows) {
  hits_.clear();
  for (std::size_t i = 0; i < computed_.size(); ++i) {
    const auto& [tested, index] = index_.subjects_[i];
    if (const auto place = tested.as_column()) {
      index.find({rows.column_at(*place), rows.rows(), rows.rows(), hits_});
    } else if (std::optional<evaluator>& computed = computed_[i]; computed) {
      row_failures failures;
      index.find({computed->evaluate(rows, failures), all_rows(rows.size()), rows.rows(), hits_});
      for (const row_failure& failure : failures) {
        for (const std::uint32_t filter : index.filters()) hits_.push_back({filter, failure.row});
      }
    }
  }
}

void index_reader::check_hits(const batch& rows) {
  const auto* const checks = index_.checks_.data();
  const std::uint32_t* const firsts = index_.first_checks_.data();
  const auto fails = [&](const filter_hit& hit) {
    return !std::all_of(checks + firsts[hit.filter], checks + firsts[hit.filter + 1],
                        [&](const auto& check) { return check.passes(rows, hit.row); });
  };
  hits_.resize(
      static_cast<std::size_t>(std::remove_if(hits_.begin(), hits_.end(), fails) - hits_.begin()));
}

/// A counting sort by filter, which looks at only those that have a hit.
std::vector<filter_rows> index_reader::select(const batch& rows) {
  find_hits(rows);
  check_hits(rows);
  std::vector<filter_rows> selected;
  for (const filter_hit& hit : hits_) {
    if (counts_[hit.filter]++ == 0) selected.push_back({hit.filter});
  }
  std::uint32_t first = 0;
  for (const filter_rows& each : selected) first += std::exchange(counts_[each.filter], first);
  buffer<row_index> sorted(hits_.size());
  for (const filter_hit& hit : hits_) sorted[counts_[hit.filter]++] = hit.row;

  row_index* const all = sorted.data();
  const shared_span<row_index> shared = sorted.share();
  first = 0;
  for (filter_rows& each : selected) {
    const std::uint32_t end = std::exchange(counts_[each.filter], 0);
    // The sides of an OR are looked up one after the other, and a row may pass several.
    if (!std::is_sorted(all + first, all + end)) std::sort(all + first, all + end);
    const auto count = std::unique(all + first, all + end) - (all + first);
    each.rows = shared.slice(std::exchange(first, end), static_cast<std::size_t>(count));
  }
  return selected;
}

}  // namespace cep::rule_sets

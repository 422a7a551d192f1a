#include "libcep/operators/rules/subject_index.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "libcep/data/row_key.hpp"

namespace cep::rule_sets {
namespace {

/// For a set's program and the states of its automaton, which it makes as they are needed.
constexpr std::int64_t search_memory_bytes = std::int64_t{64} << 20U;

template <class Item>
void sort_distinct(std::vector<Item>& items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

/// How many edges are at or below the word. Words come in no order, so it has no branch on them.
std::size_t count_through(const std::vector<std::int64_t>& edges, std::int64_t word) {
  std::size_t first = 0;
  for (std::size_t left = edges.size(); left > 1; left -= left / 2) {
    first += edges[first + left / 2] <= word ? left / 2 : 0;
  }
  return first + (edges[first] <= word ? 1 : 0);
}

}  // namespace

void subject_index::add(const row_test& test, std::uint32_t filter) {
  filters_.push_back(filter);
  switch (test.is) {
    case row_test::form::words:
      for (const std::int64_t word : test.words) words_[word].push_back(filter);
      break;
    case row_test::form::range:
      if (test.words[0] <= test.words[1]) ranges_.push_back({test.words[0], test.words[1], filter});
      break;
    case row_test::form::texts:
      for (const std::string& text : test.texts) texts_[text].push_back(filter);
      break;
    case row_test::form::prefix:
      prefixes_[test.texts[0]].push_back(filter);
      prefix_lengths_.push_back(test.texts[0].size());
      break;
    case row_test::form::search: added_searches_[test.texts[0]].push_back(filter); break;
  }
}

void subject_index::finish() {
  sort_distinct(filters_);
  sort_distinct(prefix_lengths_);
  build_segments();
  searches_.assign(added_searches_.begin(), added_searches_.end());
  added_searches_ = by_text();
  if (!searches_.empty()) group_searches(0, searches_.size());
}

void subject_index::build_segments() {
  const auto has_end = [](const range& each) {
    return each.highest < std::numeric_limits<std::int64_t>::max();
  };
  for (const range& each : ranges_) {
    edges_.push_back(each.lowest);
    if (has_end(each)) edges_.push_back(each.highest + 1);
  }
  sort_distinct(edges_);
  const std::size_t leaves = edges_.size();
  segments_.resize(2 * leaves);
  for (const range& each : ranges_) {
    std::size_t first = leaves + count_through(edges_, each.lowest) - 1;
    std::size_t end = leaves + count_through(edges_, each.highest);
    for (; first < end; first /= 2, end /= 2) {
      if (first % 2 == 1) segments_[first++].push_back(each.filter);
      if (end % 2 == 1) segments_[--end].push_back(each.filter);
    }
  }
  filled_above_.resize(segments_.size());
  for (std::uint32_t i = 1; i < segments_.size(); ++i) {
    filled_above_[i] = segments_[i].empty() ? filled_above_[i / 2] : i;
  }
}

void subject_index::group_searches(std::size_t first, std::size_t count) {
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(search_memory_bytes);
  auto set = std::make_unique<RE2::Set>(options, RE2::UNANCHORED);
  const auto is_added = [&](const auto& search) { return set->Add(search.first, nullptr) >= 0; };
  if (std::ranges::all_of(std::span(searches_).subspan(first, count), is_added) && set->Compile()) {
    search_groups_.push_back({std::move(set), first, count});
  } else if (count == 1) {
    search_groups_.push_back({nullptr, first, count});
  } else {
    set.reset();
    group_searches(first, count / 2);
    group_searches(first + count / 2, count - count / 2);
  }
}

template <class Take>
void subject_index::find_word(std::int64_t word, const Take& take) const {
  if (!words_.empty()) {
    if (const auto found = words_.find(word); found != words_.end()) take(found->second);
  }
  const std::size_t passed = edges_.empty() ? 0 : count_through(edges_, word);
  if (passed == 0) return;
  for (std::uint32_t at = filled_above_[edges_.size() + passed - 1]; at != 0;
       at = filled_above_[at / 2]) {
    take(segments_[at]);
  }
}

template <class Take>
void subject_index::find_text(std::string_view text, std::vector<int>& matched,
                              const Take& take) const {
  const char* const start = text.empty() ? "" : text.data();
  const auto look_up = [&](const by_text& listed, std::size_t length) {
    const auto found = listed.find(absl::string_view(start, length));
    if (found != listed.end()) take(found->second);
  };
  if (!texts_.empty()) look_up(texts_, text.size());
  for (const std::size_t length : prefix_lengths_) {
    if (length > text.size()) break;
    look_up(prefixes_, length);
  }
  for (const auto& [set, first, count] : search_groups_) {
    const re2::StringPiece searched(start, text.size());
    RE2::Set::ErrorInfo error{RE2::Set::kNoError};
    // To ask whether any matches costs much less than to ask which.
    if (set && set->Match(searched, nullptr, &error) && set->Match(searched, &matched, &error)) {
      for (const int each : matched) take(searches_[first + static_cast<std::size_t>(each)].second);
    } else if (!set || error.kind != RE2::Set::kNoError) {
      for (std::size_t i = first; i < first + count; ++i) take(searches_[i].second);
    }
  }
}

void subject_index::find(const column& values, std::span<const row_index> places,
                         std::span<const row_index> rows, buffer<filter_hit>& hits) const {
  const auto for_each_value = [&](const auto& look_up) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (values.is_null(places[i])) continue;
      look_up(places[i], [&hits, row = rows[i]](const filter_list& passed) {
        for (const std::uint32_t filter : passed) hits.push_back({filter, row});
      });
    }
  };
  if (holds_bytes(values.type())) {
    std::vector<int> matched;
    for_each_value(
        [&](row_index place, const auto& take) { find_text(values.text(place), matched, take); });
    return;
  }
  with_key_words(values, [&](const auto& word_at) {
    for_each_value([&](row_index place, const auto& take) { find_word(word_at(place), take); });
  });
}

}  // namespace cep::rule_sets

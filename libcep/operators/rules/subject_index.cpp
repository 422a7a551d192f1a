#include "libcep/operators/rules/subject_index.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include <absl/strings/ascii.h>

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

std::size_t common_length(std::string_view one, std::string_view other) {
  return static_cast<std::size_t>(std::ranges::mismatch(one, other).in1 - one.begin());
}

/// Plain text that every match of a regular expression begins with, as far as that is easy to see.
std::string literal_start(std::string_view pattern) {
  std::string text;
  if (pattern.find('|') != std::string_view::npos) return text;
  for (std::size_t i = pattern.starts_with('^') ? 1 : 0; i < pattern.size(); ++i) {
    const auto is_at = [&](std::string_view any) { return any.find(pattern[i]) < any.size(); };
    if (is_at("\\") && i + 1 < pattern.size() &&
        absl::ascii_ispunct(static_cast<unsigned char>(pattern[i + 1]))) {
      text += pattern[++i];
    } else if (absl::ascii_isprint(static_cast<unsigned char>(pattern[i])) &&
               !is_at("\\.[()^$*+?{")) {
      text += pattern[i];
    } else {
      // A quantifier, now or after something empty, may take the last character away.
      if (!text.empty()) text.pop_back();
      break;
    }
  }
  return text;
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
    case row_test::form::prefix: added_prefixes_[test.texts[0]].push_back(filter); break;
    case row_test::form::search: added_searches_[test.texts[0]].push_back(filter); break;
  }
}

void subject_index::finish() {
  sort_distinct(filters_);
  std::vector<text_filters> prefixes(added_prefixes_.begin(), added_prefixes_.end());
  added_prefixes_ = by_text();
  std::ranges::sort(prefixes, {}, &text_filters::first);
  if (!prefixes.empty()) add_prefix_node(prefixes, 0);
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

/// For prefixes whose first `depth` bytes are the same.
std::uint32_t subject_index::add_prefix_node(std::span<const text_filters> sorted,
                                             std::size_t depth) {
  const auto id = static_cast<std::uint32_t>(prefixes_.size());
  const std::size_t common = common_length(sorted.front().first, sorted.back().first);
  prefixes_.emplace_back().label = sorted.front().first.substr(depth, common - depth);
  if (sorted.front().first.size() == common) {
    prefixes_[id].filters = sorted.front().second;
    sorted = sorted.subspan(1);
  }
  const auto byte_of = [common](const text_filters& each) -> std::size_t {
    return static_cast<unsigned char>(each.first[common]);
  };
  if (sorted.empty()) return id;
  const std::size_t lowest = prefixes_[id].lowest = byte_of(sorted.front());
  prefixes_[id].next.resize(byte_of(sorted.back()) - lowest + 1);
  for (auto first = sorted.begin(); first != sorted.end();) {
    const std::size_t byte = byte_of(*first);
    const auto end = std::ranges::upper_bound(first, sorted.end(), byte, {}, byte_of);
    const std::uint32_t child = add_prefix_node({std::exchange(first, end), end}, common + 1);
    prefixes_[id].next[byte - lowest] = child;
  }
  return id;
}

void subject_index::group_searches(std::size_t first, std::size_t count) {
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(search_memory_bytes);
  auto set = std::make_unique<RE2::Set>(options, RE2::UNANCHORED);
  const auto is_added = [&](const auto& search) { return set->Add(search.first, nullptr) >= 0; };
  if (std::ranges::all_of(std::span(searches_).subspan(first, count), is_added) && set->Compile()) {
    std::string needed = literal_start(searches_[first].first);
    for (std::size_t i = first; i < first + count; ++i) {
      needed.resize(common_length(needed, literal_start(searches_[i].first)));
    }
    search_groups_.push_back({std::move(set), first, count, std::move(needed)});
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
  if (!texts_.empty()) {
    const auto found = texts_.find(absl::string_view(start, text.size()));
    if (found != texts_.end()) take(found->second);
  }
  std::string_view rest = text;
  for (std::uint32_t at = 0; !prefixes_.empty() && rest.starts_with(prefixes_[at].label);) {
    const prefix_node& node = prefixes_[at];
    take(node.filters);
    if (rest.size() == node.label.size()) break;
    const std::size_t place = static_cast<unsigned char>(rest[node.label.size()]) - node.lowest;
    if (place >= node.next.size() || node.next[place] == 0) break;
    at = node.next[place];
    rest.remove_prefix(node.label.size() + 1);
  }
  for (const auto& [set, first, count, needed] : search_groups_) {
    if (text.find(needed) == std::string_view::npos) continue;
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

#include "libcep/operators/rules/text_index.hpp"

#include <algorithm>

namespace cep::rule_sets {
namespace {

/// For a set's program and the states of its automaton, which it makes as they are needed.
constexpr std::int64_t search_memory_bytes = std::int64_t{64} << 20U;

std::size_t common_length(std::string_view one, std::string_view other) {
  return static_cast<std::size_t>(std::ranges::mismatch(one, other).in1 - one.begin());
}

/// Plain text that every match of a regular expression holds.
std::string needed_by(std::string_view pattern) {
  literal_start start = literal_start_of(pattern);
  // A quantifier, now or after something empty, may take the last character away.
  if (!start.rest.empty() && !start.text.empty()) start.text.pop_back();
  return std::move(start.text);
}

}  // namespace

prefix_tree::prefix_tree(std::vector<text_filters> prefixes) {
  std::ranges::sort(prefixes, {}, &text_filters::first);
  if (!prefixes.empty()) add_node(prefixes, 0);
}

/// For prefixes whose first `depth` bytes are the same.
std::uint32_t prefix_tree::add_node(std::span<const text_filters> sorted, std::size_t depth) {
  const auto id = static_cast<std::uint32_t>(nodes_.size());
  const std::size_t common = common_length(sorted.front().first, sorted.back().first);
  nodes_.emplace_back().label = sorted.front().first.substr(depth, common - depth);
  if (sorted.front().first.size() == common) {
    nodes_[id].filters = sorted.front().second;
    sorted = sorted.subspan(1);
  }
  const auto byte_of = [common](const text_filters& each) -> std::size_t {
    return static_cast<unsigned char>(each.first[common]);
  };
  if (sorted.empty()) return id;
  const std::size_t lowest = nodes_[id].lowest = byte_of(sorted.front());
  nodes_[id].next.resize(byte_of(sorted.back()) - lowest + 1);
  for (auto first = sorted.begin(); first != sorted.end();) {
    const std::size_t byte = byte_of(*first);
    const auto end = std::ranges::upper_bound(first, sorted.end(), byte, {}, byte_of);
    const std::uint32_t child = add_node({std::exchange(first, end), end}, common + 1);
    nodes_[id].next[byte - lowest] = child;
  }
  return id;
}

template <class Take>
void prefix_tree::find(std::string_view text, const Take& take) const {
  for (const node* at = nodes_.data(); text.starts_with(at->label);) {
    take(at->filters);
    if (text.size() == at->label.size()) return;
    const std::size_t place = static_cast<unsigned char>(text[at->label.size()]) - at->lowest;
    if (place >= at->next.size() || at->next[place] == 0) return;
    text.remove_prefix(at->label.size() + 1);
    at = &nodes_[at->next[place]];
  }
}

void text_index::add(const row_test& test, std::uint32_t filter) {
  by_text& filters = test.is == row_test::form::texts    ? wholes_.filters
                     : test.is == row_test::form::prefix ? starts_.filters
                     : test.is == row_test::form::suffix ? ends_.filters
                                                         : added_searches_;
  for (const std::string& text : test.texts) filters[text].push_back(filter);
}

void text_index::finish() {
  const auto make_sieve = [](literal_tests& tests, text_part part) {
    std::vector<std::string_view> texts;
    texts.reserve(tests.filters.size());
    for (const auto& each : tests.filters) texts.emplace_back(each.first);
    tests.sieve = text_sieve(part, std::move(texts));
  };
  make_sieve(wholes_, text_part::whole);
  make_sieve(starts_, text_part::start);
  make_sieve(ends_, text_part::end);
  prefixes_ = prefix_tree({starts_.filters.begin(), starts_.filters.end()});
  std::vector<text_filters> suffixes(ends_.filters.begin(), ends_.filters.end());
  for (text_filters& each : suffixes) {
    std::ranges::reverse(each.first);
    longest_suffix_ = std::max(longest_suffix_, each.first.size());
  }
  suffixes_ = prefix_tree(std::move(suffixes));
  searches_.assign(added_searches_.begin(), added_searches_.end());
  added_searches_ = by_text();
  if (!searches_.empty()) group_searches(0, searches_.size());
}

void text_index::group_searches(std::size_t first, std::size_t count) {
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(search_memory_bytes);
  auto set = std::make_unique<RE2::Set>(options, RE2::UNANCHORED);
  const auto is_added = [&](const auto& search) { return set->Add(search.first, nullptr) >= 0; };
  if (std::ranges::all_of(std::span(searches_).subspan(first, count), is_added) && set->Compile()) {
    std::string needed = needed_by(searches_[first].first);
    for (std::size_t i = first; i < first + count; ++i) {
      needed.resize(common_length(needed, needed_by(searches_[i].first)));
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

void text_index::find_literals(const subject_values& subject) const {
  buffer<std::uint32_t> passed;
  const auto look_up = [&](const literal_tests& tests, const auto& find_text) {
    if (tests.filters.empty()) return;
    tests.sieve.sift(subject.values, subject.places, passed);
    for (const std::uint32_t i : passed) {
      find_text(subject.values.text(subject.places[i]),
                [&](const filter_list& filters) { subject.passes(i, filters); });
    }
  };
  look_up(wholes_, [&](std::string_view text, const auto& take) {
    const auto found =
        wholes_.filters.find(absl::string_view(text.empty() ? "" : text.data(), text.size()));
    if (found != wholes_.filters.end()) take(found->second);
  });
  look_up(starts_, [&](std::string_view text, const auto& take) { prefixes_.find(text, take); });
  std::string reversed;
  look_up(ends_, [&](std::string_view text, const auto& take) {
    reversed = text.substr(text.size() - std::min(text.size(), longest_suffix_));
    std::ranges::reverse(reversed);
    suffixes_.find(reversed, take);
  });
}

void text_index::search(const search_group& group, const subject_values& subject) const {
  const auto& [set, first, count, needed] = group;
  std::vector<int> matched;
  for (std::size_t i = 0; i < subject.places.size(); ++i) {
    const std::string_view text = subject.values.text(subject.places[i]);
    if (text.find(needed) == std::string_view::npos) continue;
    const re2::StringPiece searched(text.empty() ? "" : text.data(), text.size());
    RE2::Set::ErrorInfo error{RE2::Set::kNoError};
    // To ask whether any matches costs much less than to ask which.
    if (set && set->Match(searched, nullptr, &error) && set->Match(searched, &matched, &error)) {
      for (const int each : matched)
        subject.passes(i, searches_[first + static_cast<std::size_t>(each)].second);
    } else if (!set || error.kind != RE2::Set::kNoError) {
      for (const text_filters& each : std::span(searches_).subspan(first, count))
        subject.passes(i, each.second);
    }
  }
}

void text_index::find(const subject_values& subject) const {
  find_literals(subject);
  for (const search_group& group : search_groups_) search(group, subject);
}

}  // namespace cep::rule_sets

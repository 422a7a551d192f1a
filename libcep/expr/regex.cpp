#include "libcep/expr/regex.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

/// What they all begin with, as far as that is known.
std::string start_of_matches(const RE2& pattern) {
  constexpr int longest = 32;
  std::string lowest;
  std::string highest;
  // The range is that of matches at the start of a text, where word boundaries are otherwise.
  const auto has = [&](const char* part) {
    return pattern.pattern().find(part) != std::string::npos;
  };
  if (!pattern.ok() || has("\\b") || has("\\B") || pattern.pattern().starts_with('^') ||
      !pattern.PossibleMatchRange(&lowest, &highest, longest))
    return {};
  return {lowest.begin(), std::ranges::mismatch(lowest, highest).in1};
}

}  // namespace

regex regex::parse(std::string_view pattern) {
  regex made;
  made.compiled_ = std::make_unique<RE2>(piece_of(pattern), RE2::Quiet);
  if (!made.compiled_->ok()) {
    throw user_error(fmt::format("{} is not a regular expression: {}", in_quotes(pattern),
                                 printable(made.compiled_->error(), 100)),
                     {}, "the syntax is RE2's, which has no look-around and no back-references");
  }
  made.find_prefix();
  return made;
}

void regex::find_prefix() {
  static const RE2 text_and_run(R"(([^][\\.*+?(){}|^$]+)\((\[[^][]+\]|\\[dwsDWS])\+\))");
  std::string characters;
  if (RE2::FullMatch(compiled_->pattern(), text_and_run, &prefix_, &characters)) {
    const RE2 one(characters, RE2::Quiet);
    for (unsigned char code = 0; code < 128; ++code)
      run_.at(code) = RE2::FullMatch(std::string(1, static_cast<char>(code)), one);
    return;
  }
  // A class of ASCII characters, or a group of alternatives that each take at most one.
  static const RE2 delimiter_and_rest(
      R"((?s)(?:\[[^][\\^[:^ascii:]]+\]|\((?:\?:)?(?:[^][\\.*+?(){}|[:^ascii:]]\|)*[^][\\.*+?(){}|[:^ascii:]]\))(.+))");
  if (std::string rest; RE2::FullMatch(compiled_->pattern(), delimiter_and_rest, &rest))
    prefix_ = start_of_matches(RE2(rest, RE2::Quiet));
  has_delimiter_ = !prefix_.empty();
  if (!has_delimiter_) prefix_ = start_of_matches(*compiled_);
}

bool regex::search(std::string_view text, std::size_t from,
                   std::span<re2::StringPiece> found) const {
  const auto match = [&](RE2::Anchor anchor) {
    return compiled_->Match(piece_of(text), from, text.size(), anchor, found.data(),
                            static_cast<int>(found.size()));
  };
  if (prefix_.empty()) return match(RE2::UNANCHORED);
  const std::size_t offset = find_occurrence(text.substr(from), prefix_);
  if (offset == std::string_view::npos) return false;
  const std::size_t place = from + offset;
  // RE2 finds groups in one pass if it knows where the match begins, and otherwise in three.
  if (has_delimiter_ && place > from) {
    from = place - 1;
    if (match(RE2::ANCHOR_START)) return true;
  }
  from = place;
  return match_run(text.substr(from), found) || match(RE2::ANCHOR_START) || match(RE2::UNANCHORED);
}

/// False leaves it to RE2.
bool regex::match_run(std::string_view text, std::span<re2::StringPiece> found) const {
  const char* const first = text.data() + prefix_.size();
  const char* const end = std::find_if(
      first, text.end(), [&](char each) { return !run_[static_cast<unsigned char>(each)]; });
  if (end == first || (end != text.end() && static_cast<unsigned char>(*end) >= 128) ||
      found.size() > 2)
    return false;
  if (!found.empty()) found[0] = {text.data(), static_cast<std::size_t>(end - text.data())};
  if (found.size() > 1) found[1] = {first, static_cast<std::size_t>(end - first)};
  return true;
}

}  // namespace cep

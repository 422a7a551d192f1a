#include "libcep/expr/regex.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {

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
  constexpr int longest = 32;
  std::string lowest;
  std::string highest;
  // The range is that of matches at the start of a text, where word boundaries are otherwise.
  const auto has = [&](const char* part) {
    return compiled_->pattern().find(part) != std::string::npos;
  };
  if (has("\\b") || has("\\B") || compiled_->pattern().starts_with('^') ||
      !compiled_->PossibleMatchRange(&lowest, &highest, longest))
    return;
  prefix_.assign(lowest.begin(), std::ranges::mismatch(lowest, highest).in1);
}

bool regex::search(std::string_view text, std::size_t from,
                   std::span<re2::StringPiece> found) const {
  const auto match = [&](RE2::Anchor anchor) {
    return compiled_->Match(piece_of(text), from, text.size(), anchor, found.data(),
                            static_cast<int>(found.size()));
  };
  if (prefix_.empty()) return match(RE2::UNANCHORED);
  const void* const start =
      ::memmem(piece_of(text).data() + from, text.size() - from, prefix_.data(), prefix_.size());
  if (start == nullptr) return false;
  from = static_cast<std::size_t>(static_cast<const char*>(start) - text.data());
  // RE2 finds groups in one pass if it knows where the match begins, and otherwise in three.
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

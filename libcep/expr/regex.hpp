// A regular expression of RE2's, with short cuts for those that begin with plain text.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <re2/re2.h>

#include "libcep/expr/text_building.hpp"

namespace cep {

class regex {
 public:
  /// A match, then its first nine groups.
  using groups = std::array<re2::StringPiece, 10>;

  /// Throws user_error.
  static regex parse(std::string_view pattern);

  std::int64_t group_count() const { return compiled_->NumberOfCapturingGroups(); }
  bool matches_whole(std::string_view text) const {
    return RE2::FullMatch(piece_of(text), *compiled_);
  }
  bool search(std::string_view text, std::size_t from, std::span<re2::StringPiece> found) const;

  /// Calls `use` with the start of each match in turn, until it answers false.
  template <class Use>
  void for_each_match(std::string_view text, std::span<re2::StringPiece> found, Use use) const {
    const char* const base = piece_of(text).data();
    for (std::size_t from = 0; search(text, from, found);) {
      const auto start = static_cast<std::size_t>(found[0].data() - base);
      if (!use(start)) return;
      from = start + found[0].size();
      if (!found[0].empty()) continue;
      if (from == text.size()) return;
      from += leading_character_bytes(text.substr(from));
    }
  }

 private:
  /// Never null, since that is how RE2 marks a group that took no part.
  static re2::StringPiece piece_of(std::string_view text) {
    return {text.empty() ? "" : text.data(), text.size()};
  }

  void find_prefix();
  bool match_run(std::string_view text, std::span<re2::StringPiece> found) const;

  std::unique_ptr<RE2> compiled_;
  /// What every match begins with, perhaps after a delimiter: one byte, as in `(^|&)id=` or
  /// `[?&]id=`.
  std::string prefix_;
  bool has_delimiter_ = false;
  /// If the rest is one group of one class, as in `id=(\w+)`: the ASCII characters of that class.
  std::array<bool, 256> run_{};
};

}  // namespace cep

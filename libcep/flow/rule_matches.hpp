// How many rows each rule of a stage has given. The counts go wherever the stage's report does, to
// another host or into a checkpoint, as one of its notes. That note is for the status and not for
// the closing summary, so add_report leaves it out.
#pragma once

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/flow/stage.hpp"

namespace cep {

/// A line for each rule follows: its count, a space and its name.
inline constexpr std::string_view rule_matches_heading = "matches by rule:\n";

inline void add_rule_matches(std::string& note, const std::string& rule, std::uint64_t rows) {
  note.append(std::to_string(rows)).append(" ").append(rule).append("\n");
}

struct rule_matches {
  std::string_view rule;
  std::uint64_t rows = 0;
};

/// The names are views into the report.
inline std::vector<rule_matches> rule_matches_in(const stage_report& report) {
  std::vector<rule_matches> all;
  for (std::string_view note : report.notes) {
    if (!note.starts_with(rule_matches_heading)) continue;
    note.remove_prefix(rule_matches_heading.size());
    for (auto end = note.find('\n'); end != std::string_view::npos; end = note.find('\n')) {
      const std::string_view line = note.substr(0, end);
      rule_matches& each = all.emplace_back(rule_matches{line.substr(line.find(' ') + 1)});
      std::from_chars(line.data(), line.data() + line.size(), each.rows);
      note.remove_prefix(end + 1);
    }
  }
  return all;
}

}  // namespace cep

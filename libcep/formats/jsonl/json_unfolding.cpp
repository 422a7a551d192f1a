// Only brackets and quotes are followed here, so a record that is not valid still becomes one line,
// and is rejected once.
#include <algorithm>

#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/jsonl/json_lines.hpp"

namespace cep {
namespace {

constexpr auto no_end = std::string_view::npos;

bool begins_as_json(std::string_view start) {
  const std::size_t brace = start.find_first_not_of("[ \t\r\n");
  if (brace == no_end) return false;
  const std::size_t key = start.find_first_not_of(" \t\r\n", brace + 1);
  return start[brace] == '{' && (key == no_end || start[key] == '"' || start[key] == '}');
}

bool is_folded_json(std::string_view line) {
  line = trimmed(line);
  return !line.starts_with('{') || !line.ends_with('}') || line.find("}{") != no_end;
}

struct record_extent {
  std::size_t size = no_end;
  bool is_closed = false;
};

/// Of the object that the text begins with. One that was cut short ends with its line, if what
/// follows cannot belong to it.
record_extent measure_record(std::string_view text) {
  const bool may_be_one_line = trimmed(first_line(text.substr(0, 3))).size() > 1;
  std::string open;
  char previous = '\0';
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char each = text[at];
    if (each == '"') {
      for (++at; at < text.size() && text[at] != '"' && text[at] != '\n'; ++at) {
        if (text[at] == '\\' && at + 1 < text.size() && text[at + 1] != '\n') ++at;
      }
      if (at < text.size() && text[at] == '\n') return {at};
    } else if (each == '\n') {
      const std::size_t next = text.find_first_not_of(" \t", at + 1);
      if (next == no_end) break;
      const bool awaits_value =
          previous == ':' || previous == '[' || (previous == ',' && open.back() == '[');
      if (text[next] == '{' && (!awaits_value || (may_be_one_line && next == at + 1))) return {at};
    } else if (each == '{' || each == '[') {
      open += each;
    } else if (each == '}' || each == ']') {
      open.pop_back();
      if (open.empty()) return {at + 1, true};
    }
    if (static_cast<unsigned char>(each) > ' ') previous = each;
  }
  return {};
}

/// Appends one line, and says how much of the text it stands for; 0 if that is not known yet.
std::size_t unfold_record(std::string_view text, bool is_last, std::string& out) {
  const auto pass = [&](std::size_t from, bool (*passes)(char)) {
    return static_cast<std::size_t>(std::find_if_not(text.begin() + from, text.end(), passes) -
                                    text.begin());
  };
  std::size_t end = pass(0, leads_json_record);
  record_extent record{0};
  if (end < text.size() && text[end] == '{') record = measure_record(text.substr(end));
  end = record.size == no_end ? text.size() : end + record.size;
  const std::size_t next = pass(end, trails_json_record);
  const bool shares_line =
      record.is_closed && next < text.size() && (text[next] == '{' || text[next] == '[');
  // The comma goes with the next record, which shows a connection's reader that it is in an array.
  const std::size_t comma = text.substr(end, next - end).rfind(',');
  end = !shares_line      ? std::min(text.find('\n', end), text.size())
        : comma == no_end ? next
                          : end + comma;
  if (end == text.size() && !is_last) return 0;
  const std::size_t start = out.size();
  out += text.substr(0, end);
  const auto breaks = std::count(out.begin() + static_cast<std::ptrdiff_t>(start), out.end(), '\n');
  if (breaks > 0)
    std::replace(out.begin() + static_cast<std::ptrdiff_t>(start), out.end(), '\n', ' ');
  // Blank lines keep the number of the next one.
  if (end < text.size() || breaks > 0 ||
      (record.is_closed && leads_json_record(text[0]) && text[0] != ' '))
    out.append(static_cast<std::size_t>(breaks) + 1, '\n');
  return end + (shares_line || end == text.size() ? 0 : 1);
}

std::size_t unfold_json(std::string_view text, bool is_last, std::string& out) {
  std::size_t taken = 0;
  while (taken < text.size()) {
    const std::size_t more = unfold_record(text.substr(taken), is_last, out);
    if (more == 0) break;
    taken += more;
  }
  return taken;
}

}  // namespace

const unfolding json_unfolding{begins_as_json, is_folded_json, unfold_json};

}  // namespace cep

#include "apps/soccer/interruptions.hpp"

#include <optional>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <cep/document.hpp>

namespace cep::soccer {
namespace {

const std::string begin_event = "Game Interruption Begin";
const std::string end_event = "Game Interruption End";

/// Reads "00:03:12.106". The published files write their first time as a plain "0".
std::optional<duration> parse_clock(const std::string& text) {
  const std::vector<std::string> parts = absl::StrSplit(text, ':');
  if (text.find_first_not_of("0123456789:.") != std::string::npos) return std::nullopt;
  if (parts.size() == 1) return parse_duration(text + "s");
  if (parts.size() != 3) return std::nullopt;
  return parse_duration(parts[0] + "h" + parts[1] + "m" + parts[2] + "s");
}

struct event {
  bool begins;
  duration clock;
};

/// `fields` are event_id, event_name, event_time_real and any others.
event read_event(const std::vector<std::string>& fields, location where) {
  if (fields.size() < 3) {
    throw user_error("this line has no event and time", where,
                     "a line reads: 2010;Game Interruption Begin;00:03:12.106;3;empty");
  }
  where.column = static_cast<std::uint32_t>(count_characters(fields[0]) + 2);
  const std::string name(absl::StripAsciiWhitespace(fields[1]));
  if (name != begin_event && name != end_event) {
    throw user_error("unknown event " + in_quotes(name), where,
                     suggest(name, {begin_event, end_event}));
  }
  where.column += static_cast<std::uint32_t>(count_characters(fields[1]) + 1);
  const auto clock = parse_clock(std::string(absl::StripAsciiWhitespace(fields[2])));
  if (!clock) {
    throw user_error(in_quotes(fields[2]) + " is not a time", where, "write it as 00:03:12.106");
  }
  return {name == begin_event, *clock};
}

/// Events that ascend, and that begin and end interruptions in turn.
std::vector<event> read_events(const std::shared_ptr<const document>& file) {
  std::vector<event> events;
  location where{file};
  for (const absl::string_view line : absl::StrSplit(file->text, '\n')) {
    ++where.line;
    if (absl::StartsWith(line, "Statistic:")) break;
    const bool blank = line.find_first_not_of("; \t\r") == absl::string_view::npos;
    if (blank || (events.empty() && absl::StrContains(line, "event_id;"))) continue;
    const event next = read_event(absl::StrSplit(line, ';'), where);
    if (next.begins != (events.size() % 2 == 0)) {
      throw user_error(next.begins ? "an interruption begins before the previous one has ended"
                                   : "an interruption ends that has not begun",
                       where);
    }
    if (!events.empty() && next.clock < events.back().clock) {
      throw user_error("this event is earlier than the one before it", where,
                       "give each half a file of its own, in order of time");
    }
    events.push_back(next);
  }
  return events;
}

}  // namespace

std::vector<period> periods_of_play(const std::shared_ptr<const document>& file, period whole_half,
                                    duration clock_ahead) {
  std::vector<period> play = {whole_half};
  for (const event& each : read_events(file)) {
    const timestamp time = std::clamp(saturating_add(whole_half.start - clock_ahead, each.clock),
                                      whole_half.start, whole_half.end);
    if (each.begins) {
      play.back().end = time;
    } else {
      play.push_back({time, whole_half.end});
    }
  }
  std::erase_if(play, [](const period& each) { return each.start == each.end; });
  return play;
}

}  // namespace cep::soccer

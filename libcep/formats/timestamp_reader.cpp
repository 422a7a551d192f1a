#include "libcep/formats/timestamp_reader.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "libcep/formats/cell_text.hpp"

namespace cep {
namespace {

/// The length of "2024-03-04T09:05:".
constexpr std::size_t prefix_bytes = 17;

/// Before 1973 some zones changed their offset within a minute; near 2262 a minute may not fit.
constexpr timestamp earliest_minute = from_nanos(100'000'000'000'000'000);
constexpr timestamp latest_minute = from_nanos(9'000'000'000'000'000'000);

/// Takes "07" or "07.25" off the front; negative if it is neither.
std::int64_t take_seconds(std::string_view& text) {
  static constexpr auto scale = std::to_array<std::int64_t>(
      {1'000'000'000, 100'000'000, 10'000'000, 1'000'000, 100'000, 10'000, 1'000, 100, 10, 1});
  const auto digit = [&](std::size_t at) { return static_cast<unsigned char>(text[at] - '0'); };
  if (digit(0) > 5 || digit(1) > 9) return -1;
  std::int64_t number = digit(0) * 10 + digit(1);
  std::size_t places = 0;
  if (text.size() > 2 && text[2] == '.') {
    const std::size_t most = std::min(text.size() - 3, scale.size());
    for (; places < most && digit(3 + places) <= 9; ++places)
      number = number * 10 + digit(3 + places);
    if (places == 0 || places == scale.size()) return -1;
  }
  text.remove_prefix(places == 0 ? 2 : 3 + places);
  return number * scale[places];
}

}  // namespace

bool timestamp_reader::is_repeated(std::string_view text, timestamp time) const {
  if (!options_->zone.repeat_of(time)) return false;
  // One that names its offset is the same in any zone, or is not read in another.
  const read_options in_utc{.timestamp_format = options_->timestamp_format,
                            .reads_log_times = options_->reads_log_times};
  return read_timestamp(text, dates_, in_utc).value_or(time) != time;
}

timestamp timestamp_reader::read(std::string_view text) {
  std::string_view suffix = text.substr(std::min(text.size(), prefix_bytes));
  const duration seconds(suffix.size() >= 2 ? take_seconds(suffix) : -1);
  const bool has_seconds = seconds.count() >= 0;
  if (has_seconds && !prefix_.empty() &&
      std::memcmp(text.data(), prefix_.data(), prefix_bytes) == 0 &&
      std::equal(suffix.begin(), suffix.end(), suffix_.begin(), suffix_.end(), std::equal_to())) {
    return minute_ + seconds;
  }
  if (text == latest_) return latest_time_;
  const timestamp time = read_timestamp(text, dates_, *options_).value_or(start_of_time);
  latest_ = text;
  latest_time_ = time;
  prefix_.clear();
  was_repeated_ = is_repeated(text, time);
  if (has_seconds && time > earliest_minute && time < latest_minute && text[13] == ':' &&
      text[16] == ':' && (text[10] == 'T' || text[10] == ' ') && !suffix.starts_with(',') &&
      !options_->timestamp_format) {
    prefix_ = text.substr(0, prefix_bytes);
    suffix_ = suffix;
    minute_ = time - seconds;
  }
  return time;
}

}  // namespace cep

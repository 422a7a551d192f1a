#include "apps/soccer/simulator/simulator.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include <cep/document.hpp>
#include <fmt/core.h>

#include "apps/soccer/simulator/cameras.hpp"
#include "apps/soccer/simulator/game.hpp"
#include "apps/soccer/simulator/sensors.hpp"

namespace cep::soccer::simulator {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{256} * 1024;

/// The real halves add up to three seconds less than an hour.
std::int64_t playing_time_ps(const options& match) {
  const double noise = match.optical_noise.value_or(0);
  if (!(noise >= 0 && noise <= 1)) throw user_error{"the noise has to be from 0 to 1 metre"};
  const double minutes = match.minutes;
  const bool in_range = minutes > 0 && minutes <= 60;
  if (!in_range) {
    throw user_error{fmt::format("cannot simulate {} minutes", minutes),
                     {},
                     "give a number above 0 and at most 60, which is both halves"};
  }
  std::int64_t whole_ps = 0;
  for (const half& period : halves) whole_ps += period.end_ps - period.start_ps;
  const auto asked_ps = static_cast<std::int64_t>(minutes * 60 * static_cast<double>(second_ps));
  return std::clamp(asked_ps, std::int64_t{1}, whole_ps);
}

class output_file {
 public:
  explicit output_file(const std::string& path, const char* mode = "wb")
      : name_{path == "-" ? "standard output" : "'" + printable(path) + "'"},
        file_{path == "-" ? stdout : std::fopen(path.c_str(), mode),
              path == "-" ? &std::fflush : &std::fclose} {
    if (!file_) throw user_error{failure()};
  }

  /// False when the reader of a pipe has gone.
  bool write(std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), file_.get()) == text.size() &&
        std::fflush(file_.get()) == 0) {
      return true;
    }
    if (errno == EPIPE) return false;
    throw run_error{failure()};
  }

 private:
  std::string failure() const {
    return fmt::format("cannot write to {}: {}", name_, std::generic_category().message(errno));
  }

  std::string name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

bool same_file(const std::string& first, const std::string& second) {
  namespace fs = std::filesystem;
  if (first == "-" || second == "-") return first == second;
  std::error_code unresolved;
  if (fs::equivalent(first, second, unresolved)) return true;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(first, unresolved), unresolved);
  return !unresolved &&
         resolved == fs::weakly_canonical(fs::absolute(second, unresolved), unresolved);
}

}  // namespace

truth simulate(const options& match, const row_handler& take_rows,
               const progress_handler& progress) {
  const std::int64_t total_ps = playing_time_ps(match);
  truth record;
  dice luck{match.seed};
  std::string lines{match.optical_noise ? cameras::header : ""};
  std::int64_t played_ps = 0;
  for (const half& period : halves) {
    const std::int64_t length_ps = std::min(period.end_ps - period.start_ps, total_ps - played_ps);
    if (length_ps == 0) break;
    game world{period, luck.fork(), record};
    const dice errors = luck.fork();
    sensor_field sensors{world, errors};
    cameras optical{period, match.optical_noise.value_or(0), errors};
    for (bool over = false; !over;) {
      record.rows +=
          match.optical_noise ? optical.record(world, lines) : sensors.record(world, lines);
      world.advance();
      const std::int64_t elapsed_ps =
          std::clamp(world.now_ps() - period.start_ps, std::int64_t{0}, length_ps);
      over = elapsed_ps == length_ps;
      if (lines.size() < chunk_bytes && !over) continue;
      if (!take_rows(lines)) return record;
      lines.clear();
      if (progress) progress(to_seconds(played_ps + elapsed_ps) / to_seconds(total_ps));
    }
    played_ps += length_ps;
  }
  return record;
}

truth write_match(const options& match, const std::string& rows_path,
                  const std::optional<std::string>& truth_path, const progress_handler& progress) {
  // Bad options must not cost the user a file that is already there.
  playing_time_ps(match);
  if (truth_path && same_file(rows_path, *truth_path)) {
    throw user_error{"the rows and the truth would both go to " + in_quotes(rows_path),
                     {},
                     "give each its own file"};
  }
  // Opening to append shows that the truth can be written, and empties nothing. It stays open so
  // that the reader of a named pipe sees no early end.
  std::optional<output_file> truth_probe;
  if (truth_path) truth_probe.emplace(*truth_path, "ab");
  output_file rows_file{rows_path};
  truth record = simulate(
      match, [&](std::string_view lines) { return rows_file.write(lines); }, progress);
  if (truth_path) output_file{*truth_path}.write(to_json_lines(record));
  return record;
}

}  // namespace cep::soccer::simulator

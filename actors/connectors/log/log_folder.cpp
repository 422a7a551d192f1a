#include "actors/connectors/log/log_folder.hpp"

#include <charconv>
#include <iterator>
#include <random>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>

#include "actors/connectors/file/output_file.hpp"
#include "libcep/topology/checkpoint_settings.hpp"

namespace cep {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view segment_prefix = "segment-";
constexpr std::string_view checkpoint_mark_name = "checkpointed";
constexpr std::string_view inferred_name = "inferred";

/// Names the file in what a step throws, for one that does not do so itself.
template <class Step>
auto naming(const fs::path& path, const Step& step) {
  try {
    return step();
  } catch (const run_error& problem) {
    throw feed_log_error(path, problem.what());
  } catch (const std::system_error& problem) {
    throw feed_log_error(path, problem.code().message());
  }
}

segment_head head_of(const log_file& file) {
  const std::string bytes = file.read(0, segment_head_bytes);
  return naming(file.path(), [&] { return decode_segment_head(bytes); });
}

}  // namespace

std::set<fs::path> feed_logs_in(const fs::path& checkpoints) {
  std::set<fs::path> logs;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(checkpoints / feed_logs_name, ignored)) {
    if (!entry.path().has_extension()) logs.insert(entry.path());
  }
  return logs;
}

void forget_checkpoints_of_feed_logs(const fs::path& checkpoints) {
  std::error_code ignored;
  for (const fs::path& log : feed_logs_in(checkpoints)) {
    fs::remove(log / checkpoint_mark_name, ignored);
  }
}

log_folder::log_folder(fs::path path, std::uint64_t input, std::uint64_t segment_bytes)
    : path_(std::move(path)), segment_bytes_(segment_bytes), input_(input) {
  naming(path_, [&] { return fs::create_directories(path_); });
  lock_.emplace(path_, O_RDONLY | O_DIRECTORY).lock();
  naming(path_, [&] {
    for (const char* above : {"..", "../..", "../../.."}) sync_folder(path_ / above);
  });
  find_segments();
  if (segments_.empty()) {
    std::random_device random;
    id_ = std::uint64_t{random()} << 32U | random();
    begin_segment();
    return;
  }
  written_from_ = *segments_.rbegin();
  log_file& last = written_.emplace(segment_at(written_from_), O_RDWR);
  // This also syncs a group that a killed process had only written.
  last.cut_to(find_end(last));
}

log_folder::log_folder(fs::path path) : path_(std::move(path)) {
  find_segments();
  if (segments_.empty()) throw feed_log_error(path_, "it has no segment");
  find_end(log_file(segment_at(*segments_.rbegin()), O_RDONLY));
}

fs::path log_folder::segment_at(std::uint64_t position) const {
  return path_ / fmt::format("{}{:020}", segment_prefix, position);
}

fs::path log_folder::entrance_at(std::uint64_t segment) const {
  return path_ / fmt::format("entrance-{:020}", segment);
}

std::uint64_t log_folder::segment_of(std::uint64_t position) const {
  const std::lock_guard lock(mutex_);
  CEP_ASSERT(position >= *segments_.begin());
  return *std::prev(segments_.upper_bound(position));
}

void log_folder::find_segments() {
  naming(path_, [&] {
    for (const auto& entry : fs::directory_iterator(path_)) {
      const std::string name = entry.path().filename();
      if (!name.starts_with(segment_prefix)) continue;
      std::uint64_t position = 0;
      std::from_chars(name.data() + segment_prefix.size(), name.data() + name.size(), position);
      if (segment_at(position).filename() == name) segments_.insert(position);
    }
  });
}

/// Gives the length of the file without a torn group.
std::uint64_t log_folder::find_end(const log_file& last) {
  const segment_head head = head_of(last);
  if (head.first.bytes != *segments_.rbegin())
    throw feed_log_error(last.path(), "it has been renamed");
  id_ = head.first.log;
  input_ = head.input;
  const std::string groups = last.read(segment_head_bytes, last.size());
  const std::size_t whole =
      naming(last.path(), [&] { return size_of_whole_groups(groups, head.first); });
  end_ = head.first.bytes + whole;
  torn_bytes_ = groups.size() - whole;
  return segment_head_bytes + whole;
}

void log_folder::replace(const fs::path& file, std::string_view bytes) const {
  const fs::path draft = fs::path(file).replace_filename("draft-" + file.filename().string());
  log_file(draft, O_WRONLY | O_CREAT | O_TRUNC).write(0, bytes);
  naming(file, [&] {
    fs::rename(draft, file);
    sync_folder(path_);
  });
}

void log_folder::begin_segment() {
  written_from_ = end_;
  replace(segment_at(written_from_), encode_segment_head({{id_, written_from_}, input_}));
  written_.emplace(segment_at(written_from_), O_RDWR);
  const std::lock_guard lock(mutex_);
  segments_.insert(written_from_);
}

std::uint64_t log_folder::begin() const {
  const std::lock_guard lock(mutex_);
  return *segments_.begin();
}

void log_folder::append(std::vector<feed_event> events) {
  constexpr std::uint64_t large_group_bytes = 8 * log_block_bytes;
  constexpr std::uint64_t max_unread_bytes = std::uint64_t{16} << 20U;
  if (end_ - written_from_ >= segment_bytes_) begin_segment();
  const std::uint64_t length = segment_head_bytes + end_ - written_from_;
  const std::size_t count = events.size();
  if (size_as_group(events) >= large_group_bytes) {
    events.push_back(padding_event());
    events.back().text.resize((0 - length - size_as_group(events)) % log_block_bytes);
    if (length == segment_head_bytes) written_->reserve(segment_bytes_);
  }
  const std::string group = encode_group({id_, end_}, events);
  events.resize(count);
  try {
    written_->write(length, group);
  } catch (const run_error&) {
    // Its senders are told that it was not kept, and will send it again.
    std::error_code ignored;
    fs::resize_file(written_->path(), length, ignored);
    throw;
  }
  const std::lock_guard lock(mutex_);
  unread_[end_] = {group.size(), std::move(events)};
  unread_.erase(unread_.begin(),
                unread_.lower_bound(end_ - std::min<std::uint64_t>(end_, max_unread_bytes)));
  end_ += group.size();
}

log_file log_folder::open_segment(std::uint64_t position) const {
  log_file file(segment_at(position), O_RDONLY);
  if (head_of(file).first == log_position{id_, position}) return file;
  throw feed_log_error(file.path(), "it belongs elsewhere");
}

std::vector<feed_event> log_folder::read(std::uint64_t& position) {
  CEP_ASSERT(position < end_);
  if (const std::lock_guard lock(mutex_); auto held = unread_.extract(position)) {
    position += held.mapped().first;
    return std::move(held.mapped().second);
  }
  const std::uint64_t from = segment_of(position);
  if (!read_ || read_from_ != from) read_.emplace(open_segment(from));
  read_from_ = from;
  const log_position at{id_, position};
  const std::uint64_t start = segment_head_bytes + position - from;
  const std::string head = read_->read(start, group_head_bytes);
  if (head.empty()) throw feed_log_error(segment_at(position), "it is missing");
  const std::string group = read_->read(start, group_size(head, at).value_or(0));
  std::vector<feed_event> events = naming(read_->path(), [&] { return decode_group(group, at); });
  position += group.size();
  return events;
}

bool log_folder::trim(std::uint64_t position) {
  const std::lock_guard lock(mutex_);
  const std::size_t before = segments_.size();
  while (segments_.size() > 1 && *std::next(segments_.begin()) <= position) {
    for (const fs::path& file : {entrance_at(*segments_.begin()), segment_at(*segments_.begin())}) {
      naming(file, [&] { return fs::remove(file); });
    }
    segments_.erase(segments_.begin());
  }
  return segments_.size() < before;
}

void log_folder::add_entrance(const log_entrance& entrance) {
  std::vector<feed_event> events = entrance.events;
  events.at(1).split = entrance.skipped_events;
  store(entrance_at(segment_of(entrance.position)), entrance.position, events);
}

bool log_folder::has_entrance_in_segment_of(std::uint64_t position) const {
  return naming(path_, [&] { return fs::exists(entrance_at(segment_of(position))); });
}

log_entrance log_folder::first_entrance() const {
  const std::lock_guard lock(mutex_);
  if (*segments_.begin() == 0) return {};
  for (const std::uint64_t segment : segments_) {
    auto found = load(entrance_at(segment));
    if (!found || found->events.size() < 2 || found->position < segment) continue;
    found->skipped_events = found->events[1].split;
    return *std::move(found);
  }
  throw feed_log_error(path_, "it has lost its start, and has no other place to begin");
}

std::uint64_t log_folder::last_entered_before(duration age) const {
  const std::lock_guard lock(mutex_);
  std::uint64_t last = *segments_.begin();
  for (const std::uint64_t segment : segments_) {
    std::error_code missing;
    const auto written = fs::last_write_time(entrance_at(segment), missing);
    if (missing) continue;
    if (fs::file_time_type::clock::now() - written < age) break;
    last = segment;
  }
  return last;
}

void log_folder::note_checkpoint() {
  if (!is_in_a_checkpoint()) replace(path_ / checkpoint_mark_name, {});
}

bool log_folder::is_in_a_checkpoint() const {
  return naming(path_, [&] { return fs::exists(path_ / checkpoint_mark_name); });
}

void log_folder::remember(const feed_event& inferred) {
  store(path_ / inferred_name, 0, {&inferred, 1});
}

std::optional<feed_event> log_folder::remembered() const {
  const auto found = load(path_ / inferred_name);
  return found && !found->events.empty() ? std::optional(found->events.front()) : std::nullopt;
}

void log_folder::store(const fs::path& file, std::uint64_t position,
                       std::span<const feed_event> events) const {
  const log_position at{id_, position};
  replace(file, encode_segment_head({at, input_}) + encode_group(at, events));
}

/// Nothing if the file is missing, or is another log's.
std::optional<log_entrance> log_folder::load(const fs::path& file) const {
  if (!naming(file, [&] { return fs::exists(file); })) return std::nullopt;
  const log_file stored(file, O_RDONLY);
  const log_position at = head_of(stored).first;
  if (at.log != id_) return std::nullopt;
  const std::string group = stored.read(segment_head_bytes, stored.size());
  return log_entrance{at.bytes, 0, naming(file, [&] { return decode_group(group, at); })};
}

}  // namespace cep

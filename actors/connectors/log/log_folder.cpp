#include "actors/connectors/log/log_folder.hpp"

#include <charconv>
#include <iterator>
#include <random>
#include <system_error>
#include <utility>

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <fmt/core.h>

#include "actors/connectors/file/output_file.hpp"

namespace cep {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view logs_name = "feeds";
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

fs::path feed_log_path(const fs::path& checkpoints, std::string_view source) {
  std::string name;
  for (const char each : source) {
    const auto byte = static_cast<unsigned char>(each);
    const bool is_plain = absl::ascii_isalnum(byte) || each == '_' || each == '-';
    name += is_plain ? std::string(1, each) : fmt::format("%{:02X}", byte);
  }
  return checkpoints / logs_name / name;
}

std::set<fs::path> feed_logs_in(const fs::path& checkpoints) {
  std::set<fs::path> logs;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(checkpoints / logs_name, ignored)) {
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
    for (const auto& entry : fs::directory_iterator(path_)) {
      const std::string name = entry.path().filename();
      if (!name.starts_with(segment_prefix)) continue;
      std::uint64_t position = 0;
      std::from_chars(name.data() + segment_prefix.size(), name.data() + name.size(), position);
      if (segment_at(position).filename() == name) segments_.insert(position);
    }
    for (const char* above : {"..", "../..", "../../.."}) sync_folder(path_ / above);
  });
  if (!segments_.empty()) {
    recover_tail();
    return;
  }
  std::random_device random;
  id_ = std::uint64_t{random()} << 32U | random();
  begin_segment();
}

fs::path log_folder::segment_at(std::uint64_t position) const {
  return path_ / fmt::format("{}{:020}", segment_prefix, position);
}

void log_folder::recover_tail() {
  written_from_ = *segments_.rbegin();
  log_file& last = written_.emplace(segment_at(written_from_), O_RDWR);
  const segment_head head = head_of(last);
  if (head.first.bytes != written_from_) throw feed_log_error(last.path(), "it has been renamed");
  id_ = head.first.log;
  input_ = head.input;
  const std::string groups = last.read(segment_head_bytes, last.size());
  const std::size_t whole =
      naming(last.path(), [&] { return size_of_whole_groups(groups, head.first); });
  // This also syncs a group that a killed process had only written.
  last.cut_to(segment_head_bytes + whole);
  end_ = written_from_ + whole;
  torn_bytes_ = groups.size() - whole;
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

void log_folder::append(std::span<const feed_event> events) {
  if (end_ - written_from_ >= segment_bytes_) begin_segment();
  const std::uint64_t length = segment_head_bytes + end_ - written_from_;
  const std::string group = encode_group({id_, end_}, events);
  try {
    written_->write(length, group);
  } catch (const run_error&) {
    // Its senders are told that it was not kept, and will send it again.
    std::error_code ignored;
    fs::resize_file(written_->path(), length, ignored);
    throw;
  }
  end_ += group.size();
}

log_file log_folder::open_segment(std::uint64_t position) const {
  log_file file(segment_at(position), O_RDONLY);
  if (head_of(file).first == log_position{id_, position}) return file;
  throw feed_log_error(file.path(), "it belongs elsewhere");
}

std::vector<feed_event> log_folder::read(std::uint64_t& position) {
  std::unique_lock lock(mutex_);
  CEP_ASSERT(position >= *segments_.begin() && position < end_);
  const std::uint64_t from = *std::prev(segments_.upper_bound(position));
  lock.unlock();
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

void log_folder::trim(std::uint64_t position) {
  const std::lock_guard lock(mutex_);
  while (segments_.size() > 1 && *std::next(segments_.begin()) <= position) {
    const fs::path file = segment_at(*segments_.begin());
    naming(file, [&] { return fs::remove(file); });
    segments_.erase(segments_.begin());
  }
}

void log_folder::note_checkpoint() {
  if (!is_in_a_checkpoint()) replace(path_ / checkpoint_mark_name, {});
}

bool log_folder::is_in_a_checkpoint() const {
  return naming(path_, [&] { return fs::exists(path_ / checkpoint_mark_name); });
}

void log_folder::remember(const feed_event& inferred) {
  replace(path_ / inferred_name,
          encode_segment_head({{id_, 0}, input_}) + encode_group({id_, 0}, {&inferred, 1}));
}

std::optional<feed_event> log_folder::remembered() const {
  const fs::path name = path_ / inferred_name;
  if (!naming(name, [&] { return fs::exists(name); })) return std::nullopt;
  const log_file file(name, O_RDONLY);
  if (head_of(file).first.log != id_) return std::nullopt;
  const std::string group = file.read(segment_head_bytes, file.size());
  std::vector<feed_event> events = naming(name, [&] { return decode_group(group, {id_, 0}); });
  return events.empty() ? std::nullopt : std::optional(std::move(events.front()));
}

}  // namespace cep

#include "actors/server/tap_session.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>

#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/row_writer.hpp"

namespace cep {

class tap_queue {
 public:
  struct entry {
    std::shared_ptr<const schema> columns;
    batch rows;
    std::size_t bytes = 0;
  };

  explicit tap_queue(std::uint64_t limit) : rows_wanted_(limit) {}

  /// On an actor's thread.
  void offer(const schema& columns, const batch& given) {
    if (given.empty() || rows_wanted_ == 0) return;
    const batch rows = given.slice(0, std::min<std::uint64_t>(given.size(), rows_wanted_));
    if (!columns_ || *columns_ != columns) columns_ = std::make_shared<const schema>(columns);
    // The batch keeps alive the rows that it does not select, too.
    const std::size_t bytes = rows.memory_bytes() * rows.stored_rows() / rows.size() + batch_bytes;
    const std::lock_guard lock(mutex_);
    if (bytes_ >= max_bytes) return drop(rows.size());
    entries_.push_back({columns_, rows, bytes});
    bytes_ += bytes;
    rows_wanted_ -= rows.size();
    if (rows_wanted_ == 0) closed_ = true;
  }

  std::optional<entry> take() {
    const std::lock_guard lock(mutex_);
    if (entries_.empty()) return std::nullopt;
    entry first = std::move(entries_.front());
    entries_.pop_front();
    bytes_ -= first.bytes;
    return first;
  }

  /// The sender polls, so that an actor never pays for waking it.
  void pause() {
    std::unique_lock lock(mutex_);
    closing_.wait_for(lock, std::chrono::milliseconds(10), [this] { return closed(); });
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    closing_.notify_all();
  }

  bool closed() const { return closed_; }
  void drop(std::size_t rows) { dropped_ += rows; }
  std::uint64_t dropped() const { return dropped_; }

 private:
  static constexpr std::size_t max_bytes = std::size_t{8} << 20U;
  /// What a batch takes however few its rows.
  static constexpr std::size_t batch_bytes = 1024;

  std::uint64_t rows_wanted_;
  std::shared_ptr<const schema> columns_;
  std::mutex mutex_;
  std::condition_variable closing_;
  std::deque<entry> entries_;
  std::size_t bytes_ = 0;
  std::atomic<bool> closed_ = false;
  std::atomic<std::uint64_t> dropped_ = 0;
};

namespace {

using writer_maker = std::unique_ptr<row_writer> (*)(const schema&);

writer_maker writer_maker_for(const std::string& format) {
  if (format == "table") return [](const schema& each) { return make_table_writer(each, true); };
  if (format == "csv") return [](const schema& each) { return make_csv_writer(each); };
  if (format == "jsonl") return [](const schema& each) { return make_json_lines_writer({each}); };
  throw user_error("the format cannot be " + in_quotes(format), {},
                   suggest(format, {"table", "csv", "jsonl"}));
}

class tap_sender {
 public:
  tap_sender(tap_queue& queue, http_reply& reply, writer_maker make_writer)
      : queue_(queue), reply_(reply), make_writer_(make_writer) {}

  void send_all() {
    while (reply_.connected()) {
      const bool was_closed = queue_.closed();
      if (const auto next = queue_.take()) {
        send(*next);
      } else if (was_closed) {
        break;
      } else {
        queue_.pause();
      }
      tell_drops();
    }
    reply_.finish(queue_.dropped() == 0 ? "" : drop_notice("in all"));
  }

 private:
  void send(const tap_queue::entry& next) {
    if (gave_up_) return queue_.drop(next.rows.size());
    const std::string frames = frames_of(next);
    while (!reply_.write(frames)) {
      gave_up_ = queue_.closed() || !reply_.connected();
      if (gave_up_) return queue_.drop(next.rows.size());
      queue_.pause();
    }
  }

  std::string frames_of(const tap_queue::entry& next) {
    schema shown;
    std::vector<column> present;
    std::string absent;
    for (std::size_t i = 0; i < next.columns->size(); ++i) {
      const field& described = (*next.columns)[i];
      if (next.rows.column_at(i).present()) {
        shown.push_back(described);
        present.push_back(next.rows.column_at(i));
      } else {
        absent += (absent.empty() ? "" : ", ") + in_quotes(described.name);
      }
    }
    std::string frames;
    text_.clear();
    if (!writer_ || shown != shown_) {
      if (!absent.empty()) {
        frames = tap_frame(frame_kind::notice, "not shown, since nothing reads them: " + absent);
      }
      shown_ = std::move(shown);
      writer_ = make_writer_(shown_);
      writer_->begin(text_);
      frames += tap_frame(frame_kind::heading, {text_.data(), text_.size()});
      text_.clear();
    }
    const std::array rows = {next.rows.with_columns(std::move(present))};
    const std::array runs = {row_run{0, static_cast<std::uint32_t>(next.rows.size())}};
    writer_->write(rows, runs, text_);
    return frames + tap_frame(frame_kind::rows, {text_.data(), text_.size()});
  }

  void tell_drops() {
    const auto now = std::chrono::steady_clock::now();
    const std::uint64_t dropped = queue_.dropped();
    if (dropped == told_ || now < next_telling_ || !reply_.write(drop_notice("so far"))) return;
    told_ = dropped;
    next_telling_ = now + std::chrono::seconds(1);
  }

  std::string drop_notice(const std::string& when) const {
    return tap_frame(
        frame_kind::notice,
        "the tap could not keep up: " + std::to_string(queue_.dropped()) + " rows dropped " + when);
  }

  tap_queue& queue_;
  http_reply& reply_;
  writer_maker make_writer_;
  schema shown_;
  std::unique_ptr<row_writer> writer_;
  buffer<char> text_;
  bool gave_up_ = false;
  std::uint64_t told_ = 0;
  std::chrono::steady_clock::time_point next_telling_;
};

}  // namespace

tap_session::tap_session(run& running, const std::string& stream, const std::string& format,
                         std::uint64_t limit, const std::shared_ptr<http_reply>& reply)
    : queue_(std::make_shared<tap_queue>(limit)) {
  const writer_maker make_writer = writer_maker_for(format);
  tap_handle tap = running.tap(stream, [queue = queue_](const schema& columns, const batch& rows) {
    queue->offer(columns, rows);
  });
  reply->start({200, {{"Content-Type", "application/octet-stream"}}, {}});
  reply->write(tap_frame(frame_kind::notice, "tapping " + in_quotes(stream)));
  if (!stream_in_use(*running.actors(), stream)) {
    reply->write(tap_frame(frame_kind::notice, "nothing reads " + in_quotes(stream) +
                                                   ", so the run may not make its rows; a sink "
                                                   "that reads it makes sure of them"));
  }
  sender_ = std::thread([this, reply, make_writer, tap = std::move(tap)] {
    try {
      tap_sender(*queue_, *reply, make_writer).send_all();
    } catch (const std::exception& error) {
      reply->finish(tap_frame(frame_kind::notice, std::string("the tap failed: ") + error.what()));
    }
    ended_ = true;
  });
}

tap_session::~tap_session() {
  queue_->close();
  sender_.join();
}

std::string tap_frame(frame_kind kind, std::string_view text) {
  return (static_cast<char>(kind) + std::to_string(text.size()) + '\n').append(text);
}

void take_tap_frames(std::string& received,
                     const std::function<void(frame_kind, std::string_view)>& take) {
  std::string_view rest = received;
  for (std::size_t line = 0; (line = rest.find('\n')) != std::string_view::npos;) {
    std::size_t length = 0;
    const char* end = rest.data() + line;
    if (line < 2 || std::from_chars(rest.data() + 1, end, length).ptr != end) {
      throw run_error("the answer is not that of a tap");
    }
    if (rest.size() - line - 1 < length) break;
    take(static_cast<frame_kind>(rest.front()), rest.substr(line + 1, length));
    rest.remove_prefix(line + 1 + length);
  }
  received.erase(0, received.size() - rest.size());
}

}  // namespace cep

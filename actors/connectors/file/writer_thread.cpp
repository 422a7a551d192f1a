#include "actors/connectors/file/writer_thread.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include <pthread.h>

#include "actors/connectors/file/delivery_meter.hpp"

namespace cep {
namespace {

/// So much is worth a system call and a wake-up of its own.
constexpr std::size_t worthwhile_bytes = std::size_t{256} << 10U;
/// With so much queued, the sink takes no more rows.
constexpr std::size_t max_queued_bytes = std::size_t{2} << 20U;
constexpr std::size_t frame_bytes = std::size_t{1} << 20U;
constexpr std::chrono::milliseconds gathering_time{2};

class writer_thread final : public byte_output {
 public:
  writer_thread(output_file file, compressor compress, location where, const stage_context& context)
      : file_(std::move(file)),
        compress_(compress),
        where_(std::move(where)),
        wake_(context.wake),
        sync_(context.options.checkpointed ? file_.syncer() : [] {}),
        appends_(context.appends),
        is_terminal_(file_.is_terminal()),
        can_go_back_(file_.length() || file_.path() == "/dev/null") {}

  /// What is queued is still written, unless that means waiting for a pipe.
  ~writer_thread() override {
    close();
    hurry();
  }

  void start() override {
    if (appends_) length_ = file_.length().value_or(0);
    thread_ = std::jthread([this, kept_bytes = length_](const std::stop_token& stop) {
      pthread_setname_np(pthread_self(), "cep-write");
      block_write_signals();
      state_ = outcome_of_writing(kept_bytes, stop);
      meter_->end();
      wake_();
    });
  }

  void write(buffer<char>& bytes) override {
    std::unique_lock lock(mutex_);
    if (compress_ == nullptr) {
      length_ += bytes.size();
      ever_queued_ += bytes.size();
    }
    if (queued_.empty()) {
      std::swap(queued_, bytes);
    } else {
      queued_.append(bytes);
    }
    bytes.clear();
    if (queued_.size() >= max_queued_bytes) change_state(output_state::ready, output_state::busy);
    const bool rouse = std::exchange(asleep_, false) || queued_.size() >= worthwhile_bytes;
    lock.unlock();
    if (rouse) changed_.notify_one();
  }

  void close() override {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    change_state(output_state::ready, output_state::busy);
    changed_.notify_one();
  }

  void hurry() override { opening_.request_stop(); }

  std::uint64_t abandon() override {
    close();
    hurry();
    thread_ = {};
    const auto lines_in = [](std::span<const char> text) {
      return static_cast<std::uint64_t>(std::count(text.begin(), text.end(), '\n'));
    };
    return lines_in(std::span(writing_).last(std::min(writing_.size(), file_.unwritten_bytes()))) +
           lines_in(unframed_) + lines_in(queued_);
  }

  /// The file's length, and the text that is not in a whole frame yet.
  void save(encoder& entry, state_writer& out) override {
    const std::lock_guard lock(mutex_);
    entry.write(length_);
    entry.write_array<char>(unframed_);
    entry.write_array<char>(std::span(queued_).first(compress_ != nullptr ? queued_.size() : 0));
    out.before_commit([meter = meter_, bytes = ever_queued_, sync = sync_, name = file_.name()] {
      meter->await(bytes);
      try {
        sync();
      } catch (const std::system_error& problem) {
        throw run_error("cannot write " + name + ": " + problem.code().message());
      }
    });
  }

  void load(decoder& entry) override {
    appends_ = false;
    length_ = entry.read<std::uint64_t>();
    if (!can_go_back_) length_ = 0;
    queued_.append(entry.read_text());
    queued_.append(entry.read_text());
    if (const auto found = file_.length(); found && *found < length_) {
      throw shortened_output(file_.path(), *found, length_, where_);
    }
  }

  bool can_go_back() const override { return can_go_back_; }
  bool is_terminal() const override { return is_terminal_; }
  output_state state() const override { return state_; }
  std::string failure() const override { return "cannot write " + file_.name() + ": " + cause_; }

 private:
  bool change_state(output_state from, output_state to) {
    return state_.compare_exchange_strong(from, to);
  }

  output_state outcome_of_writing(std::uint64_t kept_bytes, const std::stop_token& stop) {
    try {
      write_until_closed(kept_bytes, stop);
      return output_state::closed;
    } catch (const std::system_error& problem) {
      if (problem.code() == std::errc::broken_pipe) return output_state::abandoned;
      cause_ = problem.code().message();
    } catch (const std::exception& problem) {
      cause_ = problem.what();
    }
    return output_state::failed;
  }

  void write_until_closed(std::uint64_t kept_bytes, const std::stop_token& stop) {
    file_.start(kept_bytes, opening_.get_token());
    for (bool more = true; more;) {
      more = take_queued(writing_);
      file_.write(writing_, stop);
      meter_->add(writing_.size());
      writing_.clear();
      while (unframed_.size() >= frame_bytes) write_frame(frame_bytes, stop);
    }
    if (compress_ != nullptr) write_frame(unframed_.size(), stop);
    sync_();
    file_.close();
  }

  void write_frame(std::size_t text_bytes, const std::stop_token& stop) {
    const buffer<char> packed = compress_(std::span(unframed_).first(text_bytes));
    file_.write(packed, stop);
    const std::lock_guard lock(mutex_);
    length_ += packed.size();
    std::copy(unframed_.begin() + text_bytes, unframed_.end(), unframed_.begin());
    unframed_.resize(unframed_.size() - text_bytes);
  }

  /// Waits for bytes, and tells whether more may follow them. Those that are to be compressed go to
  /// `unframed_`.
  bool take_queued(buffer<char>& text) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, gathering_time,
                      [this] { return closing_ || queued_.size() >= worthwhile_bytes; });
    asleep_ = queued_.empty();
    changed_.wait(lock, [this] { return closing_ || !queued_.empty(); });
    if (compress_ == nullptr) {
      std::swap(queued_, text);
    } else {
      unframed_.append(queued_);
      queued_.clear();
    }
    if (closing_) return false;
    const bool was_full = change_state(output_state::busy, output_state::ready);
    lock.unlock();
    if (was_full) wake_();
    return true;
  }

  output_file file_;
  compressor compress_;
  location where_;
  std::function<void()> wake_;
  std::function<void()> sync_;
  bool appends_;
  bool is_terminal_;
  bool can_go_back_;
  std::shared_ptr<delivery_meter> meter_ = std::make_shared<delivery_meter>();
  /// Ends the wait for the first reader of a named pipe.
  std::stop_source opening_;

  std::atomic<output_state> state_ = output_state::ready;
  /// Set before the state becomes `failed`.
  std::string cause_;

  std::mutex mutex_;
  std::condition_variable changed_;
  buffer<char> queued_;
  /// Of plain text, all that has been queued; of compressed text, the whole frames in the file.
  std::uint64_t length_ = 0;
  std::uint64_t ever_queued_ = 0;
  /// Only the thread changes it, and so may read it without the lock.
  buffer<char> unframed_;
  /// The plain text that the thread has taken.
  buffer<char> writing_;
  bool closing_ = false;
  /// The thread has found nothing to write, and waits to be told of the next byte.
  bool asleep_ = false;

  /// Last, so that it ends before the rest is destroyed.
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<byte_output> make_writer_thread(output_file file, compressor compress,
                                                const location& where,
                                                const stage_context& context) {
  return std::make_unique<writer_thread>(std::move(file), compress, where, context);
}

}  // namespace cep

#include "actors/connectors/file/logged_pipe.hpp"

#include <chrono>
#include <functional>
#include <utility>

#include "actors/connectors/event_queue.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/state/batch_encoding.hpp"

namespace cep {
namespace {

/// How soon a stop is noticed.
constexpr duration pipe_step = std::chrono::milliseconds(20);

feed_event chunk_event(const batch& chunk) {
  return pack_event(feed_event_kind::chunk,
                    {chunk.column_at(chunk_layout).text(0), chunk.column_at(chunk_control).text(0),
                     chunk.column_at(chunk_text).text(0)});
}

class pipe_reader final : public feed_reader {
 public:
  pipe_reader(std::shared_ptr<open_input> input, feed_event inferred, event_queue& queue)
      : input_(std::move(input)), inferred_(std::move(inferred)), queue_(queue) {}

  void run(const std::stop_token& stop) override {
    queue_.add(inferred_);
    duration silence{0};
    for (bool is_last = false; !is_last && !input_->has_ended();) {
      // What has been taken from the pipe is to be had nowhere else, so it is passed on at a stop.
      is_last = stop.stop_requested();
      input_->file.set_paused(is_last);
      if (input_->has_started && silence >= record_silence) input_->reader.note_silence();
      if (pass_chunk()) {
        is_last = false;
      } else if (!is_last) {
        silence =
            input_file::wait_for(&input_->file, pipe_step) ? duration(0) : silence + pipe_step;
      }
    }
    if (!input_->reader.failure().empty()) throw run_error(input_->reader.failure());
  }

 private:
  bool pass_chunk() {
    if (!input_->start(std::bind_front(&event_queue::warn, &queue_))) return false;
    const std::optional<batch> chunk = input_->reader.next();
    if (chunk) queue_.add(chunk_event(*chunk), true);
    return chunk.has_value();
  }

  std::shared_ptr<open_input> input_;
  feed_event inferred_;
  event_queue& queue_;
};

}  // namespace

feed_plan plan_logged_pipe(const std::shared_ptr<open_input>& input, const feed_event& inferred) {
  return {.name = in_quotes(input->name), .open = [input, inferred](feed_queue& queue) {
            return std::make_unique<pipe_reader>(input, inferred,
                                                 dynamic_cast<event_queue&>(queue));
          }};
}

std::optional<std::vector<feed_event>> adopt_unlogged_pipe(decoder& entry) {
  // A feed stage begins with no offsets and a time, and a read stage with an offset and its digest.
  decoder ahead = entry;
  const auto first = ahead.read<std::uint64_t>();
  const auto second = ahead.read<std::uint64_t>();
  if (first == 0 && second != 0) return std::nullopt;
  entry = ahead;
  entry.read<file_stamp>();
  std::vector<feed_event> chunks;
  for (const batch& each : read_list(entry, read_batch)) chunks.push_back(chunk_event(each));
  if (!entry.at_end()) entry.read<timestamp>();
  return chunks;
}

}  // namespace cep

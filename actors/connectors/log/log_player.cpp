#include "actors/connectors/log/log_player.hpp"

#include <memory>
#include <system_error>
#include <utility>
#include <vector>

#include "actors/connectors/event_queue.hpp"
#include "actors/connectors/file/output_file.hpp"
#include "actors/connectors/log/log_folder.hpp"

namespace cep {
namespace {

class log_player final : public feed_reader {
 public:
  log_player(std::shared_ptr<log_folder> log, log_entrance from, bool has_partitions,
             event_queue& queue)
      : log_(std::move(log)),
        from_(std::move(from)),
        has_partitions_(has_partitions),
        queue_(queue) {
    queue_.keep_recorded_times();
  }

  void run(const std::stop_token& stop) override {
    for (feed_event& each : from_.events) queue_.add(std::move(each));
    std::uint64_t skipped = from_.skipped_events;
    for (std::uint64_t at = from_.position; at < log_->end() && !stop.stop_requested();) {
      for (feed_event& each : log_->read(at)) {
        if (skipped > 0) {
          --skipped;
        } else {
          play(std::move(each));
        }
      }
    }
  }

 private:
  void play(feed_event event) {
    // The turn of the first message may lie before the entrance.
    if (is_data(event) && std::exchange(has_partitions_, false)) {
      queue_.turn_to(event.split);
    }
    queue_.add(std::move(event), true);
  }

  std::shared_ptr<log_folder> log_;
  log_entrance from_;
  bool has_partitions_;
  event_queue& queue_;
};

}  // namespace

recorded_feed plan_recorded_feed(const std::filesystem::path& folder, feed_plan live,
                                 std::uint64_t settings, const location& where) {
  if (std::error_code unknown; !std::filesystem::is_directory(folder, unknown)) {
    throw user_error("there is no feed log " + output_name(folder), where,
                     "name a run's checkpoint folder, or replace this source with --from");
  }
  const auto log = std::make_shared<log_folder>(folder);
  const log_entrance from = log->first_entrance();
  const std::optional<feed_event> found =
      from.events.empty() ? log->remembered() : from.events.front();
  const bool is_alike = found && found->split == settings;
  if (!from.events.empty() && !is_alike) {
    throw user_error("the feed log " + output_name(folder) +
                         " has lost its start, and so can be read only as it was recorded",
                     where, "give the source the format, columns and time that it had");
  }
  const auto open = [log, from, has_partitions = live.has_partitions](feed_queue& queue) {
    return std::make_unique<log_player>(log, from, has_partitions,
                                        dynamic_cast<event_queue&>(queue));
  };
  return {{.name = std::move(live.name),
           .open = open,
           .is_replayable = true,
           .has_partitions = live.has_partitions,
           .metadata = std::move(live.metadata)},
          is_alike ? std::optional(found->text) : std::nullopt};
}

}  // namespace cep

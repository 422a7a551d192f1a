// A state log holds what stage::save gave at its barrier, whatever the stage has done since and
// whatever became of earlier checkpoints.
#include <algorithm>
#include <deque>
#include <random>
#include <vector>

#include <gtest/gtest.h>

#include "libcep/flow/saving/compared_entries.hpp"
#include "libcep/operators/throttle.hpp"
#include "tests/operators/operator_runs.hpp"

namespace cep::test {
namespace {

using namespace std::chrono_literals;

std::vector<std::string> keyed_bytes(const std::vector<state_entry>& entries) {
  std::vector<std::string> bytes;
  for (const state_entry& each : entries) {
    if (each.key) bytes.push_back(each.bytes);
  }
  std::ranges::sort(bytes);
  return bytes;
}

std::vector<state_entry> entries_of(const stage& saved) {
  state_writer out;
  saved.save(out);
  return out.finish();
}

/// What a checkpoint folder would hold of one log.
class stored_log {
 public:
  /// Gives how many bytes were added.
  std::size_t commit(const state_log& begun, change_tracker& tracker) {
    EXPECT_TRUE(begun.is_new || begun.id == id_);
    if (begun.is_new) blocks_ = {std::string()};
    id_ = begun.id;
    std::size_t bytes = 0;
    for (std::string block; !(block = tracker.next_block()).empty(); bytes += block.size()) {
      blocks_.push_front(compress_block(block));
    }
    return bytes;
  }

  /// As three instances load it.
  std::vector<std::string> entries() const {
    const state_log log{{}, [this](std::size_t index) { return blocks_.at(index); }};
    std::vector<std::string> all;
    for (std::uint32_t instance = 0; instance < 3; ++instance) {
      load_log(log, instance, 3, [&](std::string_view entry) { all.emplace_back(entry); });
    }
    std::ranges::sort(all);
    return all;
  }

  std::size_t blocks() const { return blocks_.size() - 1; }

 private:
  log_id id_;
  std::deque<std::string> blocks_;
};

/// Gives how many checkpoints added to a log that they did not begin.
int expect_logs_like_saves(const stage_plan& plan, std::uint64_t seed) {
  SCOPED_TRACE(plan.description);
  std::mt19937_64 random(seed);
  stage_driver driven(plan, sample::columns());
  const table rows = sample::rows(seed, 400);
  auto next = rows.begin();
  const auto feed_some = [&] {
    const auto count = std::min(static_cast<std::ptrdiff_t>(random() % 4), rows.end() - next);
    if (count > 0) driven.feed({next, next + count});
    next += count;
  };
  compared_entries compared(false);
  stored_log stored;
  int continued = 0;
  for (std::uint64_t barrier = 0; next != rows.end(); ++barrier) {
    if (plan.inherit && random() % 16 == 0) driven.inherit(plan);
    feed_some();
    const std::vector<state_entry> saved = entries_of(driven.driven());
    auto* const incremental = dynamic_cast<incremental_saving*>(&driven.driven());
    if (incremental == nullptr) compared.replace(saved);
    change_tracker& tracker = incremental != nullptr ? *incremental->trackers().at(0) : compared;
    const state_log begun = tracker.begin({barrier_id{barrier}});
    feed_some();
    if (random() % 8 == 0) continue;  // The checkpoint is given up.
    stored.commit(begun, tracker);
    if (random() % 8 != 0) tracker.note_commit();
    continued += begun.has_grown && !begun.is_new ? 1 : 0;
    if (stored.entries() == keyed_bytes(saved)) continue;
    ADD_FAILURE() << "at barrier " << barrier;
    break;
  }
  return continued;
}

TEST(state_log, holds_each_keyed_stage_as_it_was_at_the_barrier) {
  const schema columns = sample::columns();
  const std::vector<aggregate_call> calls = test::bind(sample::calls(), columns);
  const indexes keys{sample::name, sample::whole};
  std::vector<stage_plan> plans{
      plan_group_by({columns, keys, calls}), plan_distinct(columns, keys),
      plan_group_by({columns, {sample::ts}, calls, closing_key{sample::ts, 60s}}),
      plan_window_columns({columns, session_window{60s}, keys}, {}),
      plan_throttle(columns, {keys, 60s})};
  for (const window_shape& shape : std::vector<window_shape>{
           hop_window{90s, 90s}, hop_window{30s, 70s, 1s}, hop_window{70s, 50s},
           cumulate_window{30s, 90s}, session_window{60s}, row_window{2, 2}, row_window{2, 3}}) {
    plans.push_back(plan_window_aggregate({columns, shape, keys}, calls, {}));
  }
  std::uint64_t seed = 0;
  int continued = 0;
  for (const stage_plan& plan : plans) continued += expect_logs_like_saves(plan, ++seed);
  EXPECT_GT(continued, 100);
}

TEST(state_log, grows_by_what_has_changed_and_is_begun_anew_before_it_has_doubled) {
  constexpr std::uint32_t keys = 2000;
  constexpr std::size_t entry_bytes = 1000 + sizeof(entry_head);
  std::vector<state_entry> entries;
  for (std::uint32_t key = 0; key < keys; ++key) {
    entries.push_back({partition_key{key}, std::string(1000, 'a')});
  }
  compared_entries compared(false);
  stored_log stored;
  std::uint64_t barrier = 0;
  const auto checkpoint = [&] {
    compared.replace(entries);
    const std::size_t bytes = stored.commit(compared.begin({barrier_id{barrier++}}), compared);
    compared.note_commit();
    return bytes / entry_bytes;
  };
  EXPECT_EQ(checkpoint(), keys);
  EXPECT_EQ(checkpoint(), 0U);
  for (std::size_t round = 1; round <= 20; ++round) {
    for (std::size_t key = round % 10; key < keys; key += 10) ++entries[key].bytes[0];
    EXPECT_EQ(checkpoint(), round % 10 == 0 ? keys : keys / 10) << round;
  }
  entries.resize(keys - 10);
  checkpoint();
  EXPECT_TRUE(stored.entries() == keyed_bytes(entries));
  entries.clear();
  checkpoint();
  EXPECT_EQ(stored.blocks(), 0U);
}

}  // namespace
}  // namespace cep::test

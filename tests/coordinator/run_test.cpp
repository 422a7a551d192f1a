#include "actors/coordinator/run.hpp"

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <stdexcept>
#include <thread>

#include <gtest/gtest.h>
#include <pthread.h>
#include <sched.h>

#include "libcep/data/batch_builder.hpp"
#include "libcep/diagnostics/error.hpp"

namespace cep {
namespace {

using namespace std::chrono_literals;

const schema numbers = {{"n"}};
constexpr std::int64_t endless = INT64_MAX;

/// Emits 0, 1, 2 ... one a batch.
class counter final : public stage {
 public:
  counter(std::int64_t count, std::atomic<std::int64_t>& next) : count_(count), next_(next) {}

  void on_batch(std::size_t /*input*/, const batch& /*rows*/, emitter& /*out*/) override {}
  void on_stop() override { count_ = next_; }
  pending_work pending() const override {
    return next_ < count_ ? pending_work::ready : pending_work::none;
  }
  void resume(emitter& out) override {
    batch_builder rows(numbers);
    rows.add_row({from_nanos(next_)}, next_.load());
    out.emit(0, rows.finish());
    ++next_;
  }
  stage_report report() const override { return {.rows_read = static_cast<std::uint64_t>(next_)}; }

 private:
  std::int64_t count_;
  std::atomic<std::int64_t>& next_;
};

using row_handler = std::function<void(const stage_context&, std::int64_t)>;

/// Shows each row to a handler, and passes it on. It takes no input while `gate` is shut.
class watcher final : public stage {
 public:
  watcher(stage_context context, row_handler handler, const std::atomic<bool>& gate)
      : context_(std::move(context)), handler_(std::move(handler)), gate_(gate) {}

  void on_batch(std::size_t /*input*/, const batch& rows, emitter& out) override {
    for (const row_index row : rows.rows()) handler_(context_, rows.column_at(0).integers()[row]);
    out.emit(0, rows);
  }
  pending_work pending() const override {
    return gate_ ? pending_work::none : pending_work::blocked;
  }

 private:
  stage_context context_;
  row_handler handler_;
  const std::atomic<bool>& gate_;
};

/// Actors: 0 is "source", 1 to 3 are "middle.N", and 4 is "last".
class running : public testing::Test {
 protected:
  wiring chain(std::int64_t rows, const row_handler& in_middle, const row_handler& in_last) {
    const std::vector<output_plan> outputs = {{"rows", numbers, tie_source::inherited}};
    const auto make_source = [this, rows](const stage_context&) {
      return std::make_unique<counter>(rows, emitted);
    };
    const auto make_middle = [this, in_middle](const stage_context& context) {
      return std::make_unique<watcher>(context, in_middle, always_open);
    };
    const auto make_last = [this, in_last](const stage_context& context) {
      if (!in_last) throw user_error("cannot start");
      wake_last = context.wake;
      return std::make_unique<watcher>(context, in_last, gate);
    };
    graph stages;
    const auto source =
        stages.add({"source",
                    {},
                    {.outputs = {{"rows", numbers}}, .make = make_source, .take_over = carry_on}});
    const auto middle =
        stages.add({"middle", {{source}}, {outputs, make_middle, distribution::keyed, {{0}}}, 3});
    stages.name_stream("middle", {{middle}});
    stages.add(
        {"last", {{middle}}, {.outputs = outputs, .make = make_last, .take_over = carry_on}});
    return wiring(stages);
  }

  /// Runs `rows` through "shared.0" and "shared.1", of which the second has a thread that is never
  /// idle, and says how many that one took. With `all_busy`, no thread is ever idle.
  std::int64_t share_of_busy_thread(std::int64_t rows, bool all_busy) {
    std::array<std::atomic<std::int64_t>, 2> made{};
    std::atomic<std::int64_t> share = 0;
    const std::vector<output_plan> outputs = {{"rows", numbers, tie_source::inherited}};
    const auto count = [](std::int64_t limit, std::atomic<std::int64_t>& next) {
      return stage_plan{{{"rows", numbers}}, [limit, &next](const stage_context&) {
                          return std::make_unique<counter>(limit, next);
                        }};
    };
    const auto watch = [&](const row_handler& handler, distribution spread) {
      return stage_plan{outputs,
                        [this, handler](const stage_context& context) {
                          return std::make_unique<watcher>(context, handler, always_open);
                        },
                        spread};
    };
    const row_handler note = [&](const stage_context& at, std::int64_t) { share += at.instance; };
    graph stages;
    const auto source = stages.add({"source", {}, count(rows, emitted)});
    const auto shared = stages.add({"shared", {{source}}, watch(note, distribution::any), 2});
    stages.add({"last", {{shared}}, watch(expect_in_order(), distribution::single)});
    stages.add({"noise", {}, count(endless, made[0])});
    stages.add({"din", {}, count(all_busy ? endless : 0, made[1])});
    run live(wiring(stages),
             {{.name = "first", .actors = {actor_id{0}, actor_id{1}, actor_id{3}, actor_id{5}}},
              {.name = "second", .actors = {actor_id{2}, actor_id{4}}}},
             {});
    while (received < rows) std::this_thread::sleep_for(1ms);
    live.stop();
    EXPECT_TRUE(live.wait().succeeded());
    return share;
  }

  static placement three_threads(wait_mode wait = wait_mode::sleep) {
    return {{"ingest", {}, wait, {actor_id{0}, actor_id{1}}},
            {"players", {}, wait_mode::sleep, {actor_id{2}, actor_id{3}}},
            {"output", {}, wait_mode::sleep, {actor_id{4}}}};
  }

  static void ignore(const stage_context& /*context*/, std::int64_t /*number*/) {}

  row_handler expect_in_order() {
    return [this](const stage_context&, std::int64_t number) { EXPECT_EQ(number, received++); };
  }

  std::atomic<std::int64_t> emitted = 0;
  std::atomic<std::int64_t> received = 0;
  std::atomic<bool> always_open = true;
  std::atomic<bool> gate = true;
  std::function<void()> wake_last;
};

TEST_F(running, handlers_run_on_the_named_thread_and_its_core) {
  std::uint32_t core = 0;
  while (!core_is_available(core)) ++core;
  std::mutex mutex;
  std::map<std::string, std::set<std::string>> threads;
  const row_handler note_thread = [&](const stage_context& context, std::int64_t) {
    std::array<char, 16> name{};
    pthread_getname_np(pthread_self(), name.data(), name.size());
    if (context.name == "last") {
      EXPECT_EQ(sched_getcpu(), static_cast<int>(core));
    }
    const std::lock_guard lock(mutex);
    threads[context.name].insert(name.data());
  };
  placement places = three_threads(wait_mode::spin);
  places[2].core = core;
  EXPECT_TRUE(run(chain(300, note_thread, note_thread), places, {}).wait().succeeded());
  const decltype(threads) expected = {{"middle.0", {"ingest"}},
                                      {"middle.1", {"players"}},
                                      {"middle.2", {"players"}},
                                      {"last", {"output"}}};
  EXPECT_EQ(threads, expected);
}

TEST_F(running, shared_work_goes_to_the_thread_that_has_time) {
  EXPECT_LT(share_of_busy_thread(2'000, false), 500);
}

TEST_F(running, shared_work_is_done_even_if_no_thread_has_time) {
  EXPECT_GT(share_of_busy_thread(24, true), 0);
}

TEST_F(running, a_core_that_the_machine_lacks_is_a_warning) {
  placement places = three_threads();
  places[1].core = 100'000;
  std::vector<std::string> warnings;
  const auto result =
      run(chain(500, ignore, expect_in_order()), places, {}, [&](const std::string& line) {
        warnings.push_back(line);
      }).wait();
  EXPECT_TRUE(result.succeeded());
  EXPECT_EQ(received, 500);
  EXPECT_EQ(result.reports[0].report.rows_read, 500U);
  EXPECT_EQ(warnings,
            std::vector<std::string>{
                "thread 'players' is not pinned: core 100000 is not available on this machine"});
}

TEST_F(running, a_stage_that_throws_ends_an_endless_run_with_its_name) {
  const row_handler fussy = [](const stage_context&, std::int64_t number) {
    if (number == 7) throw std::runtime_error("seven");
  };
  const auto result = run(chain(endless, fussy, expect_in_order()), three_threads(), {}).wait();
  EXPECT_EQ(result.failures, std::vector<std::string>{"middle.1: seven"});
  EXPECT_LE(received, 7);
}

TEST_F(running, a_stage_that_cannot_be_made_stops_the_start) {
  EXPECT_THROW(run(chain(endless, ignore, {}), three_threads(), {}), user_error);
  EXPECT_EQ(emitted, 0);
}

TEST_F(running, stopping_delivers_every_row_that_was_read) {
  run live(chain(endless, ignore, expect_in_order()), three_threads(), {});
  while (received < 200) std::this_thread::sleep_for(1ms);
  live.stop();
  EXPECT_TRUE(live.wait().succeeded());
  EXPECT_EQ(received, emitted);
}

TEST_F(running, a_blocked_reader_holds_the_source_back_and_loses_nothing) {
  gate = false;
  run live(chain(2000, ignore, expect_in_order()), three_threads(), {.credits = 2});
  EXPECT_FALSE(live.wait_for(100ms));
  // Each of the three instances has two batches on the way in, two on the way out, and one in hand.
  EXPECT_LE(emitted, 3 * 5 + 1);
  gate = true;
  wake_last();
  EXPECT_TRUE(live.wait().succeeded());
  EXPECT_EQ(received, 2000);
}

TEST_F(running, moving_actors_while_rows_flow_loses_and_repeats_none) {
  const placement together = {{"all",
                               {},
                               wait_mode::sleep,
                               {actor_id{0}, actor_id{1}, actor_id{2}, actor_id{3}, actor_id{4}}}};
  run live(chain(endless, ignore, expect_in_order()), three_threads(), {});
  for (int i = 0; i < 40; ++i) {
    const auto report = live.reload(chain(endless, ignore, expect_in_order()),
                                    i % 2 == 0 ? together : three_threads(), {});
    ASSERT_EQ(report.changes.size(), 3U);
    EXPECT_EQ(report.changes[1].kind, change_kind::moved);
    EXPECT_GE(static_cast<std::uint64_t>(received), report.switched_at.at(0).rows);
  }
  EXPECT_EQ(live.status().reloads, 40U);
  live.stop();
  EXPECT_TRUE(live.wait().succeeded());
  EXPECT_EQ(received, emitted);
}

TEST_F(running, a_reload_does_not_wait_for_a_blocked_reader_whether_or_not_the_source_has_ended) {
  for (const std::int64_t rows : {3, 500}) {
    gate = false;
    emitted = received = 0;
    run live(chain(rows, ignore, expect_in_order()), three_threads(), {});
    EXPECT_FALSE(live.wait_for(30ms));
    EXPECT_EQ(describe(live.reload(chain(rows, ignore, expect_in_order()), three_threads(), {}))[0],
              "kept: source, middle, last");
    gate = true;
    wake_last();
    EXPECT_TRUE(live.wait().succeeded());
    EXPECT_EQ(received, rows);
  }
}

/// Numbers its rows, and counts how often it is made and saved.
class tally final : public stage {
 public:
  struct calls {
    std::atomic<int> made = 0;
    std::atomic<int> saved = 0;
  };

  explicit tally(calls& counts) : counts_(counts) { ++counts.made; }

  void on_batch(std::size_t /*input*/, const batch& rows, emitter& /*out*/) override {
    rows_ += rows.size();
  }
  void save(state_writer& out) const override {
    ++counts_.saved;
    out.keyed(partition_key{}).write(rows_);
  }
  void load(decoder& entry) override { rows_ += entry.read<std::uint64_t>(); }
  stage_report report() const override { return {.rows_read = rows_}; }

 private:
  calls& counts_;
  std::uint64_t rows_ = 0;
};

TEST_F(running, a_kept_stage_is_saved_only_if_its_options_change_and_a_removed_one_never) {
  tally::calls kept;
  tally::calls removed;
  const auto build = [&](bool with_removed) {
    const auto plan_of = [](tally::calls& counts) {
      return stage_plan{
          .outputs = {{"rows", numbers, tie_source::own}},
          .make = [&counts](const stage_context&) { return std::make_unique<tally>(counts); },
          .spread = distribution::keyed,
          .keys = {{0}},
          .definition = "tally",
          .identity = {.role = stage_role::stateful, .logic = 1, .state = 1}};
    };
    graph stages;
    const auto source = stages.add(
        {"source",
         {},
         {.outputs = {{"rows", numbers}},
          .make = [this](const auto&) { return std::make_unique<counter>(endless, emitted); },
          .take_over = carry_on}});
    stages.add({"kept", {{source}}, plan_of(kept), 2});
    if (with_removed) stages.add({"removed", {{source}}, plan_of(removed)});
    return wiring(stages);
  };
  const placement three = {{.name = "all", .actors = {actor_id{0}, actor_id{1}, actor_id{2}}}};
  placement four = three;
  four[0].actors.push_back(actor_id{3});
  run live(build(true), four, {});
  while (emitted < 100) std::this_thread::sleep_for(1ms);
  live.reload(build(false), three, {});
  EXPECT_EQ(kept.made, 2);
  EXPECT_EQ(kept.saved + removed.saved, 0);
  live.reload(build(false), three, {.strict = true});
  EXPECT_EQ(kept.made, 4);
  EXPECT_EQ(kept.saved, 2);
  live.stop();
  const run_result result = live.wait();
  EXPECT_EQ(result.reports.at(1).report.rows_read, static_cast<std::uint64_t>(emitted));
}

TEST_F(running, status_and_taps_show_what_each_actor_does) {
  gate = false;
  run live(chain(1000, ignore, ignore), three_threads(), {});
  while (live.status().states[0].doing != activity::awaiting_output)
    std::this_thread::sleep_for(1ms);
  const actor_status last = live.status().states[4];
  EXPECT_EQ(last.thread, "output");
  EXPECT_EQ(last.doing, activity::awaiting_outside);
  EXPECT_EQ(last.rows_in, 0U);

  std::set<std::int64_t> seen;
  const tap_handle tap = live.tap("middle", [&](const schema&, const batch& rows) {
    for (const row_index row : rows.rows()) seen.insert(rows.column_at(0).integers()[row]);
  });
  EXPECT_THROW(static_cast<void>(live.tap("muddle", {})), user_error);
  gate = true;
  wake_last();
  live.wait();
  EXPECT_TRUE(seen.contains(500) && seen.contains(999));
  EXPECT_EQ(live.status().states[4].rows_in, 1000U);
}

}  // namespace
}  // namespace cep

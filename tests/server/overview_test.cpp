// What is concluded from two samples of a run's status.
#include "actors/server/overview.hpp"

#include <gtest/gtest.h>

namespace cep {
namespace {

using namespace std::chrono_literals;

/// Sources a and b feed join, which feeds out. In the second between the samples both sources
/// read rows; a reached 10 s and b 70 s.
class overview_of_a_join : public testing::Test {
 protected:
  overview_of_a_join() {
    graph stages;
    const stage_plan one_output{.outputs = {{"rows", {}}}};
    const stream_id first{stages.add({"a", {}, one_output})};
    const stream_id second{stages.add({"b", {}, one_output})};
    const stream_id joined{stages.add({"join", {first, second}, one_output})};
    stages.add({"out", {joined}, {}});
    earlier.actors = std::make_shared<const wiring>(std::move(stages));
    for (const wired_actor& each : earlier.actors->actors()) {
      earlier.states.push_back(
          {.name = each.name, .thread = "main", .doing = activity::awaiting_input});
    }
    later = earlier;
    for (actor_status& each : later.states) {
      each.age = 1s;
      each.busy = 10ms;
    }
    later.states[a].report.rows_read = later.states[b].report.rows_read = 5;
    later.states[a].output_time = timestamp(10s);
    later.states[b].output_time = timestamp(70s);
    later.states[join].slowest_input = "a";
    later.states[out].slowest_input = "join";
  }

  enum : std::uint8_t { a, b, join, out };
  run_status earlier;
  run_status later;
};

TEST_F(overview_of_a_join, names_the_input_that_is_behind) {
  const overview seen = survey(earlier, later);
  ASSERT_EQ(seen.time_holders.size(), 1U);
  EXPECT_EQ(describe(seen.time_holders[0]),
            "Input 'a' holds time back for 'out': it is behind, at 1970-01-01T00:00:10Z, while 'b' "
            "is at 1970-01-01T00:01:10Z.");
  EXPECT_EQ(seen.slowest.explanation, "No actor is a bottleneck: the busiest thread is 4% busy.");
}

TEST_F(overview_of_a_join, says_why_an_input_reads_nothing) {
  later.states[a].report.rows_read = 0;
  for (const auto& [doing, why] : {std::pair{activity::awaiting_outside, input_state::silent},
                                   std::pair{activity::paused, input_state::paused},
                                   std::pair{activity::awaiting_output, input_state::blocked}}) {
    later.states[a].doing = doing;
    EXPECT_EQ(survey(earlier, later).time_holders.at(0).state, why);
  }
}

TEST_F(overview_of_a_join, blames_the_busiest_actor_of_a_full_thread) {
  later.states[join].busy = 500ms;
  later.states[b].busy = 400ms;
  later.states[a].busy = 700ms;
  later.states[a].thread = "other";
  EXPECT_EQ(survey(earlier, later).slowest.explanation,
            "The bottleneck is 'join': it takes 50% of thread 'main', which is 91% busy.");
}

TEST_F(overview_of_a_join, blames_a_sink_that_waits_for_its_destination) {
  earlier.states[out].doing = later.states[out].doing = activity::awaiting_outside;
  EXPECT_EQ(survey(earlier, later).slowest.actor, "out");
}

TEST_F(overview_of_a_join, names_a_thread_that_does_not_answer) {
  later.states[join].doing = activity::working;
  later.states[join].busy = earlier.states[join].busy;
  EXPECT_EQ(survey(earlier, later).slowest.explanation,
            "The bottleneck is on thread 'main', which is too busy to answer.");
}

}  // namespace
}  // namespace cep

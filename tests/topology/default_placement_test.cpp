#include "libcep/placement/default_placement.hpp"

#include <algorithm>
#include <random>
#include <set>
#include <string>
#include <vector>

#include <gtest/gtest.h>

namespace cep {
namespace {

struct link {
  std::string name;
  double cost = 1;
  distribution spread = distribution::single;
  std::uint32_t instances = 1;
};

/// Each stage reads the one before it.
wiring chain(const std::vector<link>& links) {
  graph stages;
  std::vector<stream_id> inputs;
  for (const link& each : links) {
    const stage_plan plan{.outputs = {{"rows", {{"key"}}, tie_source::own}},
                          .spread = each.spread,
                          .keys = {{0}},
                          .cost = each.cost};
    inputs = {{stages.add({each.name, inputs, plan, each.instances})}};
  }
  return wiring(stages);
}

wiring soccer_like(std::uint32_t parsers) {
  return chain({{"reader", 2},
                {"reader.parse", 60, distribution::any, parsers},
                {"reader.order", 1},
                {"enricher", 3},
                {"tracker", 4, distribution::keyed, 16},
                {"totals", 0.5},
                {"results", 0.5}});
}

/// The threads that hold an actor whose name starts like this.
std::set<std::string> threads_of(const wiring& actors, const placement& threads,
                                 const std::string& prefix) {
  std::set<std::string> names;
  for (const thread_plan& thread : threads) {
    for (const actor_id id : thread.actors) {
      if (actors.at(id).name.starts_with(prefix)) names.insert(thread.name);
    }
  }
  return names;
}

double busiest_load(const wiring& actors, const placement& threads) {
  double busiest = 0;
  for (const thread_plan& thread : threads) {
    double load = 0;
    for (const actor_id id : thread.actors) {
      load += actors.stage_of(id).plan.cost / actors.stage_of(id).instances;
    }
    busiest = std::max(busiest, load);
  }
  return busiest;
}

void expect_each_actor_once(const wiring& actors, const placement& threads) {
  std::vector<int> counts(actors.actors().size());
  for (const thread_plan& thread : threads) {
    EXPECT_FALSE(thread.actors.empty());
    for (const actor_id id : thread.actors) ++counts.at(index_of(id));
  }
  EXPECT_EQ(counts, std::vector<int>(counts.size(), 1));
}

TEST(default_placement, gives_each_parser_a_thread_and_keeps_small_instances_together) {
  for (const std::uint32_t cores : {1U, 2U, 4U, 16U}) {
    SCOPED_TRACE(cores);
    const wiring actors = soccer_like(cores);
    const placement threads = default_placement(actors, cores);
    expect_each_actor_once(actors, threads);
    EXPECT_EQ(threads.size(), cores);
    EXPECT_EQ(threads_of(actors, threads, "reader.parse").size(), cores);
    EXPECT_LE(threads_of(actors, threads, "tracker").size(), cores == 16 ? 2U : 1U);
  }
}

TEST(default_placement, leaves_the_core_that_reads_to_the_parser_if_the_rest_fits_another) {
  const wiring actors = soccer_like(2);
  const placement threads = default_placement(actors, 2);
  ASSERT_EQ(threads.size(), 2U);
  EXPECT_EQ(threads[0].actors.size(), 2U);
  EXPECT_EQ(actors.at(threads[0].actors[0]).name, "reader");
  EXPECT_EQ(threads_of(actors, threads, "reader.parse").size(), 2U);
}

TEST(default_placement, does_not_split_light_readers_of_one_stream_to_fill_a_thread) {
  const wiring actors = chain({{"a", 16}, {"b", 20, distribution::keyed, 10}, {"c", 4}});
  const placement threads = default_placement(actors, 2);
  EXPECT_EQ(threads_of(actors, threads, "b").size(), 1U);
  EXPECT_EQ(busiest_load(actors, threads), 24);
}

TEST(default_placement, makes_no_thread_for_work_that_costs_less_than_waking_it) {
  const wiring actors = chain({{"a", 1}, {"b", 2, distribution::keyed, 16}, {"c", 1}, {"d", 1}});
  EXPECT_EQ(default_placement(actors, 16).size(), 1U);
}

TEST(default_placement, makes_no_more_threads_than_the_heaviest_actor_can_keep_busy) {
  const wiring actors = chain({{"a", 100}, {"b", 20}, {"c", 20}, {"d", 20}, {"e", 20}});
  const placement threads = default_placement(actors, 16);
  EXPECT_EQ(threads.size(), 2U);
  EXPECT_EQ(busiest_load(actors, threads), 100);
}

TEST(default_placement, balances_heavy_work) {
  const wiring keyed = chain({{"a", 0}, {"b", 1600, distribution::keyed, 16}});
  for (const std::uint32_t cores : {1U, 2U, 4U, 16U}) {
    EXPECT_EQ(busiest_load(keyed, default_placement(keyed, cores)), 1600 / cores);
  }
  const wiring uneven = chain({{"a", 28}, {"b", 28}, {"c", 44}});
  EXPECT_EQ(busiest_load(uneven, default_placement(uneven, 2)), 56);
}

TEST(default_placement, leaves_named_threads_alone_until_the_cores_are_used_up) {
  const wiring actors = soccer_like(2);
  const placement named{{.name = "ingest", .actors = {actor_id{0}, actor_id{1}}},
                        {.name = "second", .actors = {actor_id{4}}}};
  const placement roomy = default_placement(actors, 4, named);
  expect_each_actor_once(actors, roomy);
  EXPECT_EQ(threads_of(actors, roomy, "reader.order"), std::set<std::string>{"ingest"});
  EXPECT_EQ(roomy[0].actors.size(), 3U);
  EXPECT_EQ(roomy[1].actors.size(), 1U);
  for (const std::size_t cores : {1U, 2U}) {
    const placement tight = default_placement(actors, cores, named);
    expect_each_actor_once(actors, tight);
    EXPECT_EQ(tight.size(), 2U);
    EXPECT_EQ(threads_of(actors, tight, "reader.parse.1"), std::set<std::string>{"second"});
  }
}

TEST(default_placement, stays_near_an_even_load_on_random_chains) {
  std::mt19937 random(7);
  for (int round = 0; round < 200; ++round) {
    std::vector<link> links{{"source", 0}};
    double total = 0;
    double heaviest = 0;
    for (auto count = 1 + random() % 10; count > 0; --count) {
      link next{"stage" + std::to_string(count), static_cast<double>(random() % 200)};
      if (links.back().instances == 1)
        next.instances = static_cast<std::uint32_t>(1 + random() % 8);
      if (next.instances > 1) next.spread = distribution::keyed;
      total += next.cost;
      heaviest = std::max(heaviest, next.cost / next.instances);
      links.push_back(next);
    }
    const wiring actors = chain(links);
    for (const std::uint32_t cores : {1U, 2U, 4U, 16U}) {
      const placement threads = default_placement(actors, cores);
      expect_each_actor_once(actors, threads);
      EXPECT_LE(threads.size(), cores);
      // Any greedy packing fits in an even share plus one actor; the rest is the search's step and
      // the allowance for staying with a neighbour.
      EXPECT_LE(busiest_load(actors, threads), (total / cores + heaviest) * 1.05 + 8);
    }
  }
}

}  // namespace
}  // namespace cep

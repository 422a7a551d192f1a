// stage_plan::inherit does what a save and a load do.
#include <random>
#include <vector>

#include <gtest/gtest.h>

#include "tests/operators/operator_runs.hpp"

namespace cep::test {
namespace {

using namespace std::chrono_literals;

using planner = std::function<stage_plan(const std::vector<aggregate_call>&)>;

/// Two stages get the same rows, and both have their aggregates edited at random again and again.
void expect_inheriting_like_loading(const planner& plan_with, std::uint64_t seed) {
  const schema columns = sample::columns();
  const std::vector<aggregate_call> all = test::bind(sample::calls(), columns);
  std::mt19937_64 random(seed);
  const auto next_plan = [&] {
    std::vector<aggregate_call> calls;
    for (const aggregate_call& each : all) {
      if (random() % 8 != 0) calls.insert(random() % 2 == 0 ? calls.begin() : calls.end(), each);
    }
    return plan_with(calls);
  };

  const stage_plan first = next_plan();
  SCOPED_TRACE(first.definition);
  stage_driver loading(first, columns);
  stage_driver inheriting(first, columns);
  const table rows = sample::rows(seed, 120);
  for (auto row = rows.begin(); row != rows.end();) {
    const auto end =
        row + std::min(static_cast<std::ptrdiff_t>(1 + random() % 15), rows.end() - row);
    loading.feed({row, end});
    inheriting.feed({row, end});
    row = end;
    const stage_plan plan = next_plan();
    ASSERT_EQ(plan.identity.state, first.identity.state);
    loading.reload(plan);
    // What was inherited must be fit to be saved, too.
    random() % 4 == 0 ? inheriting.reload(plan) : inheriting.inherit(plan);
  }
  loading.finish();
  inheriting.finish();

  ASSERT_EQ(inheriting.emitted.size(), loading.emitted.size());
  EXPECT_FALSE(loading.emitted.empty());
  for (std::size_t i = 0; i < loading.emitted.size(); ++i) {
    const auto exact = [&](const stage_driver& driven) {
      return collected_row{0, driven.emitted[i].time, driven.emitted[i].values};
    };
    ASSERT_EQ(exact(inheriting), exact(loading)) << i;
  }
  EXPECT_EQ(inheriting.state_bytes(), loading.state_bytes());
}

TEST(inherit, gives_a_window_what_it_would_load) {
  const schema columns = sample::columns();
  std::uint64_t seed = 0;
  for (const window_shape& shape : std::vector<window_shape>{
           hop_window{9s, 9s}, hop_window{3s, 11s, 1s}, hop_window{7s, 3s},
           cumulate_window{3s, 12s}, session_window{3s}, row_window{3, 3}, row_window{2, 5}}) {
    for (const indexes& keys :
         {indexes{}, indexes{sample::key}, indexes{sample::name, sample::flag}}) {
      expect_inheriting_like_loading(
          [&](const auto& calls) {
            return plan_window_aggregate({columns, shape, keys}, calls, {});
          },
          ++seed);
    }
    if (std::holds_alternative<hop_window>(shape) || std::holds_alternative<cumulate_window>(shape))
      continue;
    expect_inheriting_like_loading(
        [&](const auto&) {
          return plan_window_columns({columns, shape, {sample::key}}, {});
        },
        ++seed);
  }
}

TEST(inherit, gives_groups_and_distinct_keys_what_they_would_load) {
  const schema columns = sample::columns();
  std::uint64_t seed = 100;
  for (const group_spec& spec :
       {group_spec{columns}, group_spec{columns, {sample::name, sample::whole}},
        group_spec{columns, {sample::ts}, {}, closing_key{sample::ts, 5s}}}) {
    expect_inheriting_like_loading(
        [&](const auto& calls) {
          return plan_group_by({columns, spec.keys, calls, spec.closing});
        },
        ++seed);
  }
  expect_inheriting_like_loading(
      [&](const auto&) {
        return plan_distinct(columns, {sample::name, sample::whole});
      },
      seed);
}

}  // namespace
}  // namespace cep::test

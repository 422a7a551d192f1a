// A rule that begins or ceases to need event time sees each row once, though rows wait for the
// watermark at the edit.
#include <algorithm>
#include <chrono>
#include <memory>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/rules/rule_folder.hpp"
#include "tests/support/checkpoints.hpp"

namespace cep::test {
namespace {

/// Each passes every row of {0}.
constexpr const char* as_arrived = "SELECT v FROM {0}";
constexpr const char* by_time =
    "SELECT v FROM THROTTLE({0} PARTITION BY v, t, INTERVAL '1' SECOND)";
constexpr const char* with_own_stages =
    "SELECT v FROM (SELECT v, lead(v) OVER (PARTITION BY v ORDER BY t) AS next FROM {0})";

struct moving_case {
  /// The versions of the rule, and the rules that stay as they are.
  lines versions;
  lines others;
  std::string input = "e";
  bool is_killed = false;
};

class moving_rule : public testing::Test {
 protected:
  /// Row i has the value i. With `rows_a_turn` 3, none is released between the edits.
  static std::string expect_each_row_once(const moving_case& given, std::size_t rows_a_turn) {
    const rule_folder folder;
    const auto put = [&](const std::string& name, const std::string& form) {
      folder.put(name, fmt::format(fmt::runtime(form), given.input));
    };
    folder.write("names.csv", "k,name\nx,one\n");
    folder.write(
        "run.toml",
        "sources.e = {type = 'file', path = '-', format = 'csv', header = false, time = 't:s', "
        "delay = '20s', columns = ['t BIGINT', 'k VARCHAR', 'v BIGINT']}\n"
        "sources.names = {type = 'file', path = 'names.csv', time = 'none'}\n"
        "queries.picked.sql = 'SELECT t, v FROM e WHERE v >= 0'\n"
        "queries.named.sql = 'SELECT t, v FROM e JOIN names USING (k)'\n"
        "queries.alerts.files = 'rules'\n"
        "sinks.out = {type = 'file', path = 'out.csv', input = 'alerts'}\n"
        "checkpoints = {dir = 'state', every = '100ms'}\n");
    for (std::size_t i = 0; i < given.others.size(); ++i) put(std::to_string(i), given.others[i]);
    put("moved", given.versions.front());

    lines expected{"rule,v"};
    std::size_t sent = 0;
    const auto more_rows = [&] {
      std::string text;
      for (const std::size_t end = sent + rows_a_turn; sent < end; ++sent) {
        text += fmt::format("{},x,{}\n", 100 + (sent ^ 1U), sent);
        expected.push_back(fmt::format("moved,{}", sent));
        for (std::size_t i = 0; i < given.others.size(); ++i)
          expected.push_back(fmt::format("{},{}", i, sent));
      }
      return text;
    };
    auto running = std::make_unique<process>(folder.setup("run"));
    for (std::size_t i = 1; i < given.versions.size(); ++i) {
      const std::string rows = more_rows();
      EXPECT_EQ(running->offer(rows, std::chrono::minutes(1)), rows.size());
      await_checkpoint(folder.file("state"), sent + (given.input == "named" ? 1 : 0));
      if (given.is_killed) running.reset();
      put("moved", given.versions[i]);
      if (running) {
        reload(*running);
      } else {
        running = std::make_unique<process>(folder.setup("run"));
      }
    }
    const process_result result = running->finish(more_rows());
    EXPECT_EQ(result.status, 0) << result.errors;
    lines found = folder.lines_of("out.csv");
    std::ranges::sort(found);
    std::ranges::sort(expected);
    EXPECT_EQ(found, expected) << result.errors;
    return result.errors;
  }
};

TEST_F(moving_rule, sees_each_row_once_beside_rules_of_both_kinds) {
  for (const std::size_t rows_a_turn : {3U, 30U}) {
    const std::string errors = expect_each_row_once(
        {{as_arrived, by_time, as_arrived, by_time, by_time, as_arrived}, {as_arrived, by_time}},
        rows_a_turn);
    EXPECT_THAT(errors, testing::Not(testing::HasSubstr("may miss")));
  }
}

TEST_F(moving_rule, sees_each_row_once_if_its_stage_comes_or_goes) {
  expect_each_row_once({{as_arrived, by_time, as_arrived}, {}}, 30);
  expect_each_row_once({{by_time, as_arrived, by_time}, {by_time}}, 3);
  expect_each_row_once({{as_arrived, by_time, with_own_stages}, {as_arrived}}, 3);
}

TEST_F(moving_rule, sees_each_row_once_across_kills) {
  expect_each_row_once(
      {{by_time, as_arrived, by_time, by_time, as_arrived}, {as_arrived, by_time}, "e", true}, 3);
}

TEST_F(moving_rule, sees_each_row_once_if_a_checkpoint_holds_much_of_its_new_stage) {
  const std::string large = "SELECT v FROM (SELECT DISTINCT v, repeat(k, 200000) AS w FROM {0})";
  expect_each_row_once({{by_time, as_arrived}, {large, by_time}, "e", true}, 12);
}

TEST_F(moving_rule, sees_each_row_of_a_query_once) {
  expect_each_row_once({{by_time, as_arrived, by_time}, {as_arrived, by_time}, "picked"}, 30);
  expect_each_row_once({{as_arrived, by_time}, {as_arrived}, "named"}, 30);
}

}  // namespace
}  // namespace cep::test

// State follows an operator's lineage and not its place, and the user is warned of what an edit
// does to results. Each edit is made both by a reload and by a resume.
#include <algorithm>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/reload/fed_run.hpp"

namespace cep::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

constexpr std::string_view early_orders = "1,buy,x,1\n2,buy,y,2\n3,sell,x,1000\n4,sell,y,2000\n";
constexpr std::string_view late_orders = "5,buy,x,4\n6,sell,y,4000\n";

std::string total_of(std::string_view side, std::string_view more = "") {
  return fmt::format(
      "SELECT '{0}' AS side, sum(v) AS total FROM TUMBLE(s, t, INTERVAL '1' HOUR) "
      "WHERE side = '{0}' {1} GROUP BY window_start",
      side, more);
}

std::string union_of(const std::string& first, const std::string& second) {
  return first + " UNION ALL " + second;
}

enum class edit_by : std::uint8_t { reload, resume };

class lineage : public testing::TestWithParam<edit_by> {
 protected:
  std::string topology_of(const std::string& sql) const {
    return fmt::format(
        "checkpoints = {{ dir = 'state', every = '1h' }}\n"
        "sinks.o = {{ type = 'file', input = 'q', path = 'o.csv' }}\n"
        "queries.q.sql = \"\"\"{} \"\"\"\n{}\n"
        "[sources.s]\ntype = 'file'\npath = 'feed.pipe'\nformat = 'csv'\nheader = false\n"
        "columns = ['t BIGINT', 'side VARCHAR', 'code VARCHAR', 'v BIGINT']\n"
        "time = 't:s'\ndelay = '{}'\n",
        sql, other_parts, delay);
  }

  void begin(const std::string& sql, std::string_view text = early_orders) {
    fed.start(topology_of(sql));
    feed(text);
  }

  void feed(std::string_view text) {
    fed.feed(text);
    fed.await_rows(rows_fed += static_cast<std::uint64_t>(std::ranges::count(text, '\n')));
  }

  void edit(const std::string& sql) {
    if (GetParam() == edit_by::reload) {
      report = fed.reload(topology_of(sql));
    } else {
      report.changes = fed.resume(topology_of(sql)).changes;
    }
    for (const std::string& line : describe(report)) said += line + "\n";
    said += fed.warnings();
  }

  /// Without the header.
  std::vector<std::string> results() {
    fed.finish();
    std::vector<std::string> all = fed.lines_of("o.csv");
    all.erase(all.begin());
    return all;
  }

  std::vector<std::string> edited(const std::string& before, const std::string& after) {
    begin(before);
    edit(after);
    feed(late_orders);
    return results();
  }

  /// Edits at every hundredth row a query that gives each row's v, and expects each once.
  void expect_each_row_once(const std::vector<std::string>& times) {
    delay = "60s";
    std::vector<std::string> expected;
    for (const std::string& time : times) {
      const std::string sql = "SELECT v FROM s WHERE year(" + time + ") > 0";
      expected.empty() ? begin(sql, "") : edit(sql);
      std::string text;
      for (int i = 0; i < 100; ++i) {
        text += fmt::format("{0},buy,x,{0}\n", expected.size());
        expected.push_back(std::to_string(expected.size()));
      }
      feed(text);
    }
    EXPECT_EQ(results(), expected);
  }

  fed_run fed;
  std::string delay = "0s";
  std::string other_parts;
  std::uint64_t rows_fed = 0;
  reload_report report;
  /// The report and the warnings.
  std::string said;
};

INSTANTIATE_TEST_SUITE_P(by, lineage, testing::Values(edit_by::reload, edit_by::resume),
                         [](const testing::TestParamInfo<edit_by>& each) {
                           return each.param == edit_by::reload ? "reload" : "resume";
                         });

TEST_P(lineage, reordered_branches_keep_their_own_state) {
  EXPECT_THAT(edited(union_of(total_of("buy"), total_of("sell")),
                     union_of(total_of("sell"), total_of("buy"))),
              UnorderedElementsAre("buy,7", "sell,7000"));
  EXPECT_THAT(said, Not(HasSubstr("reset")));
}

TEST_P(lineage, a_branch_added_in_front_starts_empty) {
  EXPECT_THAT(edited(total_of("sell"), union_of(total_of("buy"), total_of("sell"))),
              UnorderedElementsAre("buy,4", "sell,7000"));
}

TEST_P(lineage, a_removed_branch_leaves_its_state_to_no_other_and_is_warned_of) {
  EXPECT_THAT(edited(union_of(total_of("buy"), total_of("sell")), total_of("sell")),
              ElementsAre("sell,7000"));
  EXPECT_THAT(said, HasSubstr("holds is not written"));
}

TEST_P(lineage, branches_that_are_reordered_and_edited_are_known_by_the_conditions_that_stay) {
  EXPECT_THAT(edited(union_of(total_of("buy"), total_of("sell")),
                     union_of(total_of("sell", "AND v < 3000"), total_of("buy", "AND v > 0"))),
              UnorderedElementsAre("buy,7", "sell,3000"));
  EXPECT_THAT(said, HasSubstr("now gets other rows"));
}

TEST_P(lineage, branches_that_cannot_be_told_apart_start_afresh) {
  const auto above = [](int least) {
    return fmt::format(
        "SELECT {0} AS least, sum(v) AS total FROM TUMBLE(s, t, INTERVAL '1' HOUR) WHERE v > {0} "
        "GROUP BY window_start",
        least);
  };
  EXPECT_THAT(edited(union_of(above(0), above(100)), union_of(above(200), above(1))),
              UnorderedElementsAre("200,4000", "1,4004"));
  EXPECT_THAT(said, HasSubstr("it is not certain which of the old stages it is"));
}

TEST_P(lineage, branches_that_trade_their_window_sizes_do_not_trade_their_state) {
  const auto daily = [](std::string_view side) {
    std::string sql = total_of(side);
    return sql.replace(sql.find("HOUR"), 4, "DAY");
  };
  EXPECT_THAT(
      edited(union_of(total_of("buy"), daily("sell")), union_of(daily("buy"), total_of("sell"))),
      UnorderedElementsAre("buy,4", "sell,4000"));
  EXPECT_THAT(said, HasSubstr("starts afresh"));
}

TEST_P(lineage, aliases_change_nothing) {
  const auto totals = [](std::string_view alias) {
    return fmt::format(
        "SELECT k_{0} AS code, sum({0}) AS total FROM (SELECT code AS k_{0}, v AS {0} FROM s) "
        "GROUP BY k_{0}",
        alias);
  };
  EXPECT_THAT(edited(totals("a"), totals("b")), UnorderedElementsAre("x,1005", "y,6002"));
}

TEST_P(lineage, a_key_that_keeps_its_name_and_is_another_column_starts_afresh) {
  const auto totals = [](std::string_view key) {
    return fmt::format("SELECT k, sum(v) FROM (SELECT {} AS k, v FROM s) GROUP BY k", key);
  };
  EXPECT_THAT(edited(totals("side"), totals("code")), UnorderedElementsAre("x,4", "y,4000"));
  EXPECT_THAT(said, HasSubstr("starts afresh"));
}

TEST_P(lineage, a_join_with_swapped_sides_pairs_no_buy_with_a_buy) {
  const char* const buys = "(SELECT * FROM s WHERE side = 'buy') a";
  const char* const sells = "(SELECT * FROM s WHERE side = 'sell') b";
  const auto joined = [](const char* left, const char* right) {
    return fmt::format(
        "SELECT a.v AS bought, b.v AS sold FROM {} JOIN {} "
        "ON a.code = b.code AND b.t BETWEEN a.t - 9 AND a.t + 9",
        left, right);
  };
  std::vector<std::string> expected{"1,1000", "2,2000"};
  // The last row waited for time to pass it, and at a resume there is no old join to take it.
  if (GetParam() == edit_by::resume) expected.pop_back();
  EXPECT_EQ(edited(joined(buys, sells), joined(sells, buys)), expected);
  EXPECT_THAT(said, HasSubstr("'q.join' starts afresh"));
}

TEST_P(lineage, a_new_having_on_an_aggregate_that_open_windows_lack_is_warned_of) {
  const std::string sql =
      "SELECT side, sum(v) FROM TUMBLE(s, t, INTERVAL '1' HOUR) GROUP BY window_start, side";
  const std::string with_having = sql + " HAVING count(*) > 0";
  begin(sql);
  EXPECT_THAT(fed.reload(topology_of(with_having), reload_mode::dry_run).warnings,
              ElementsAre(HasSubstr("a condition on NULL leaves those out")));
  edit(with_having);
  EXPECT_THAT(said, HasSubstr("'count(*)' is new to 'q.window'"));
  feed("3600,buy,x,5\n");
  EXPECT_THAT(results(), ElementsAre("buy,5"));
}

TEST_P(lineage, other_columns_in_a_csv_file_are_warned_of) {
  begin("SELECT v FROM s");
  EXPECT_THAT(fed.reload(topology_of("SELECT v FROM s WHERE v > 0"), reload_mode::dry_run).warnings,
              ElementsAre());
  EXPECT_THAT(fed.reload(topology_of("SELECT t FROM s"), reload_mode::dry_run).warnings,
              ElementsAre(HasSubstr("later lines differ")));
}

TEST_P(lineage, an_edit_at_the_end_of_a_long_filter_takes_effect) {
  fed.folder().write("firms.csv", "code,name\nx,ex\ny,why\n");
  other_parts = "sources.firms = { type = 'file', path = 'firms.csv' }";
  std::string padding;
  for (int i = 0; i < 80; ++i) padding += fmt::format("'code{:04}', ", i);
  const auto only = [&](char code) {
    return fmt::format(
        "SELECT s.t, name FROM s JOIN (FROM firms WHERE code IN ({}'{}')) f USING (code)", padding,
        code);
  };
  fed.start(topology_of(only('x')));
  fed.feed(early_orders);
  await_that([&] { return fed.lines_of("o.csv").size() == 3; });
  edit(only('y'));
  fed.feed(late_orders);
  EXPECT_THAT(results(), ElementsAre("1,ex", "3,ex", "6,why"));
}

TEST_P(lineage, an_edited_table_of_values_takes_effect) {
  const auto named = [](std::string_view name) {
    return fmt::format("SELECT t, name FROM s JOIN (VALUES ('x', '{}')) f(code, name) USING (code)",
                       name);
  };
  EXPECT_THAT(edited(named("old"), named("new")), ElementsAre("1,old", "3,old", "5,new"));
}

TEST_P(lineage, a_query_that_gains_and_loses_time_sees_each_row_once) {
  expect_each_row_once({"to_timestamp(t)", "rowtime", "to_timestamp(t)", "rowtime"});
}

TEST_P(lineage, a_query_that_gains_and_loses_time_beside_a_window_sees_each_row_once) {
  other_parts =
      "queries.w.sql = \"SELECT count(*) FROM TUMBLE(s, t, INTERVAL '1' DAY) GROUP BY "
      "window_start\"\n"
      "sinks.p = { type = 'file', input = 'w', path = 'p.csv' }";
  expect_each_row_once({"rowtime", "to_timestamp(t)", "rowtime", "to_timestamp(t)"});
  EXPECT_EQ(fed.lines_of("p.csv").at(1), "400");
}

TEST_P(lineage, a_replay_that_gains_a_window_gives_every_row_to_the_other_query) {
  constexpr int count = 100'000;
  std::string text = "ts,v\n";
  std::vector<std::string> expected{"v"};
  for (int i = 0; i < count; ++i) {
    text += fmt::format("{0},{0}\n", i);
    expected.push_back(std::to_string(i));
  }
  fed.folder().write("t.csv", text);
  const auto with = [](std::string_view sql) {
    return fmt::format(
        "checkpoints = {{ dir = 'state', every = '1h' }}\n"
        "sources.t = {{ type = 'file', path = 't.csv', time = 'ts:s', speed = '0.001x' }}\n"
        "queries = {{ q.sql = 'SELECT v FROM t WHERE v >= 0', w.sql = \"{}\" }}\n"
        "sinks.o = {{ type = 'file', input = 'q', path = 'o.csv' }}\n"
        "sinks.p = {{ type = 'file', input = 'w', path = 'p.csv' }}\n",
        sql);
  };
  fed.start(with("SELECT v FROM t WHERE v < 0"));
  await_that([&] { return fed.lines_of("o.csv").size() == 2; });
  const std::string windowed =
      with("SELECT count(*) AS v FROM TUMBLE(t, ts, INTERVAL '30' DAY) GROUP BY window_start");
  GetParam() == edit_by::reload ? static_cast<void>(fed.reload(windowed))
                                : static_cast<void>(fed.resume(windowed));
  fed.set_pace([] { return 1e12; });
  fed.finish();
  EXPECT_TRUE(fed.lines_of("o.csv") == expected);
  // All but the first row, which had been played before the edit.
  EXPECT_THAT(fed.lines_of("p.csv"), ElementsAre("v", std::to_string(count - 1)));
}

}  // namespace
}  // namespace cep::test

// A query that emits changes, through edits. The feed's rows are t, k, v.

#include <string>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/reload/fed_run.hpp"

namespace cep::test {
namespace {

using testing::ElementsAre;

/// The parameter says whether an edit is made by a resume.
class edited_changes : public testing::TestWithParam<bool> {
 protected:
  static std::string with(std::string_view sql, std::string_view more = "") {
    return fmt::format(
        "checkpoints = {{ dir = 'state', every = '1h' }}\n"
        "sinks.o = {{ type = 'file', input = 'q', path = 'o.csv' }}\n"
        "[sources.s]\ntype = 'file'\npath = 'feed.pipe'\nformat = 'csv'\nheader = false\n"
        "columns = ['t BIGINT', 'k VARCHAR', 'v BIGINT']\ntime = 't:s'\n"
        "[queries.q]\nemit = 'changes'\nsql = '{}'\n{}\n",
        sql, more);
  }

  void send(std::string_view text) {
    fed.feed(text);
    fed.await_rows(sent += static_cast<std::uint64_t>(std::ranges::count(text, '\n')));
  }

  void switch_to(const std::string& toml) {
    GetParam() ? static_cast<void>(fed.resume(toml)) : static_cast<void>(fed.reload(toml));
  }

  std::vector<std::string> finish() {
    for (const owner_report& each : fed.finish().reports) EXPECT_EQ(each.report.rows_late, 0U);
    return fed.lines_of("o.csv");
  }

  fed_run fed;
  std::uint64_t sent = 0;
};

INSTANTIATE_TEST_SUITE_P(by, edited_changes, testing::Bool(),
                         [](const auto& run) { return run.param ? "resume" : "reload"; });

TEST_P(edited_changes, go_on_unchanged_on_other_instances) {
  const char* sql = "SELECT k, sum(v) AS n FROM s GROUP BY k";
  fed.start(with(sql));
  send("1,a,1\n2,b,2\n");
  switch_to(with(sql, "instances = 3"));
  send("3,a,4\n");
  EXPECT_THAT(finish(), ElementsAre("op,k,n", "+I,a,1", "+I,b,2", "-U,a,1", "+U,a,5"));
}

TEST_P(edited_changes, show_the_difference_that_an_edit_makes_and_keep_the_totals) {
  fed.start(with("SELECT k, sum(v) AS n FROM s GROUP BY k HAVING n > 1"));
  send("1,a,1\n2,b,2\n3,c,3\n");
  switch_to(with("SELECT k, sum(v) AS n FROM s GROUP BY k ORDER BY n LIMIT 2"));
  send("4,a,9\n");
  EXPECT_THAT(finish(),
              ElementsAre("op,k,n", "+I,b,2", "+I,c,3", "-D,c,3", "+I,a,1", "-D,a,1", "+I,c,3"));
}

TEST_P(edited_changes, take_old_rows_back_under_new_columns) {
  fed.start(with("SELECT k, sum(v) AS n FROM s GROUP BY k"));
  send("1,a,1\n");
  switch_to(with("SELECT k, sum(v) AS n, sum(v) * 2 AS twice FROM s GROUP BY k"));
  send("2,b,2\n");
  EXPECT_THAT(finish(),
              ElementsAre("op,k,n", "+I,a,1", "op,k,n,twice", "-U,a,1,", "+U,a,1,2", "+I,b,2,4"));
}

TEST_P(edited_changes, begin_a_new_total_behind_a_sink_whose_time_has_moved_on) {
  fed.start(with("SELECT k, sum(v) AS n FROM s GROUP BY k"));
  send("1,a,1\n");
  switch_to(with("SELECT max(k) AS k, sum(v) AS n FROM s"));
  send("2,b,2\n3,c,3\n");
  EXPECT_THAT(finish(), ElementsAre("op,k,n", "+I,a,1", "+I,b,2", "-U,b,2", "+U,c,5"));
}

TEST_P(edited_changes, keep_both_sides_of_a_join) {
  const std::string join = " FROM s a LEFT JOIN s b ON a.k = b.k AND a.t < b.t";
  fed.start(with("SELECT a.v, b.v AS later" + join));
  send("1,a,1\n");
  switch_to(with("SELECT a.v * 10 AS v, b.v AS later" + join));
  send("2,a,2\n");
  EXPECT_THAT(finish(),
              ElementsAre("op,v,later", "+I,1,", "-U,1,", "+U,10,", "-D,10,", "+I,10,2", "+I,20,"));
}

}  // namespace
}  // namespace cep::test

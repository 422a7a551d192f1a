// A source that gains columns at a reload or a resume, while stages hold rows of the old ones.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/reload/fed_run.hpp"

namespace cep::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// The parameter says whether a change is made by a resume.
class added_columns : public testing::TestWithParam<bool> {
 protected:
  static std::string with(std::string_view added, std::string_view sql,
                          std::string_view settings = "time = 't:s'\ndelay = '10s'") {
    return fmt::format(
        "checkpoints = {{ dir = 'state', every = '1h' }}\nqueries.q.sql = \"{}\"\n"
        "sinks.o = {{ type = 'file', input = 'q', path = 'o.jsonl' }}\n"
        "[sources.s]\ntype = 'file'\npath = 'feed.pipe'\ncolumns = ['t BIGINT', 'v "
        "BIGINT'{}]\n{}\n",
        sql, added, settings);
  }

  /// Each row has v = 1 and w = 2t, whatever is declared.
  void send(const std::vector<int>& times) {
    for (const int t : times) fed.feed(fmt::format("{{\"w\":{},\"t\":{},\"v\":1}}\n", 2 * t, t));
    fed.await_rows(sent += times.size());
  }

  void switch_to(const std::string& toml) {
    GetParam() ? static_cast<void>(fed.resume(toml)) : static_cast<void>(fed.reload(toml));
  }

  std::string refusal_of(const std::string& toml) {
    try {
      switch_to(toml);
    } catch (const user_error& error) {
      return error.what();
    }
    return {};
  }

  fed_run fed;
  std::uint64_t sent = 0;
};

TEST_P(added_columns, are_null_in_rows_that_wait_and_leave_a_window_open) {
  const auto totals = [](std::string_view more) {
    return fmt::format(
        "SELECT sum(v) AS n{} FROM TUMBLE(s, t, INTERVAL '100' SECOND) GROUP BY window_start",
        more);
  };
  fed.start(with("", totals("")));
  send({1, 95, 104, 101});
  switch_to(with(", 'w BIGINT'", totals(", sum(w) AS w")));
  send({96, 150});
  switch_to(with(", 'w BIGINT', 'x VARCHAR'", totals(", sum(w) AS w")));
  send({151});
  fed.finish();
  EXPECT_THAT(fed.lines_of("o.jsonl"), ElementsAre(R"({"n":3,"w":null})", R"({"n":4,"w":602})"));
  EXPECT_THAT(fed.warnings(), HasSubstr("'w' is NULL in 3 rows of 's'"));
}

TEST_P(added_columns, cost_no_row_that_waits_for_another_source) {
  const auto merged = [](std::string_view w) {
    return fmt::format(
        "SELECT t, w FROM (SELECT t, {} AS w FROM s UNION ALL SELECT t, t FROM other) ORDER BY t",
        w);
  };
  const std::string other =
      "[sources.other]\ntype = 'file'\npath = 'other.pipe'\ncolumns = ['t BIGINT']\ntime = 't:s'";
  fed.start(with("", merged("v")) + other);
  send({1, 2, 20});
  switch_to(with(", 'w BIGINT'", merged("coalesce(w, v)")) + other);
  send({21});
  fed.feed("t\n30\n", 1);
  fed.finish();
  EXPECT_THAT(fed.lines_of("o.jsonl"),
              ElementsAre(R"({"t":1,"w":1})", R"({"t":2,"w":1})", R"({"t":20,"w":1})",
                          R"({"t":21,"w":42})", R"({"t":30,"w":30})"));
}

TEST_P(added_columns, are_refused_if_they_change_the_event_time) {
  fed.start(with("", "SELECT t FROM s", ""));
  send({1});
  EXPECT_THAT(refusal_of(with(", 'seen TIMESTAMP'", "SELECT t FROM s", "")),
              HasSubstr(GetParam() ? "not those of the checkpoint" : "change the event time"));
}

TEST_P(added_columns, are_refused_for_csv) {
  fed.start(with("", "SELECT t FROM s", "format = 'csv'"));
  EXPECT_THAT(refusal_of(with(", 'w BIGINT'", "SELECT t FROM s", "format = 'csv'")),
              HasSubstr("'columns'"));
}

INSTANTIATE_TEST_SUITE_P(by, added_columns, testing::Bool(),
                         [](const auto& given) { return given.param ? "resume" : "reload"; });

}  // namespace
}  // namespace cep::test

// A source's `delay`, `max_jump` and `max_ahead`, changed by a reload and by a resume.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/reload/fed_run.hpp"

namespace cep::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// The parameter says whether a change is made by a resume.
class lateness_settings : public testing::TestWithParam<bool> {
 protected:
  static std::string with(std::string_view settings) {
    return fmt::format(
        "checkpoints = {{ dir = 'state', every = '1h' }}\n"
        "queries.q.sql = 'SELECT t, count(*) OVER (ORDER BY t) AS n FROM s'\n"
        "sinks.o = {{ type = 'file', input = 'q', path = 'o.csv' }}\n"
        "sinks.l = {{ type = 'file', input = 's.late', path = 'late.csv' }}\n"
        "[sources.s]\ntype = 'file'\npath = 'feed.pipe'\nformat = 'csv'\nheader = false\n"
        "columns = ['t BIGINT']\ntime = 't:s'\n{}\n",
        settings);
  }

  void send(const std::vector<std::int64_t>& times) {
    for (const std::int64_t time : times) fed.feed(fmt::format("{}\n", time));
    fed.await_rows(sent += times.size());
  }

  void switch_to(const std::string& toml) {
    GetParam() ? static_cast<void>(fed.resume(toml)) : static_cast<void>(fed.reload(toml));
  }

  void change_to(std::string_view settings) { switch_to(with(settings)); }

  fed_run fed;
  std::uint64_t sent = 0;
};

TEST_P(lateness_settings, move_the_watermark_only_ahead_and_keep_each_row_once) {
  fed.start(with(""));
  send({100});
  change_to("delay = '50s'");
  // The watermark stays at 100, and then follows at 50 s.
  send({99, 120, 110, 160, 109, 130, 155});
  change_to("delay = '10s'");
  await_that([&] { return fed.lines_of("o.csv").size() == 5; });
  send({149, 150});
  change_to("");
  send({159, 161});
  fed.finish();
  EXPECT_THAT(fed.lines_of("o.csv"), ElementsAre("t,n", "100,1", "110,2", "120,3", "130,4", "150,5",
                                                 "155,6", "160,7", "161,8"));
  EXPECT_THAT(fed.lines_of("late.csv"), ElementsAre("t", "99", "109", "149", "159"));
}

TEST_P(lateness_settings, apply_a_new_guard_from_the_switch_on) {
  constexpr std::int64_t in_2096 = 4'000'000'000;
  fed.start(with(""));
  send({100});
  change_to("max_ahead = '1h'\nmax_jump = '10s'");
  send({200, 101});
  change_to("max_ahead = '1h'\nmax_jump = '100s'");
  send({200});
  change_to("max_ahead = '1h'");
  send({in_2096, 1000});
  change_to("");
  send({in_2096});
  fed.finish();
  EXPECT_THAT(fed.lines_of("o.csv"),
              ElementsAre("t,n", "100,1", "101,2", "200,3", "1000,4", "4000000000,5"));
}

TEST_P(lateness_settings, are_not_changed_by_a_dry_run_or_a_refused_reload) {
  fed.start(with("delay = '10s'"));
  send({100});
  fed.reload(with(""), reload_mode::dry_run);
  EXPECT_THAT(fed.refusal_of(with("[queries.bad]\nsql = 'SELECT x FROM s'")), HasSubstr("'x'"));
  EXPECT_THAT(fed.refusal_of(with("delay = 'all'")), HasSubstr("cannot change its 'delay'"));
  change_to("delay = '10s'");
  send({95});
  fed.finish();
  EXPECT_THAT(fed.lines_of("o.csv"), ElementsAre("t,n", "95,1", "100,2"));
}

TEST_P(lateness_settings, keep_a_refused_row_from_a_query_that_begins_to_use_time) {
  // The row at 15 s is refused, and time passes it while the replay still holds it.
  std::string text = "t\n0\n4\n15\n";
  for (int time = 5; time < 20'000; ++time) text += fmt::format("{}\n", time);
  fed.folder().write("t.csv", text);
  const auto asking = [](std::string_view sql) {
    return fmt::format(
        "checkpoints = {{ dir = 'state', every = '1h' }}\nengine.batch_rows = 64\n"
        "sources.s = {{ type = 'file', path = 't.csv', time = 't:s', speed = '0.001x', "
        "max_jump = '10s' }}\nqueries.q.sql = '{}'\n"
        "sinks.o = {{ type = 'file', input = 'q', path = 'o.csv' }}\n",
        sql);
  };
  fed.start(asking("SELECT t FROM s WHERE t = 15"));
  fed.await_rows(20);
  switch_to(asking("SELECT t FROM s WHERE t = 15 AND rowtime IS NOT NULL"));
  fed.set_pace([] { return 1e12; });
  fed.finish();
  EXPECT_THAT(fed.lines_of("o.csv"), ElementsAre("t", "15"));
}

INSTANTIATE_TEST_SUITE_P(by, lateness_settings, testing::Bool(),
                         [](const auto& given) { return given.param ? "resume" : "reload"; });

}  // namespace
}  // namespace cep::test

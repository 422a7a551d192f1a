// A feed that gains columns, whose reader keeps the layout of the old ones.
#include <csignal>
#include <fstream>

#include "tests/feeds/peers.hpp"
#include "tests/support/checkpoints.hpp"

namespace cep::test {
namespace {

std::string followed_with(const std::string& columns) {
  return "[sources.in]\ntype = 'follow'\npath = 'app.log'\ncolumns = ['id BIGINT'" + columns +
         "]\n";
}

TEST(gained_columns, come_before_the_time_of_arrival_through_a_reload_and_a_kill) {
  const scratch_folder folder;
  const auto declare = [&](const std::string& columns, const std::string& picked) {
    folder.write("feed.toml", followed_with(columns) +
                                  "arrival_time = 'seen'\ntime = 'id:s'\ndelay = '10s'\n"
                                  "[checkpoints]\ndir = 'state'\nevery = '10ms'\n"
                                  "[sinks.out]\ntype = 'file'\ninput = 'q'\npath = 'out.jsonl'\n"
                                  "[queries.q]\nsql = 'SELECT id, year(seen) > 2000 AS ok" +
                                  picked + " FROM \"in\" WHERE rowtime IS NOT NULL'\n");
  };
  std::uint64_t rows = 0;
  const auto add = [&](int id) {
    std::ofstream(folder.file("app.log"), std::ios::app)
        << "{\"id\":" << id << R"(,"made":"1999-01-01T00:00:00Z","n":7})" << '\n';
    await_checkpoint(folder.file("state"), ++rows);
  };
  const process_setup command{{"run", "feed.toml"}, folder.path()};
  declare("", "");
  {
    process first(command);
    add(1);
    declare(", 'made TIMESTAMP'", ", year(made) AS made");
    first.send_signal(SIGHUP);
    first.read_errors_through("switched after row 1");
    add(2);
  }
  declare(", 'made TIMESTAMP', 'n BIGINT'", ", year(made) AS made, n");
  process second(command);
  add(3);
  add(100);
  second.send_signal(SIGTERM);
  EXPECT_EQ(second.wait().status, 0);
  EXPECT_EQ(read_file(folder.file("out.jsonl")),
            "{\"id\":1,\"ok\":true,\"made\":null,\"n\":null}\n"
            "{\"id\":2,\"ok\":true,\"made\":1999,\"n\":null}\n"
            "{\"id\":3,\"ok\":true,\"made\":1999,\"n\":7}\n");
}

TEST(gained_columns, are_null_with_a_warning_if_the_feed_turns_out_to_be_csv) {
  feed_run run(followed_with("") + printed("in"));
  const std::string log = run.folder.write("app.log", "id,name\n1,a\n");
  EXPECT_EQ(run.program.read_line(), "{\"id\":1}\n");
  run.folder.write("feed.toml", followed_with(", 'name VARCHAR'") + printed("in"));
  run.program.send_signal(SIGHUP);
  run.program.read_errors_through("switched after row 1");
  std::ofstream(log, std::ios::app) << "2,b\n";
  EXPECT_EQ(run.program.read_line(), "{\"id\":2,\"name\":null}\n");
  EXPECT_TRUE(has(run.stop().errors, "the columns that were added are NULL"));
}

}  // namespace
}  // namespace cep::test

// Look-up tables whose files are edited.
#include <csignal>

#include "tests/feeds/tables/looked_up_rows.hpp"
#include "tests/support/nodes.hpp"

namespace cep::test {
namespace {

class changing_table : public testing::Test, protected looked_up_rows {
 protected:
  changing_table() { save("code,name\na,old\n"); }

  void save(const std::string& text) const {
    std::filesystem::rename(folder.write("draft", text), folder.file("names.csv"));
  }

  static process_result stop(process& program) {
    program.send_signal(SIGTERM);
    return program.wait();
  }

  const std::string plain = "type = 'file'\npath = 'names.csv'\n";
  const std::string watched = plain + "refresh = 'watch'\n";
};

TEST_F(changing_table, takes_effect_after_the_row_that_is_named_on_any_placement) {
  for (const char* threads : {"engine.threads = 1\n", "engine.threads = 4\n"}) {
    save("code,name\na,old\n");
    folder.write("rows.csv", "");
    std::filesystem::remove(folder.file("out.csv"));
    added = 0;
    write_topology(watched, threads);
    process program(command);
    EXPECT_EQ(name_of("a"), "old");
    save("code,name\na,new\n");
    await_that([&] {
      for (int i = 0; i < 50; ++i) add("a");
      return name_of("a") == "new";
    });
    program.read_errors_through("the table 'names' is read again, after row ");
    const int last_old = std::stoi(program.read_errors_through(" of rows"));
    std::string expected = "id,name\n";
    for (int id = 1; id <= added; ++id)
      expected += std::to_string(id) + (id <= last_old ? ",old\n" : ",new\n");
    EXPECT_EQ(output(), expected);
  }
}

TEST_F(changing_table, may_be_emptied_or_rearranged_and_stays_as_it_was_while_it_is_unfit) {
  write_topology(plain + "refresh = '100ms'");
  process program(command);
  EXPECT_EQ(name_of("a"), "old");
  for (const auto& [text, name] : {std::pair("code,name\n", ""),
                                   {"\xef\xbb\xbfname;more;code\r\nmoved;1;a\r\n", "moved"},
                                   {"code,name\na,007\n", "007"}}) {
    save(text);
    program.read_errors_through("is read again");
    EXPECT_EQ(name_of("a"), name) << text;
  }
  save("code,title\na,x\n");
  program.read_errors_through("it has lost the column 'name'");
  save("");
  program.read_errors_through("'names.csv' is empty");
  std::filesystem::remove(folder.file("names.csv"));
  program.read_errors_through("No such file");
  EXPECT_EQ(name_of("a"), "007");
  save("code,name\na,back\n");
  program.read_errors_through("is read again");
  EXPECT_EQ(name_of("a"), "back");
}

TEST_F(changing_table, is_not_read_while_it_is_being_written) {
  write_topology(watched);
  process program(command);
  EXPECT_EQ(name_of("a"), "old");
  {
    std::ofstream writer(folder.file("names.csv"));
    writer << "code,name\nb,first\n" << std::flush;
    // Each takes a look of the follower's, so together they outlast the watch's quiet time.
    for (int i = 0; i < 20; ++i) EXPECT_EQ(name_of("a"), "old");
    writer << "a,new\n";
  }
  program.read_errors_through("is read again");
  EXPECT_EQ(name_of("a"), "new");
}

TEST_F(changing_table, is_taken_in_by_a_reload_and_by_a_resume) {
  write_topology(plain, seldom_checkpoints);
  {
    process program(command);
    EXPECT_EQ(name_of("a"), "old");
    program.send_signal(SIGHUP);
    EXPECT_FALSE(has(program.read_errors_through("switched after"), "reset"));
    save("code,name\na,new\n");
    EXPECT_EQ(name_of("a"), "old");
    program.send_signal(SIGHUP);
    program.read_errors_through("reset: ");
    EXPECT_EQ(name_of("a"), "new");
    EXPECT_EQ(stop(program).status, 0);
  }
  save("name,code\nnewer,a\n");
  add("a");
  command.arguments.emplace_back("--strict");
  const process resumed(command);
  EXPECT_EQ(name_of("a"), "newer");
  EXPECT_EQ(output(), "id,name\n1,old\n2,old\n3,new\n4,newer\n5,newer\n");
}

TEST_F(changing_table, gives_the_rows_of_a_killed_run_what_they_had) {
  write_topology(watched, seldom_checkpoints);
  {
    process killed(command);
    EXPECT_EQ(name_of("a"), "old");
    save("code,name\na,new\nb,other\n");
    killed.read_errors_through("is read again");
    // One row of the stream, and the table's two.
    await_checkpoint(folder.file("state"), 3);
    EXPECT_EQ(name_of("a"), "new");
    EXPECT_EQ(name_of("b"), "other");
  }
  save("code,name\na,newer\n");
  add("a");
  const process resumed(command);
  EXPECT_EQ(name_of("b"), "");
  EXPECT_EQ(output(), "id,name\n1,old\n2,new\n3,other\n4,newer\n5,\n");
}

TEST_F(changing_table, may_be_one_of_several_and_looked_up_in_twice_and_still_repeats_its_rows) {
  folder.write("others.csv", "code\nz\n");
  const auto known = [](bool is_known) {
    return std::string(R"({"known":)") + (is_known ? "true" : "false") + "}\n";
  };
  write_topology(watched + R"([sources.others]
type = 'file'
path = 'others.csv'
[queries.twice]
sql = """SELECT code IN (SELECT code FROM names) AS known
         FROM (SELECT r.code FROM "rows" r LEFT JOIN others o ON r.code = o.code) """
)" + printed("twice"),
                 seldom_checkpoints);
  {
    process killed(command);
    add("b");
    EXPECT_EQ(killed.read_line(), known(false));
    save("code,name\nb,new\nc,new\n");
    killed.read_errors_through("is read again, after row 1 of rows\n");
    // One row of the stream, and the tables' three.
    await_checkpoint(folder.file("state"), 4);
    add("b");
    EXPECT_EQ(killed.read_line(), known(true));
  }
  save("code,name\na,newer\n");
  add("b");
  process resumed(command);
  EXPECT_EQ(resumed.read_line(), known(true));
  EXPECT_EQ(resumed.read_line(), known(false));
  EXPECT_FALSE(has(stop(resumed).errors, "starts afresh"));
}

TEST_F(changing_table, leaves_the_state_after_its_join_and_a_stream_that_has_ended_alone) {
  folder.write("early.csv", "code\na\n");
  write_topology(watched + R"([sources.early]
type = 'file'
path = 'early.csv'
columns = ['code VARCHAR']
[queries.once]
sql = 'SELECT count(*) AS n FROM early JOIN names USING (code)'
[queries.totals]
sql = 'SELECT name, count(*) AS n FROM q GROUP BY name ORDER BY name'
[sinks.shown]
type = 'file'
input = 'once'
path = '-'
[sinks.kept]
type = 'file'
input = 'totals'
path = 'totals.csv')");
  process program(command);
  EXPECT_EQ(program.read_line(), "{\"n\":1}\n");
  EXPECT_EQ(name_of("a"), "old");
  save("code,name\na,new\n");
  program.read_errors_through("is read again");
  EXPECT_EQ(name_of("a"), "new");
  EXPECT_EQ(stop(program).output, "");
  EXPECT_EQ(read_file(folder.file("totals.csv")), "name,n\nnew,1\nold,1\n");
}

TEST_F(changing_table, is_refreshed_on_a_node_and_kept_through_its_loss) {
  node_set nodes({"a"});
  const std::string top = nodes.tables() + seldom_checkpoints;
  command.arguments = {"run", folder.file("feed.toml")};
  write_topology(watched, top + "threads.far = { node = 'a', actors = ['q'] }\n");
  {
    process program(command);
    EXPECT_EQ(name_of("a"), "old");
    save("code,name\na,new\n");
    program.read_errors_through("is read again");
    EXPECT_EQ(name_of("a"), "new");
    nodes.restart("a");
    EXPECT_EQ(name_of("a"), "new");
    EXPECT_EQ(stop(program).status, 0);
  }
  EXPECT_EQ(output(), "id,name\n1,old\n2,new\n3,new\n");
  write_topology(plain + "refresh = '200ms'",
                 top + "threads.far = { node = 'a', actors = ['names'] }\n");
  const process program(command);
  EXPECT_EQ(name_of("a"), "new");
  save("code,name\na,newer\n");
  await_that([&] { return name_of("a") == "newer"; });
}

TEST_F(changing_table, is_told_of_by_a_reload_that_cannot_read_it_again) {
  write_topology(plain, "", "FULL JOIN");
  process program(command);
  EXPECT_EQ(name_of("a"), "old");
  save("code,name\na,new\n");
  program.send_signal(SIGHUP);
  program.read_errors_through("the input of 'names' has changed and is not read again");
  EXPECT_EQ(name_of("a"), "old");
}

TEST_F(changing_table, is_refused_where_it_cannot_be_read_again) {
  const auto refusal = [&](const std::string& table, const std::string& join = "JOIN") {
    write_topology(table, "", join);
    const process_result end = run_cep(command);
    EXPECT_EQ(end.status, 2);
    return end.errors;
  };
  EXPECT_TRUE(has(refusal(plain + "refresh = 'often'"), "'refresh' cannot be 'often'"));
  EXPECT_TRUE(has(refusal(watched + printed("names")), "'names' cannot be refreshed"));
  EXPECT_TRUE(
      has(refusal("type = 'file'\npath = 'n*.csv'\nrefresh = '1s'"), "needs one regular file"));
  EXPECT_TRUE(has(refusal(watched, "FULL JOIN"), "'names' cannot be refreshed"));
  EXPECT_TRUE(has(refusal(watched + R"([queries.totals]
sql = """SELECT name, n FROM (SELECT code, count(*) AS n FROM "rows" GROUP BY code)
         JOIN names USING (code) EMIT CHANGES"""
)" + printed("totals")),
                  "'names' cannot be refreshed"));
  save("code,name\n");
  EXPECT_TRUE(has(refusal(watched), "has no rows yet"));
}

TEST(edited_table, is_taken_in_at_the_checkpoint_of_a_file) {
  const scratch_folder folder;
  folder.write("rows.csv", "t,code\n0,a\n3600,a\n");
  folder.write("names.csv", "code,name\na,old\n");
  folder.write("feed.toml", R"(checkpoints = { dir = 'state', every = '10ms' }
sources.paced = { type = 'file', path = 'rows.csv', time = 't:s', speed = '1x' }
sources.names = { type = 'file', path = 'names.csv' }
queries.q.sql = 'SELECT t, name FROM paced JOIN names USING (code)'
sinks.out = { type = 'file', input = 'q', path = '-' })");
  process_setup command{{"run", "feed.toml"}, folder.path()};
  process first(command);
  EXPECT_EQ(first.read_line(), "{\"t\":0,\"name\":\"old\"}\n");
  first.send_signal(SIGTERM);
  EXPECT_EQ(first.wait().status, 0);
  folder.write("names.csv", "name,code\nnew,a\n");
  command.arguments.insert(command.arguments.end(), {"--set", "sources.paced.speed=1000000x"});
  EXPECT_EQ(run_cep(command).output, "{\"t\":3600,\"name\":\"new\"}\n");
}

}  // namespace
}  // namespace cep::test

// A program's own formats, over the connectors that are built in.
#include "tests/extended_program/own_formats.hpp"

#include <csignal>
#include <fstream>
#include <string>

#include <fmt/core.h>

#include "tests/feeds/peers.hpp"
#include "tests/support/checkpoints.hpp"

namespace cep::test {
namespace {

process_setup with_own_formats(process_setup command) {
  command.program = "extended_cep";
  return command;
}

process_setup own_run(const scratch_folder& folder, const std::string& topology) {
  return with_own_formats({{"run", folder.write("own.toml", topology)}});
}

TEST(own_format, is_chosen_by_a_files_name_and_read_as_it_was_written) {
  const scratch_folder folder;
  for (const std::string file : {"a.sized", "a.bare", "a.pairs", "a.sized.gz", "a.bare.zst"}) {
    const std::string settings = "type = 'file'\npath = '" + file + "'\n";
    const process_result written =
        run_cep(own_run(folder, sink_of_stdin(settings)), "10,a\n13,b\n");
    ASSERT_EQ(written.status, 0) << written.errors;
    EXPECT_EQ(run_cep(own_run(folder, "[sources.in]\n" + settings + printed("in"))).output,
              json_row(10, "a") + json_row(13, "b"))
        << file;
  }
  EXPECT_EQ(read_file(folder.file("a.sized")), sized_record(10, "a") + sized_record(13, "b"));
  EXPECT_EQ(read_file(folder.file("a.bare")),
            "\x09" + bare_record(10, "a") + "\x09" + bare_record(13, "b"));
  EXPECT_EQ(read_file(folder.file("a.pairs")), "id=10 name=a\nid=13 name=b\n");
}

TEST(own_format, has_its_types_inferred_from_a_connection_and_gets_its_settings) {
  const scratch_folder folder;
  const std::string port = free_port();
  process run(own_run(folder, "[sources.in]\ntype = 'tcp'\nformat = 'sized'\nshift = 1\nlisten = " +
                                  port + "\n" + printed("in")));
  const peer_socket client = peer_socket::connected_to(port);
  const std::string second = sized_record(13, "c");
  client.send(sized_record(10, "b") + second.substr(0, 5));
  EXPECT_EQ(run.read_line(), json_row(10, "a"));
  client.send(second.substr(5));
  EXPECT_EQ(run.read_line(), json_row(13, "b"));
}

TEST(own_format, goes_from_a_sink_to_a_source_over_tcp_and_http) {
  for (const std::string format : {"sized", "bare", "pairs"}) {
    for (const std::string type : {"tcp", "http"}) {
      const scratch_folder from;
      const scratch_folder to;
      const std::string port = free_port();
      const std::string shared = fmt::format("type = '{}'\nformat = '{}'\n", type, format);
      const std::string peer =
          type == "tcp" ? "connect = " + port : "url = 'http://127.0.0.1:" + port + "'";
      SCOPED_TRACE(shared);
      process reader(
          own_run(to, declared_source(fmt::format("{}listen = {}", shared, port)) + printed("in")));
      EXPECT_EQ(run_cep(own_run(from, sink_of_stdin(shared + peer)), "10,a\n13,b\n0,c\n").status,
                0);
      for (const std::string& row : {json_row(10, "a"), json_row(13, "b"), json_row(0, "c")}) {
        EXPECT_EQ(reader.read_line(), row);
      }
    }
  }
}

TEST(own_format, resumes_within_a_record_after_a_crash) {
  const scratch_folder folder;
  const std::string second = sized_record(13, "b");
  const std::string log = folder.write("log.sized", sized_record(10, "a") + second.substr(0, 5));
  const process_setup command =
      with_own_formats(checkpointed(folder, "[sources.in]\ntype = 'follow'\npath = 'log.sized'\n"));
  {
    const process first(command);
    await_checkpoint(folder.file("state"), 1);
  }
  std::ofstream(log, std::ios::app) << second.substr(5);
  process resumed(command);
  await_checkpoint(folder.file("state"), 2);
  resumed.send_signal(SIGTERM);
  EXPECT_TRUE(has(resumed.wait().errors, "resumed at row 1 of in"));
  EXPECT_EQ(read_file(folder.file("out.jsonl")), json_row(10, "a") + json_row(13, "b"));
}

TEST(own_format, refuses_a_setting_before_any_row_flows) {
  const scratch_folder folder;
  const std::string settings = "type = 'file'\npath = 'a.sized'\nshift = -1\n";
  const process_result end = run_cep(own_run(folder, sink_of_stdin(settings)));
  EXPECT_EQ(end.status, 2);
  EXPECT_TRUE(has(end.errors, "'shift' cannot be negative"));
  EXPECT_FALSE(std::filesystem::exists(folder.file("a.sized")));
}

}  // namespace
}  // namespace cep::test

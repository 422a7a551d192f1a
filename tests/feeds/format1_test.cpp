// What the first release saved for its sources still loads. The brokers are in brokers_test.cpp.
#include <csignal>
#include <fstream>
#include <string>
#include <utility>

#include "actors/connectors/http/http_client.hpp"
#include "tests/feeds/peers.hpp"

namespace cep::test {
namespace {

/// What the stored runs of a file and a pipe had not printed.
std::string hourly_rows_after_the_first(const std::string& prefix = "n") {
  std::string rows;
  for (int i = 1; i < 150; ++i) rows += stored_row(3600 * i, prefix + std::to_string(i));
  return rows;
}

process_setup unpaced(process_setup command) {
  command.arguments.insert(command.arguments.end(), {"--set", "sources.in.speed=1e9x"});
  return command;
}

TEST(format1_source, goes_on_in_a_file_however_it_is_stored) {
  for (const auto& [name, prefix] : {std::pair("file", "n"),
                                     {"gzip", "n"},
                                     {"zstd", "n"},
                                     {"utf16", "ñ€"},
                                     {"windows1252", "ñ€"}}) {
    SCOPED_TRACE(name);
    const scratch_folder folder;
    const process_result end = run_cep(unpaced(resumed_from_format1(folder, name)));
    EXPECT_EQ(end.output, hourly_rows_after_the_first(prefix));
    EXPECT_TRUE(has(end.errors, "150 rows read, 0 late, 0 rejected"));
  }
}

TEST(format1_source, gives_the_chunks_that_it_had_taken_from_a_pipe) {
  const scratch_folder folder;
  const process_result end = run_cep(unpaced(resumed_from_format1(folder, "pipe")),
                                     "Made for a test\nt;name\n600000;new\n");
  EXPECT_EQ(end.output, hourly_rows_after_the_first() + stored_row(600'000, "new"));
  EXPECT_TRUE(has(end.errors, "151 rows read, 0 late, 0 rejected"));
}

TEST(format1_source, completes_a_line_of_a_followed_file) {
  const scratch_folder folder;
  process run(resumed_from_format1(folder, "follow"));
  std::ofstream(folder.file("in.csv"), std::ios::app) << "c\nt;name\n400;d\n";
  for (const std::string& row : {stored_row(1, "a"), stored_row(2, "b"), stored_row(200, "c")}) {
    EXPECT_EQ(run.read_line(), row);
  }
  run.send_signal(SIGTERM);
  EXPECT_TRUE(has(run.wait().errors, "4 rows read, 0 late, 0 rejected"));
}

TEST(format1_source, keeps_a_decimal_as_a_double_from_then_on) {
  const scratch_folder folder;
  const process_setup command = resumed_from_format1(folder, "decimal");
  // Twice 0.1, 0.2 and 0.25, added as doubles.
  for (const auto& [row, total] :
       {std::pair("b,0.20\n", "0.6000000000000001"), {"b,0.25\n", "1.1"}}) {
    std::ofstream(folder.file("in.csv"), std::ios::app) << row;
    process run(command);
    EXPECT_EQ(run.read_line(), std::string(R"({"k":"b","total":)") + total + "}\n");
    run.send_signal(SIGTERM);
    EXPECT_TRUE(has(run.wait().errors, "DECIMAL is a DOUBLE in this run"));
  }
}

TEST(format1_source, rejects_the_half_line_of_a_connection_and_keeps_its_layout) {
  const scratch_folder folder;
  const std::string port = free_port();
  process run(resumed_from_format1(folder, "tcp", "51947", port));
  peer_socket::connected_to(port).send("200;c\n400;d\n");
  for (const std::string& row : {stored_row(1, "a"), stored_row(2, "b"), stored_row(200, "c")}) {
    EXPECT_EQ(run.read_line(), row);
  }
  run.send_signal(SIGTERM);
  EXPECT_TRUE(has(run.wait().errors, "5 rows read, 0 late, 1 rejected"));
  EXPECT_TRUE(has(read_file(folder.file("in.rejected.jsonl")), R"("line":4,)"));
}

TEST(format1_source, takes_more_posts) {
  const scratch_folder folder;
  const std::string port = free_port();
  process run(resumed_from_format1(folder, "http", "58337", port));
  peer_socket::connected_to(port);
  http_client().send(
      {"POST", "http://127.0.0.1:" + port, {}, stored_row(200, "c") + stored_row(400, "d")});
  for (const std::string& row : {stored_row(1, "a"), stored_row(2, "b"), stored_row(200, "c")}) {
    EXPECT_EQ(run.read_line(), row);
  }
}

}  // namespace
}  // namespace cep::test

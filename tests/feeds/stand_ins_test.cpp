// `cep run --from` and `--sinks-to`, which try a topology without its peers.
#include <csignal>
#include <filesystem>
#include <set>

#include "tests/feeds/peers.hpp"

namespace cep::test {
namespace {

class stand_ins : public testing::Test {
 protected:
  process_setup command(const std::string& source, std::vector<std::string> flags) const {
    folder.write("real.toml",
                 declared_source(source + "\nrejected_path = 'bad.jsonl'") +
                     "[checkpoints]\ndir = 'state'\n[nodes.far]\naddress = '127.0.0.1:" + nobody +
                     "'\n[threads.t]\nnode = 'far'\nactors = ['hook']\n"
                     "[sinks.copy]\ntype = 'file'\ninput = 'in'\npath = 'real/hook.jsonl'\n"
                     "[sinks.hook]\ntype = 'http'\ninput = 'in'\nformat = 'csv'\n"
                     "url_env = 'A_SECRET_THAT_IS_NOT_SET'\n");
    flags.insert(flags.begin(), {"run", "real.toml"});
    return {std::move(flags), folder.path()};
  }

  std::set<std::string> files() const {
    std::set<std::string> names;
    for (const auto& each : std::filesystem::recursive_directory_iterator(folder.path())) {
      names.insert(each.path().lexically_relative(folder.path()));
    }
    return names;
  }

  scratch_folder folder;
  std::string nobody = free_port();
  std::string dialling = "type = 'tcp'\nconnect = " + nobody;
};

TEST_F(stand_ins, read_a_file_for_a_feed_and_write_only_to_their_folder) {
  folder.write("rows.csv", "id,name\n1,a\n2,b\n");
  const process_result end =
      run_cep(command(dialling, {"--from", "in=rows.csv", "--sinks-to", "out"}));
  EXPECT_EQ(end.status, 0) << end.errors;
  EXPECT_EQ(files(), (std::set<std::string>{"real.toml", "rows.csv", "out", "out/copy.jsonl",
                                            "out/hook.jsonl"}));
  for (const char* name : {"out/copy.jsonl", "out/hook.jsonl"}) {
    EXPECT_EQ(read_file(folder.file(name)), json_row(1, "a") + json_row(2, "b"));
  }
}

TEST_F(stand_ins, find_the_columns_of_metadata_in_the_file) {
  folder.write("rows.csv", "1,a,t/x,true\n");
  const process_result end = run_cep(
      command("type = 'mqtt'\ntopic = 't/#'\nmetadata = ['topic', 'retained']\nbroker = " + nobody,
              {"--from", "in=rows.csv", "--sinks-to", "out"}));
  EXPECT_EQ(end.status, 0) << end.errors;
  EXPECT_EQ(read_file(folder.file("out/copy.jsonl")),
            "{\"id\":1,\"name\":\"a\",\"topic\":\"t/x\",\"retained\":true}\n");
}

TEST_F(stand_ins, store_the_rejected_rows_of_a_listener_in_their_folder) {
  const std::string port = free_port();
  process program(command("type = 'tcp'\nlisten = " + port, {"--sinks-to", "out"}));
  peer_socket::connected_to(port).send("1,a\nx,b\n");
  program.read_errors_through("rejected rows are stored in");
  program.send_signal(SIGINT);
  EXPECT_EQ(program.wait().status, 0);
  EXPECT_EQ(files(), (std::set<std::string>{"real.toml", "out", "out/copy.jsonl", "out/hook.jsonl",
                                            "out/in.rejected.jsonl"}));
  EXPECT_EQ(read_file(folder.file("out/hook.jsonl")), json_row(1, "a"));
}

TEST_F(stand_ins, refuse_what_would_touch_a_peer_or_a_real_file) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"--sinks-to", "out"}, "give --from in=FILE"},
      {{"--sinks-to", "real", "--from", "in=-"}, "the real output of 'copy'"},
      {{"--sinks-to", "out", "--from", "in=-", "--set", "sinks.hook.uri=x"}, "unknown key 'uri'"},
      {{"--sinks-to", "out", "--local-nodes"}, "--local-nodes cannot apply"}};
  for (const auto& [flags, message] : cases) {
    const process_result end = run_cep(command(dialling, flags));
    EXPECT_EQ(end.status, 2);
    EXPECT_TRUE(has(end.errors, message));
    EXPECT_EQ(files(), std::set<std::string>{"real.toml"});
  }
}

}  // namespace
}  // namespace cep::test

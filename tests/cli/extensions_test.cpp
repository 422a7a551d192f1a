// What a program of one's own gets from cep::extensions. tests/extended_program is that program.
#include <cstdlib>

#include "actors/connectors/http/http_client.hpp"
#include "tests/cli/expectations.hpp"
#include "tests/support/paths.hpp"

namespace cep::test {
namespace {

class extended_program : public testing::Test {
 protected:
  extended_program() {
    setenv("CEP_RUNTIME_DIR", folder_.file("runs").c_str(), 1);
    folder_.write("a.toml", R"(
sources.t = { type = "file", path = "-", format = "csv", header = false, columns = ["a BIGINT"] }
sinks.out = { type = "file", input = "t", path = "unused.csv" }
)");
  }
  ~extended_program() override {
    unsetenv("CEP_RUNTIME_DIR");
    unsetenv("ONE_MORE_COMMAND");
  }

  process_setup setup(const strings& arguments) const {
    return {.arguments = arguments, .folder = folder_.path(), .program = "extended_cep"};
  }
  process_result run(const strings& arguments, std::string_view input = {}) const {
    return run_cep(setup(arguments), input);
  }

  scratch_folder folder_;
};

TEST_F(extended_program, runs_its_command_with_the_arguments_and_ends_with_its_status) {
  EXPECT_EQ(run({"shop", "greet", "Ada"}).output, "Hello, Ada.\n");
  EXPECT_EQ(run({"shop", "greet", "--loud", "--secret=x", "Ada"}).output, "Hello, Ada!\n");
  expect_end(run({"shop", "greet", "Bob"}), 7);
  expect_end(run({"shop", "greet", "nobody"}), 2, {"error: there is nobody to greet"});
  expect_end(run({"shop", "greet"}), 2, {"NAME is required"});
  expect_end(run({"shop", "greet", "Ada", "--lod"}), 2, {"did you mean '--loud'?"});
  expect_end(run({"shop", "greet", "Ada", "--ui"}), 2, {"has no option '--ui'"});
  expect_end(run({"shop"}), 2, {"cep shop needs a command", "greet, copy"});
}

TEST_F(extended_program, shows_all_but_unlisted_arguments_in_help_manual_and_completion) {
  for (const auto& [arguments, piece] : std::vector<std::pair<strings, std::string>>{
           {{"shop", "greet", "--help"}, "--tone warm|cold"},
           {{"manual"}, ".SS cep shop greet NAME\nGreet a customer."},
           {{"completion", "bash"}, "'cep shop greet'/--tone/*) words='warm cold'"},
           {{"completion", "zsh"}, "--loud[Shout]"}}) {
    const std::string text = run(arguments).output;
    expect_pieces(text, {piece});
    EXPECT_EQ(text.find("secret"), std::string::npos) << text;
  }
}

TEST_F(extended_program, runs_a_topology_in_which_the_users_flags_win) {
  expect_end(run({"shop", "copy"}, "1\n5\n"), 0, {"to 12 'a\".csv\n", "2 rows read"});
  EXPECT_EQ(read_file(folder_.file("12 'a\".csv")), "a\n1\n5\n");
  expect_end(run({"shop", "copy", "--set", "sinks.out.path=b.csv"}, "2\n"), 0, {"to b.csv\n"});
  EXPECT_EQ(read_file(folder_.file("b.csv")), "a\n2\n");
  expect_end(run({"shop", "copy", "--set", "sinks.out.path=b.csv.gz"}, "3\n"), 0, {"to ?\n"});
  expect_end(run({"shop", "copy", "--strict"}, "x\n"), 1);
}

TEST_F(extended_program, has_soccer_too) {
  const process_result demo = run({"demo", "--minutes=0.01"});
  expect_end(demo, 0);
  expect_pieces(demo.output, {"Team A"});
}

TEST_F(extended_program, refuses_a_command_that_cannot_be_added) {
  for (const std::string name : {"run", "demo", "manual", "shop greet", "bank greet"}) {
    setenv("ONE_MORE_COMMAND", name.c_str(), 1);
    expect_end(run({"--version"}), 2, {"cannot add the command '" + name + "'"});
  }
  for (const std::string name : {"shop manual", "soccer more"}) {
    setenv("ONE_MORE_COMMAND", name.c_str(), 1);
    const std::size_t space = name.find(' ');
    expect_end(run({name.substr(0, space), name.substr(space + 1)}), 2,
               {"cep " + name + " needs a command"});
  }
}

TEST_F(extended_program, adds_to_the_live_view_beside_the_pitch) {
  process program(setup({"run", "a.toml", "--ui"}));
  program.read_errors_through("the live view is at ");
  const std::string address = program.read_errors_through("/#token=");
  std::string token = program.read_errors_through("\n");
  token.pop_back();
  const auto get = [&](const std::string& target) {
    const std::string url = address.substr(0, address.find("/#")) + target;
    return http_client().send({"GET", url, bearer_headers(token)});
  };
  EXPECT_EQ(get("/view/shop?n=%35").body, R"(["out_",5])");
  expect_pieces(get("/view/graph").body, {R"("name":"out_")"});
  EXPECT_EQ(get("/view/game").body, "null");
  EXPECT_EQ(get("/view/bank").status, 404);
  expect_end(program.finish("1\n"), 0);
}

}  // namespace
}  // namespace cep::test

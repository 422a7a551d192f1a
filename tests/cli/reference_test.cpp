// What the program says of itself: --help, the man page and completion. And `cep demo`.
#include <cstdlib>
#include <map>
#include <regex>

#include "tests/cli/expectations.hpp"
#include "tests/support/paths.hpp"

namespace cep::test {
namespace {

/// The first group of each match.
strings all_matches(const std::string& text, const char* pattern) {
  const std::regex sought(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), sought, 1), {}};
}

void gather_help(strings words, const std::string& name, std::map<std::string, std::string>& all) {
  words.emplace_back("--help");
  const std::string& help = all[name] = run_cep({words}).output;
  const std::size_t start = help.find("\nSubcommands:");
  if (start == std::string::npos) return;
  const std::string listed = help.substr(start, help.find("\n\n", start) - start);
  for (const std::string& word : all_matches(listed, R"(\n  (\w\S*))")) {
    words.back() = word;
    gather_help(words, std::string(name).append(" ").append(word), all);
  }
}

/// By the command's full name.
std::map<std::string, std::string> every_help() {
  std::map<std::string, std::string> all;
  gather_help({}, "cep", all);
  EXPECT_TRUE(all.contains("cep soccer simulate"));
  return all;
}

TEST(reference, every_help_has_an_example_of_its_command) {
  for (const auto& [name, help] : every_help()) {
    const std::size_t start = help.find("\nExample");
    ASSERT_NE(start, std::string::npos) << name;
    expect_pieces(help.substr(start), {name});
  }
}

TEST(reference, help_is_also_a_command) {
  expect_pieces(run_cep({{"help"}}).output, {"Subcommands:"});
  expect_pieces(run_cep({{"help", "soccer", "simulate"}}).output, {"--truth"});
}

TEST(reference, a_file_after_the_sql_is_pointed_to_its_flag) {
  const scratch_folder folder;
  folder.write("t.csv", "a\n1\n");
  expect_end(run_cep({{"query", "SELECT * FROM t", "t.csv"}, folder.path()}), 2,
             {"--from NAME=t.csv"});
}

TEST(reference, the_man_page_has_every_command_and_flag) {
  const std::string page =
      std::regex_replace(run_cep({{"manual"}}).output, std::regex(R"(\\-)"), "-");
  expect_pieces(page, {".SS cep run TOPOLOGY\n", ".SS cep bench TOPOLOGY...\n"});
  for (const auto& [name, help] : every_help()) {
    const std::size_t start = page.find(name == "cep" ? ".SH OPTIONS" : ".SS " + name);
    ASSERT_NE(start, std::string::npos) << name;
    strings flags = all_matches(help, R"(\n  (?:-\w,)?(--[-\w]+))");
    std::erase(flags, "--help");
    expect_pieces(page.substr(start, page.find("\n.S", start) - start), flags);
  }
}

/// What bash offers for the last of the words, with "FILES" if it is to offer those.
std::string offered_by_bash(const std::string& words) {
  const scratch_folder folder;
  const std::string script = folder.write(
      "try", run_cep({{"completion", "bash"}}).output + "compopt() { printf FILES; }\n" +
                 "COMP_WORDS=(" + words + ")\nCOMP_CWORD=$((${#COMP_WORDS[@]} - 1))\n" +
                 R"(_cep; printf %s "${COMPREPLY[*]}")");
  EXPECT_EQ(std::system(("bash '" + script + "' > '" + folder.file("out") + "'").c_str()), 0);
  return read_file(folder.file("out"));
}

TEST(reference, bash_completes_commands_flags_choices_and_files) {
  EXPECT_EQ(offered_by_bash("cep qu"), "query");
  EXPECT_EQ(offered_by_bash("cep soccer s"), "simulate summary");
  EXPECT_EQ(offered_by_bash("cep soccer simulate --m"), "--minutes");
  EXPECT_EQ(offered_by_bash("cep query --format ''"), "table csv jsonl");
  EXPECT_EQ(offered_by_bash("cep query --format = j"), "jsonl");
  EXPECT_EQ(offered_by_bash("cep query --from t = tr"), "FILES");
  EXPECT_EQ(offered_by_bash("cep run --strict pi"), "FILES");
  EXPECT_EQ(offered_by_bash("cep run --threads ''"), "");
  EXPECT_EQ(offered_by_bash("cep completion z"), "zsh");
  expect_end(run_cep({{"completion", "fish"}}), 2, {"'fish'", "bash"});
}

TEST(demo, gives_the_results_of_the_shipped_pipeline_and_a_report) {
  const scratch_folder folder;
  const process_result demo = run_cep(
      {{"demo", "--minutes=0.05", "--seed=3", "--threads=1", "--out", "a b.jsonl"}, folder.path()});
  expect_end(demo, 0, {"0 late, 0 rejected"});
  expect_pieces(demo.output, {"Team A", "Team B"});

  const std::string match = folder.file("match.csv");
  expect_end(run_cep({{"soccer", "simulate", "--minutes=0.05", "--seed=3", "--out", match}}), 0);
  const process_result run =
      run_cep({{"run", source_path("config/soccer/pipeline.toml"), "--set",
                "sources.reader.path=" + match, "--set=sinks.results.path=-"}});
  EXPECT_TRUE(read_file(folder.file("a b.jsonl")) == run.output);
  EXPECT_TRUE(run_cep({{"demo", "--minutes=0.05", "--seed=3", "--out=-"}}).output == run.output);
}

// As `./dev run` calls it.
TEST(demo, takes_the_topologies_of_a_folder_and_keeps_or_reads_the_sensor_rows) {
  const scratch_folder folder;
  std::filesystem::copy(source_path("config/soccer"), folder.path() / "config");
  folder.write("config/match.toml",
               std::regex_replace(read_file(folder.file("config/match.toml")),
                                  std::regex(R"(\[teams\.A\])"), "$&\nname = \"Rovers\""));
  const auto demo = [&](strings flags) {
    flags.insert(flags.begin(), {"demo", "--minutes=0.02", "--config=config"});
    return run_cep({flags, folder.path()});
  };
  const process_result kept = demo({"--keep-sensors=kept.csv", "--out=first.jsonl", "--watch"});
  expect_end(kept, 0, {"simulated"});
  expect_pieces(kept.output, {"Rovers"});
  EXPECT_TRUE(read_file(folder.file("kept.csv")) ==
              run_cep({{"soccer", "simulate", "--minutes=0.02", "--out=-"}}).output);

  std::filesystem::rename(folder.file("kept.csv"), folder.file("not UTF-8 \xe9.csv"));
  const process_result read =
      demo({"--sensors=not UTF-8 \xe9.csv", "--seed=2", "--out=second.jsonl"});
  expect_end(read, 0);
  EXPECT_EQ(read.errors.find("simulated"), std::string::npos) << read.errors;
  EXPECT_EQ(read.output, kept.output);
  EXPECT_TRUE(read_file(folder.file("first.jsonl")) == read_file(folder.file("second.jsonl")));
}

TEST(demo, refuses_a_wrong_setting) {
  expect_end(run_cep({{"demo", "--minutes=0.01", "--set", "engine.credit=1"}}), 2, {"'credits'"});
  expect_end(run_cep({{"demo", "--out", ""}}), 2, {"--out needs a value"});
  expect_end(run_cep({{"demo", "--minutes=61"}}), 2, {"at most 60"});
}

}  // namespace
}  // namespace cep::test

#include "apps/soccer/commands/commands.hpp"

#include <charconv>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <cep/document.hpp>
#include <fmt/core.h>

#include "apps/soccer/summary.hpp"

namespace cep::soccer {
namespace {

constexpr const char* simulate_example =
    "Example:\n  cep soccer simulate --minutes 5 --seed 1 --out match.csv";

template <class Number>
auto store_number_in(Number& target, const char* complaint) {
  return [&target, complaint](const std::string& text) {
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), target);
    if (problem != std::errc() || end != text.data() + text.size()) {
      throw user_error(fmt::format("{}, not {}", complaint, in_quotes(text)));
    }
  };
}

struct simulate_flags {
  simulator::options match;
  std::string out;
  std::optional<std::string> truth;
};

struct summary_flags {
  std::string results;
  std::optional<std::string> match_file;
};

int run_simulate(const simulate_flags& flags, command_context& program) {
  const bool to_output = flags.out == "-";
  const simulator::truth played =
      simulator::write_match(flags.match, flags.out, flags.truth, program.progress_bar(to_output));
  if (!to_output) {
    program.print_message(
        fmt::format("wrote {} simulated rows to {}", played.rows, printable(flags.out)));
  }
  return 0;
}

}  // namespace

std::vector<argument_spec> match_flags(simulator::options& match) {
  return {{"--minutes", "N", "Playing time; 60 is both halves (default: 5)",
           store_number_in(match.minutes, "--minutes must be a number")},
          {"--seed", "S", "The same seed gives the same match (default: 1)",
           store_number_in(match.seed, "--seed must be a whole number, 0 or more")}};
}

argument_spec file_flag(const std::string& name, const std::string& description,
                        std::optional<std::string>& target) {
  return {name, "FILE", description, [name, &target](const std::string& path) {
            if (path.empty()) throw user_error(name + " needs a value");
            target = path;
          }};
}

command_spec soccer_command() {
  return {"soccer", "Analyse, simulate or summarise a soccer match",
          "Example:\n  cep soccer analyse tracking.csv --report report.html"};
}

command_spec simulate_command() {
  const auto flags = std::make_shared<simulate_flags>();
  std::vector<argument_spec> arguments = match_flags(flags->match);
  arguments.push_back({"--out", "FILE", "Where the rows go; - is standard output",
                       store_in(flags->out), /*required=*/true});
  arguments.push_back(
      {"--truth", "FILE", "Also write what truly happened", store_in(flags->truth)});
  arguments.push_back(
      {"--optical", "NOISE",
       "Write positions at 25 Hz, with so many metres of noise, and not sensor rows",
       [flags](const std::string& text) {
         store_number_in(flags->match.optical_noise.emplace(),
                         "--optical must be a number of metres")(text);
       }});
  return {.name = "soccer simulate",
          .description = "Write the sensor rows or the positions of a simulated match",
          .examples = simulate_example,
          .arguments = std::move(arguments),
          .run = [flags](command_context& program) { return run_simulate(*flags, program); }};
}

command_spec summary_command() {
  const auto flags = std::make_shared<summary_flags>();
  return {
      .name = "soccer summary",
      .description = "Print a match report from the pipeline's results",
      .examples = "Example:\n  cep soccer summary results.jsonl --match config/soccer/match.toml",
      .arguments = {{"RESULTS", "", "A JSON Lines file; - is standard input",
                     store_in(flags->results), /*required=*/true},
                    {"--match", "FILE", "The match file, for names and the match clock",
                     store_in(flags->match_file)}},
      .run = [flags](command_context& program) {
        program.print_result(summarise(flags->results, flags->match_file));
        return 0;
      }};
}

}  // namespace cep::soccer

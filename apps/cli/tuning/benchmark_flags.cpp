#include "apps/cli/tuning/benchmark_flags.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "actors/coordinator/cores.hpp"
#include "apps/cli/commands.hpp"
#include "apps/cli/hosts/host_commands.hpp"
#include "apps/cli/topology_flags.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/plan/rules/rule_compiler.hpp"

namespace cep::cli {

std::optional<std::size_t> whole_flag(const char* flag, const std::optional<std::string>& text,
                                      std::size_t most) {
  if (!text) return std::nullopt;
  std::size_t number = 0;
  const char* const last = text->data() + text->size();
  const auto [end, problem] = std::from_chars(text->data(), last, number);
  if (problem == std::errc() && end == last && number >= 1 && number <= most) return number;
  throw user_error(
      fmt::format("{} must be a whole number from 1 to {}, not {}", flag, most, in_quotes(*text)));
}

std::string choice_flag(const char* flag, const std::optional<std::string>& text,
                        const std::vector<std::string>& choices) {
  std::string chosen = text.value_or(choices.front());
  if (std::find(choices.begin(), choices.end(), chosen) != choices.end()) return chosen;
  throw user_error(fmt::format("{} cannot be {}", flag, in_quotes(chosen)), {},
                   suggest(chosen, choices));
}

double rate_flag(const measuring_flags& flags) {
  // That of the soccer sensors.
  constexpr std::size_t usual_rate = 15'000;
  constexpr std::size_t highest_rate = 1'000'000'000;
  if (flags.rate == "off") return 0;
  return static_cast<double>(whole_flag("--rate", flags.rate, highest_rate).value_or(usual_rate));
}

benchmark_runner runner_for(const command& given, const registry& types, std::size_t cores) {
  return {types,
          {.cores = cores,
           .functions = &program_functions(),
           .rules = std::make_shared<rule_sets::rule_compiler>(spread_over_cores)},
          cluster_options_of(given),
          given.replay};
}

topology topology_at(const std::string& path, command given) {
  given.subject = path;
  return topology_from_file(given);
}

}  // namespace cep::cli

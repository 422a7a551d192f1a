// The commands that the soccer application adds to the program.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include <cep/command.hpp>

#include "apps/soccer/report/report.hpp"
#include "apps/soccer/simulator/simulator.hpp"

namespace cep {

/// The files of config/soccer, which the build puts in the program.
std::map<std::string_view, std::string_view> embedded_topologies();

}  // namespace cep

namespace cep::soccer {

/// `cep soccer`, which holds the next three. `report` is where the sink of a run keeps its figures.
command_spec soccer_command();
command_spec analyse_command(const std::shared_ptr<latest<report_state>>& report);
command_spec simulate_command();
command_spec summary_command();

/// `cep demo`: simulates a match, runs the pipeline on it and prints the report.
command_spec demo_command(const std::shared_ptr<latest<report_state>>& report);

/// --minutes and --seed. They write to `match`, which must outlive them.
std::vector<argument_spec> match_flags(simulator::options& match);

/// An argument_spec::take that writes to `target`, which must outlive it.
template <class Text>
auto store_in(Text& target) {
  return [&target](const std::string& text) { target = text; };
}

/// A flag that takes a file's name, which must not be empty. `target` must outlive it.
argument_spec file_flag(const std::string& name, const std::string& description,
                        std::optional<std::string>& target);

}  // namespace cep::soccer

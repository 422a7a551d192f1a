#include "tests/soccer/analysis/analysed.hpp"

#include <sstream>

#include <fmt/format.h>
#include <simdjson.h>

#include "tests/support/paths.hpp"

namespace cep::test {

std::vector<soccer_result> analysed::of(const std::string& query) const {
  const std::string start = R"({"query":")" + query + '"';
  std::vector<soccer_result> found;
  simdjson::dom::parser parser;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(start)) continue;
    auto& fields = found.emplace_back().fields;
    for (const auto [name, item] : simdjson::dom::object(parser.parse(line))) {
      fields[std::string(name)] = item.is_string() ? std::string(std::string_view(item))
                                  : item.type() == simdjson::dom::element_type::DOUBLE
                                      ? fmt::to_string(double(item))
                                      : simdjson::minify(item);
    }
  }
  return found;
}

std::string analysed::show(const std::string& query, const std::vector<std::string>& fields) const {
  std::string text;
  for (const soccer_result& each : of(query)) {
    if (!text.empty()) text += ';';
    for (const std::string& name : fields) {
      if (!text.empty()) text += ' ';
      text += name == "ts" ? fmt::format("{:.1f}", each.seconds()) : each.text(name);
    }
  }
  return text;
}

std::map<std::string, double> analysed::load(const std::string& field) const {
  std::map<std::string, double> sums;
  for (const soccer_result& each : of("load")) sums[each.text("player")] += each.number(field);
  return sums;
}

analysed analyse_file(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"soccer", "analyse", "--out=-"});
  return {run_cep({std::move(arguments)})};
}

analysed analyse_rows(std::string_view rows, std::vector<std::string> flags,
                      std::string_view metadata) {
  const scratch_folder folder;
  flags.push_back(folder.write("tracking", rows));
  if (!metadata.empty()) flags.push_back("--metadata=" + folder.write("match.xml", metadata));
  return analyse_file(std::move(flags));
}

}  // namespace cep::test

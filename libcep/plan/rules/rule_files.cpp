#include "libcep/plan/rules/rule_files.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/plan/query.hpp"
#include "libcep/sql/parser.hpp"

namespace cep::rule_sets {
namespace {

std::string rule_name_of(const std::shared_ptr<const document>& text) {
  constexpr std::string_view suffix = ".sql";
  std::string name = text->name.substr(text->name.rfind('/') + 1);
  if (name.size() > suffix.size() && name.ends_with(suffix))
    name.resize(name.size() - suffix.size());
  if (printable(name) == name) return name;
  throw user_error(in_quotes(name) + " cannot be the name of a rule", {text},
                   "give the file a name in UTF-8, with no control character");
}

rule_file read_rule(const std::shared_ptr<const document>& text, const engine_options& options,
                    const rule_compiler& compiler) {
  rule_file file{
      .name = rule_name_of(text), .text = text, .earlier = compiler.recall(*text, options)};
  if (file.earlier) {
    file.reads = file.earlier->reads;
  } else {
    file.script = std::make_unique<sql::script>(parse_rule(text, options));
    file.reads = names_in(*file.script).reads;
  }
  return file;
}

}  // namespace

sql::script parse_rule(const std::shared_ptr<const document>& text, const engine_options& options) {
  sql::script script = sql::parse(text->text, {text, 1, 1}, options);
  for (const sql::statement& each : script.statements) {
    if (const auto* table = std::get_if<sql::create_table>(&each)) {
      throw user_error("a rule cannot have a table or a file of its own", table->name.where,
                       "declare it under [sources], and read it by its name");
    }
    const auto* query = std::get_if<sql::query_statement>(&each);
    if (query == nullptr || !query->into) continue;
    throw user_error("a rule's rows go to its set, and so cannot go INTO anything else",
                     query->into->where, "to name a step of the rule, use CREATE VIEW or WITH");
  }
  return script;
}

rule_files read_rules(const std::vector<std::shared_ptr<const document>>& texts,
                      const engine_options& options, location where,
                      const rule_compiler& compiler) {
  rule_files rules{std::vector<rule_file>(texts.size()), std::move(where)};
  std::vector<std::vector<diagnostic>> mistakes(texts.size());
  compiler.in_stretches(texts.size(), [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) {
      try {
        rules.files[i] = read_rule(texts[i], options, compiler);
      } catch (const user_error& error) {
        mistakes[i] = error.problems();
      }
    }
  });
  std::vector<diagnostic> problems = in_turn(mistakes);
  std::erase_if(rules.files, [](const rule_file& each) { return !each.text; });
  std::ranges::sort(rules.files, {}, &rule_file::name);
  const auto twin = std::ranges::adjacent_find(rules.files, {}, &rule_file::name);
  if (twin != rules.files.end()) {
    problems.push_back({"two files give a rule the name " + in_quotes(twin->name), {twin->text}});
  }
  refuse_rules(std::move(problems), rules.where);
  return rules;
}

std::vector<sql::identifier> streams_read_by(const rule_files& rules) {
  std::vector<sql::identifier> streams;
  std::set<std::string_view> listed;
  for (const rule_file& file : rules.files) {
    for (const sql::identifier& name : file.reads) {
      if (listed.insert(name.text).second) streams.push_back(name);
    }
  }
  return streams;
}

std::vector<diagnostic> in_turn(const std::vector<std::vector<diagnostic>>& by_rule) {
  std::vector<diagnostic> all;
  for (const auto& each : by_rule) all.insert(all.end(), each.begin(), each.end());
  return all;
}

void refuse_rules(std::vector<diagnostic> problems, const location& where) {
  constexpr std::size_t most_shown = 10;
  if (problems.empty()) return;
  if (const std::size_t count = problems.size(); count > most_shown) {
    problems.resize(most_shown);
    problems.push_back({"these rules have " + counted(count, "mistake") + ", of which the first " +
                            std::to_string(most_shown) + " are shown",
                        where});
  }
  throw user_error(std::move(problems));
}

}  // namespace cep::rule_sets

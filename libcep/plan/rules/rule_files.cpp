#include "libcep/plan/rules/rule_files.hpp"

#include <algorithm>
#include <mutex>
#include <set>
#include <unordered_map>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/plan/query.hpp"
#include "libcep/sql/parser.hpp"

namespace cep::rule_sets {
namespace {

/// By path. It owns none of them, and a process has one, since a node compiles as its coordinator
/// does.
struct rules_in_use {
  std::mutex mutex;
  std::unordered_map<std::string, std::weak_ptr<const planned_rule>> by_path;
};

rules_in_use& in_use() {
  static rules_in_use all;
  return all;
}

std::shared_ptr<const planned_rule> recall(const document& text, const engine_options& options) {
  const std::lock_guard lock(in_use().mutex);
  const auto found = in_use().by_path.find(text.name);
  auto known = found == in_use().by_path.end() ? nullptr : found->second.lock();
  if (known && (known->text->text != text.text || known->options != options)) known.reset();
  return known;
}

std::string rule_name_of(const std::shared_ptr<const document>& text) {
  constexpr std::string_view suffix = ".sql";
  std::string name = text->name.substr(text->name.rfind('/') + 1);
  if (name.size() > suffix.size() && name.ends_with(suffix))
    name.resize(name.size() - suffix.size());
  if (printable(name) == name) return name;
  throw user_error(in_quotes(name) + " cannot be the name of a rule", {text},
                   "give the file a name in UTF-8, with no control character");
}

rule_file read_rule(const std::shared_ptr<const document>& text, const engine_options& options) {
  rule_file file{.name = rule_name_of(text), .text = text, .earlier = recall(*text, options)};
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
                      const engine_options& options, location where) {
  rule_files rules{.where = std::move(where)};
  rules.files.reserve(texts.size());
  std::vector<diagnostic> problems;
  for (const auto& text : texts) {
    try {
      rules.files.push_back(read_rule(text, options));
    } catch (const user_error& error) {
      problems.insert(problems.end(), error.problems().begin(), error.problems().end());
    }
  }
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

void remember(const std::vector<std::shared_ptr<const planned_rule>>& rules) {
  const std::lock_guard lock(in_use().mutex);
  std::erase_if(in_use().by_path, [](const auto& each) { return each.second.expired(); });
  for (const auto& each : rules) in_use().by_path[each->file] = each;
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

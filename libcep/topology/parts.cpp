#include "libcep/topology/parts.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <absl/strings/match.h>
#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/plan/query.hpp"
#include "libcep/plan/rules/rule_files.hpp"
#include "libcep/sql/parser.hpp"
#include "libcep/topology/document_file.hpp"
#include "libcep/topology/document_pattern.hpp"
#include "libcep/topology/sink_tables.hpp"

namespace cep {
namespace {

constexpr std::array<std::string_view, 4> kind_names{"source", "stage", "query", "sink"};

std::string_view to_string(part_kind kind) { return kind_names[static_cast<std::size_t>(kind)]; }

/// The keys that the topology itself understands, whatever the type.
std::vector<setting_spec> own_specs(part_kind kind) {
  const setting_spec type{.name = "type", .description = "What it is, such as \"file\"."};
  const setting_spec input{.name = "input",
                           .type = setting_type::text_list,
                           .description = "The stream that it reads, or a list of them.",
                           .required = true};
  const setting_spec instances{"instances", setting_type::integer};
  switch (kind) {
    case part_kind::source: return {type};
    case part_kind::stage:
      return {type, input, {"partition_by", setting_type::text_list}, instances};
    case part_kind::query:
      return {{"sql"},
              {"file", setting_type::path},
              {"files", setting_type::path},
              instances,
              {.name = "emit", .choices = {"final", "changes"}},
              {"state_ttl", setting_type::duration}};
    case part_kind::sink: break;
  }
  return {type, input};
}

template <class Type>
std::vector<std::string> type_names(const registry::by_name<Type>& types) {
  std::vector<std::string> names;
  names.reserve(types.size());
  for (const auto& each : types) names.push_back(each.first);
  return names;
}

bool accepts(const std::vector<setting_spec>& specs, const std::string& key) {
  return std::any_of(specs.begin(), specs.end(),
                     [&](const setting_spec& spec) { return spec.name == key; });
}

bool gives_defaults_to(const topology_table& defaults, const std::string& type_name) {
  return type_name.starts_with(defaults.name + ".");
}

std::vector<placed_text> placed(const std::vector<sql::identifier>& names) {
  std::vector<placed_text> texts;
  texts.reserve(names.size());
  for (const auto& name : names) texts.push_back({name.text, name.where});
  return texts;
}

class part_reader {
 public:
  part_reader(const topology& written, const registry& types, const engine_options& options,
              const rule_sets::rule_compiler& rules, problem_list& problems)
      : written_(written), types_(types), options_(options), rules_(rules), problems_(problems) {}

  topology_parts read() {
    for (const auto& table : written_.defaults) check_defaults(table);
    // Queries come first, since they say which of the sources' tables change a CREATE TABLE.
    std::vector<topology_part> queries;
    for (const auto& table : written_.queries) queries.push_back(read(part_kind::query, table));
    topology_parts found;
    for (const auto& table : written_.sources) {
      if (table.find("type") == nullptr && may_create(queries, table.name)) {
        found.table_changes.push_back(&table);
      } else {
        found.parts.push_back(read(part_kind::source, table));
      }
    }
    for (const auto& table : written_.stages) found.parts.push_back(read(part_kind::stage, table));
    found.sinks = written_.sinks;
    for (auto& query : queries) {
      add_sinks_of(query, found.sinks);
      found.parts.push_back(std::move(query));
    }
    for (const auto& table : found.sinks) found.parts.push_back(read(part_kind::sink, table));
    return found;
  }

 private:
  static bool may_create(const std::vector<topology_part>& queries, const std::string& name) {
    return std::any_of(queries.begin(), queries.end(), [&](const topology_part& query) {
      return (!query.script && !query.rules) || lists_name(query.tables, name);
    });
  }

  void add_sinks_of(topology_part& query, std::vector<topology_table>& sinks) {
    try {
      if (query.script) add_sink_tables(query.name, *query.script, query.folder, sinks);
    } catch (const user_error& error) {
      problems_.insert(problems_.end(), error.problems().begin(), error.problems().end());
      query.sound = false;
    }
  }

  void check_defaults(const topology_table& table) {
    std::vector<setting_spec> specs;
    std::vector<std::string> prefixes;
    bool is_used = false;
    for (const auto& [name, type] : types_.stages()) {
      const std::string prefix(owner_name(name));
      if (prefix != name && (prefixes.empty() || prefixes.back() != prefix)) {
        prefixes.push_back(prefix);
      }
      if (!gives_defaults_to(table, name)) continue;
      is_used = true;
      for (const setting_spec& spec : type.accepts) {
        if (!accepts(specs, spec.name)) specs.push_back(spec);
      }
    }
    if (!is_used) {
      problems_.push_back({"no stage type starts with " + in_quotes(table.name + "."), table.where,
                           suggest(table.name, prefixes)});
      return;
    }
    settings checked(specs);
    set_from_table(checked, specs, table, problems_);
  }

  topology_part read(part_kind kind, const topology_table& table) {
    const std::size_t earlier_problems = problems_.size();
    topology_part part{.kind = kind, .name = table.name, .where = table.where};
    check_name(table, problems_);
    if (kind == part_kind::query) {
      read_values(part, table, {});
      if (part.values.has("state_ttl") &&
          part.values.get<duration>("state_ttl") <= duration::zero())
        problems_.push_back({"'state_ttl' must be positive", part.values.where("state_ttl")});
      if (table.script) {
        part.script = table.script;
      } else if (part.values.was_set("files")) {
        read_rules(part);
      } else {
        part.script = read_script(part, table, problems_.size() == earlier_problems);
      }
      if (part.script) take_names(part, names_in(*part.script));
    } else if (kind == part_kind::source) {
      part.source = find_type(part, table, types_.sources(), written_.sources);
      if (part.source != nullptr) read_values(part, table, part.source->accepts);
    } else {
      read_stage(part, table);
    }
    part.sound = problems_.size() == earlier_problems;
    return part;
  }

  void read_stage(topology_part& part, const topology_table& table) {
    const bool is_sink = part.kind == part_kind::sink;
    part.stage = is_sink ? find_type(part, table, types_.sinks(), written_.sinks)
                         : find_type(part, table, types_.stages(), written_.stages);
    if (part.stage != nullptr) {
      read_values(part, is_sink ? table : with_defaults(table, *part.stage, written_),
                  part.stage->accepts);
    } else if (table.find("input") != nullptr) {
      // Without a type there is no telling which of the other keys are wrong.
      topology_table known = table;
      std::erase_if(known.entries, [&](const topology_entry& entry) {
        return entry.key == "type" || !accepts(own_specs(part.kind), entry.key);
      });
      read_values(part, known, {});
    }
  }

  void read_values(topology_part& part, const topology_table& table,
                   const std::vector<setting_spec>& type_specs) {
    std::vector<setting_spec> specs = own_specs(part.kind);
    specs.insert(specs.end(), type_specs.begin(), type_specs.end());
    part.values = read_settings(table, specs, problems_);
    if (part.kind == part_kind::source) return;
    if (part.kind != part_kind::query) part.inputs = read_list(table, part.values, "input");
    if (part.kind == part_kind::sink) return;
    part.partition_by = read_list(table, part.values, "partition_by");
    if (const auto count =
            integer_within(part.values, "instances", 1, max_parallelism, problems_)) {
      part.instances = static_cast<std::uint32_t>(*count);
    }
  }

  std::vector<placed_text> read_list(const topology_table& table, const settings& values,
                                     const std::string& key) {
    std::vector<placed_text> names = listed_names(table, values, key);
    if (values.was_set(key) && names.empty()) {
      problems_.push_back({in_quotes(key) + " is empty", values.where(key)});
    }
    return names;
  }

  template <class Type>
  const Type* find_type(const topology_part& part, const topology_table& table,
                        const registry::by_name<Type>& types,
                        const std::vector<topology_table>& siblings) {
    const topology_entry* entry = table.find("type");
    if (entry == nullptr) {
      problems_.push_back(missing_type(part, table, siblings, suggest("", type_names(types))));
      return nullptr;
    }
    if (const auto found = types.find(entry->spelling); found != types.end()) return &found->second;
    problems_.push_back(
        {entry->spelling.empty()
             ? "'type' must be the name of a type"
             : fmt::format("unknown {} type {}", to_string(part.kind), in_quotes(entry->spelling)),
         entry->value_place, suggest(entry->spelling, type_names(types))});
    return nullptr;
  }

  /// A table with no type is often meant to change another one, whose name it gets wrong.
  static diagnostic missing_type(const topology_part& part, const topology_table& table,
                                 const std::vector<topology_table>& siblings,
                                 const std::string& expected_types) {
    for (const topology_entry& entry : table.entries) {
      if (!is_slip_for(entry.key, "type")) continue;
      return {"unknown key " + in_quotes(entry.key), entry.key_place, suggest(entry.key, {"type"})};
    }
    std::vector<std::string> others;
    for (const topology_table& sibling : siblings) {
      if (sibling.find("type") != nullptr && sibling.where.file != table.where.file) {
        others.push_back(sibling.name);
      }
    }
    if (others.empty()) return {part.description() + " has no 'type'", table.where, expected_types};
    return {fmt::format("there is no {} {} to change, and a new one needs a 'type'",
                        to_string(part.kind), in_quotes(part.name)),
            table.where, suggest(part.name, others)};
  }

  std::shared_ptr<const sql::script> read_script(topology_part& part, const topology_table& table,
                                                 bool keys_are_sound) {
    const settings& values = part.values;
    if (values.was_set("sql") == values.was_set("file")) {
      if (!keys_are_sound) return nullptr;
      problems_.push_back({part.description() + " needs either 'sql' or 'file'" +
                               (values.was_set("sql") ? ", and has both" : ""),
                           values.where("file")});
      return nullptr;
    }
    try {
      return std::make_shared<const sql::script>(values.was_set("sql") ? parse_inline(part, table)
                                                                       : parse_file(part));
    } catch (const user_error& error) {
      problems_.insert(problems_.end(), error.problems().begin(), error.problems().end());
      return nullptr;
    }
  }

  void read_rules(topology_part& part) {
    const location& where = part.values.where("files");
    try {
      if (part.values.was_set("sql") || part.values.was_set("file"))
        throw user_error(part.description() + " has 'files', and so needs no 'sql' or 'file'",
                         where);
      const auto texts =
          read_documents(list_documents(part.values.get<std::string>("files"), where), where,
                         max_sql_file_bytes(), rules_);
      part.rules = std::make_shared<rule_sets::rule_files>(
          rule_sets::read_rules(texts, options_, where, rules_));
      part.inputs = placed(rule_sets::streams_read_by(*part.rules));
    } catch (const user_error& error) {
      problems_.insert(problems_.end(), error.problems().begin(), error.problems().end());
    }
  }

  std::size_t max_sql_file_bytes() const {
    return std::max(max_document_bytes, options_.max_query_bytes);
  }

  static void take_names(topology_part& part, const script_names& names) {
    part.inputs = placed(names.reads);
    part.tables = placed(names.tables);
    part.results = placed(names.results);
  }

  sql::script parse_inline(topology_part& part, const topology_table& table) const {
    part.folder = table.find("sql")->folder;
    return sql::parse(part.values.get<std::string>("sql"), part.values.where("sql"), options_);
  }

  sql::script parse_file(topology_part& part) const {
    const auto& path = part.values.get<std::string>("file");
    const auto file = read_document(path, part.values.where("file"), max_sql_file_bytes());
    part.folder = folder_of(path);
    return sql::parse(file->text, {file, 1, 1}, options_);
  }

  const topology& written_;
  const registry& types_;
  const engine_options& options_;
  const rule_sets::rule_compiler& rules_;
  problem_list& problems_;
};

}  // namespace

std::vector<placed_text> topology_part::names() const {
  std::vector<placed_text> all{{name, where}};
  all.insert(all.end(), tables.begin(), tables.end());
  all.insert(all.end(), results.begin(), results.end());
  return all;
}

std::string topology_part::description() const {
  return fmt::format("the {} {}", to_string(kind), in_quotes(name));
}

topology_parts read_parts(const topology& written, const registry& types,
                          const engine_options& options, const rule_sets::rule_compiler& rules,
                          problem_list& problems) {
  return part_reader(written, types, options, rules, problems).read();
}

topology_table with_defaults(topology_table table, const stage_type& type,
                             const topology& written) {
  std::vector<const topology_table*> sources;
  for (const auto& defaults : written.defaults) {
    if (gives_defaults_to(defaults, type.name)) sources.push_back(&defaults);
  }
  std::sort(sources.begin(), sources.end(),
            [](const auto* left, const auto* right) { return left->name > right->name; });
  for (const topology_table* defaults : sources) {
    for (const topology_entry& entry : defaults->entries) {
      if (accepts(type.accepts, entry.key) && table.find(entry.key) == nullptr) table.put(entry);
    }
  }
  return table;
}

bool lists_name(const std::vector<placed_text>& names, std::string_view name) {
  return std::any_of(names.begin(), names.end(),
                     [&](const placed_text& each) { return same_name(each.text, name); });
}

}  // namespace cep

#include "apps/cli/topology_flags.hpp"

#include <algorithm>
#include <utility>

#include <unistd.h>

#include "apps/cli/console.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/plan/bind/table_options.hpp"
#include "libcep/plan/query.hpp"
#include "libcep/sql/parser.hpp"
#include "libcep/topology/document_file.hpp"
#include "libcep/topology/load.hpp"
#include "libcep/topology/parts.hpp"
#include "libcep/topology/table_access.hpp"

namespace cep::cli {
namespace {

void put_text(topology_table& table, const std::string& key, const placed_text& value) {
  table.put({.key = key,
             .value = value.text,
             .spelling = value.text,
             .key_place = value.where,
             .value_place = value.where});
}

void apply_overrides(topology& target, const override_flags& flags) {
  const auto put = [&](const char* flag, const char* key, const std::string& text) {
    put_text(target.engine, key, {text, start_of_text(flag, text)});
  };
  if (flags.threads) put("--threads", "threads", *flags.threads);
  if (flags.batch_rows) put("--batch-rows", "batch_rows", *flags.batch_rows);
  if (flags.strict) put("--strict", "strict", "true");
  for (const std::string& assignment : flags.assignments) apply_override(target, assignment);
}

/// "NAME=VALUE", or "VALUE" with an empty name.
struct named_argument {
  placed_text name;
  placed_text value;
};

named_argument split_argument(const std::string& flag, const std::string& argument) {
  const location start = start_of_text(flag, argument);
  const std::size_t equals = argument.find('=');
  // The value may be an expression, with an equals sign of its own.
  if (equals == std::string::npos || (flag == "--time" && argument.find_first_of(" (") < equals))
    return {{"", start}, {argument, start}};
  const std::string name = argument.substr(0, equals);
  const auto column = static_cast<std::uint32_t>(count_characters(name) + 2);
  return {{name, start}, {argument.substr(equals + 1), {start.file, 1, column}}};
}

bool mentions(const std::vector<sql::identifier>& names, const std::string& name) {
  return std::any_of(names.begin(), names.end(), [&](const sql::identifier& each) {
    return same_name(each.text, name) || same_name(owner_name(each.text), name);
  });
}

bool is_name_of_sql_file(const std::string& argument) {
  return argument.ends_with(".sql") && argument.find_first_of(" \t\n") == std::string::npos;
}

/// The first keys of ORDER BY, for as long as they are columns of the result, as `order_by` takes
/// them.
std::vector<std::string> shown_order(const sql::query& query) {
  const std::vector<sql::named_expression>& items = query.branches.front().items;
  const auto name_of = [](const sql::named_expression& item) {
    if (item.name) return item.name->text;
    return item.value.kind == sql::expression_kind::name ? item.value.path.back().text
                                                         : std::string();
  };
  std::vector<std::string> order;
  for (const sql::sort_key& each : query.order_by) {
    const auto* number = std::get_if<std::int64_t>(&each.key.constant);
    const bool is_place = number != nullptr && *number >= 1 && *number <= std::ssize(items);
    const std::string name = name_of(is_place ? items[static_cast<std::size_t>(*number - 1)]
                                              : sql::named_expression{each.key});
    const auto shows = [&](const sql::named_expression& item) {
      return same_name(name_of(item), name) ||
             (item.value.kind == sql::expression_kind::star && item.value.path.empty() &&
              item.value.arguments.empty());
    };
    if (name.empty() || std::ranges::none_of(items, shows)) break;
    order.push_back(name + (each.descending ? " DESC" : ""));
  }
  return order;
}

class query_builder {
 public:
  explicit query_builder(const command& given) : given_(given) {}

  topology build(const std::string& format) && {
    const placed_text text = read_sql();
    script_ = sql::parse(text.text, text.where, limits());
    names_ = names_in(script_);
    for (const auto& table : names_.tables) table_named(made_.sources, table.text, table.where);
    for (const std::string& argument : given_.query.from) add_source(argument);
    check_reads();
    apply_to_sources("--time", "time", given_.query.time);
    apply_to_sources("--delay", "delay", given_.query.delay);
    apply_to_sources("--late", "late", given_.query.late);
    if (!problems_.empty()) throw user_error(problems_);
    for (topology_table& source : made_.sources) provide_proctime(source);
    std::erase_if(made_.sources, [](const topology_table& each) { return each.entries.empty(); });
    add_query_and_sink(text, format);
    apply_overrides(made_, given_.overrides);
    drop_unread_sources();
    return std::move(made_);
  }

 private:
  /// The parser's limits may themselves be changed by --set.
  engine_options limits() const {
    topology overridden;
    apply_overrides(overridden, given_.overrides);
    problem_list reported_later;
    return read_engine_options(overridden.engine, {}, reported_later);
  }

  placed_text read_sql() {
    const auto& file = given_.query.file;
    if (given_.subject && is_name_of_sql_file(*given_.subject)) {
      throw user_error("expected SQL, not the name of a file", {},
                       "write -f " + printable(*given_.subject));
    }
    if (given_.subject && !file) return {*given_.subject, start_of_text("query", *given_.subject)};
    if (given_.subject || !file) {
      throw user_error("give the SQL either as an argument or with -f FILE", {},
                       "for example: cep query \"SELECT * FROM t\" --from t=trades.csv");
    }
    const auto read =
        read_document(*file, {}, std::max(max_document_bytes, limits().max_query_bytes));
    made_.files.push_back(*file);
    return {read->text, {read, 1, 1}};
  }

  topology_table* find_source(const std::string& name) {
    for (topology_table& source : made_.sources) {
      if (same_name(source.name, name)) return &source;
    }
    return nullptr;
  }

  std::vector<std::string> source_names() const {
    std::vector<std::string> names;
    names.reserve(made_.sources.size());
    for (const topology_table& source : made_.sources) names.push_back(source.name);
    return names;
  }

  void add_source(const std::string& argument) {
    const auto [name, path] = split_argument("--from", argument);
    if (name.text.empty()) {
      problems_.push_back({"expected NAME=PATH", name.where, "for example: --from t=trades.csv"});
      return;
    }
    topology_table* source = find_source(name.text);
    if (source == nullptr) {
      source = &table_named(made_.sources, name.text, name.where);
      put_text(*source, "type", {"file", name.where});
    }
    if (source->find("path") != nullptr) {
      problems_.push_back({in_quotes(name.text) + " is given twice", name.where,
                           "name several files with a glob in quotes, or give each its own name"});
    }
    put_text(*source, "path", path);
  }

  void check_reads() {
    if (!problems_.empty()) return;
    for (const sql::identifier& name : names_.reads) {
      const std::string owner(owner_name(name.text));
      if (find_source(name.text) != nullptr || find_source(owner) != nullptr) continue;
      const std::string nearest = suggest(owner, source_names());
      problems_.push_back({"unknown table " + in_quotes(name.text), name.where,
                           (nearest.empty() ? "" : nearest + "\n  ") +
                               "name its file with --from " + printable(owner) + "=PATH"});
    }
  }

  /// A value for one source wins over a value for all, in whichever order they come.
  void apply_to_sources(const std::string& flag, const std::string& key,
                        const std::vector<std::string>& arguments) {
    std::optional<placed_text> for_all;
    for (const std::string& argument : arguments) {
      const auto [name, value] = split_argument(flag, argument);
      topology_table* source = find_source(name.text);
      if (name.text.empty() ? for_all.has_value() : source != nullptr && source->find(key)) {
        problems_.push_back({flag + " is given twice for the same source", name.where,
                             "write " + flag + " NAME=... once for each source"});
      } else if (name.text.empty()) {
        for_all = value;
      } else if (source != nullptr) {
        put_text(*source, key, value);
      } else {
        problems_.push_back({"unknown source " + in_quotes(name.text), name.where,
                             suggest(name.text, source_names())});
      }
    }
    if (!for_all) return;
    if (made_.sources.empty()) problems_.push_back({"there is no source for this", for_all->where});
    for (topology_table& source : made_.sources) {
      if (source.find(key) == nullptr) put_text(source, key, *for_all);
    }
  }

  bool is_written(const std::string& name) const {
    return std::ranges::any_of(written_tables(script_), [&](const sql::create_table* table) {
      return same_name(table->name.text, name);
    });
  }

  std::string unused_name(std::string name) {
    while (find_source(name) != nullptr || mentions(names_.tables, name) ||
           mentions(names_.results, name) || is_written(name)) {
      name += '_';
    }
    return name;
  }

  /// A CREATE TABLE sees to this itself.
  void provide_proctime(topology_table& source) const {
    if (source.find("type") == nullptr || !is_pipe(spelling_of(source, "path"))) return;
    const proctime_use use = proctime_use_in(script_);
    if (use != proctime_use::none) put_text(source, "arrival_time", {std::string(proctime_column)});
    if (use == proctime_use::as_time) put_text(source, "time", {std::string(proctime_column)});
  }

  const sql::query_statement* last_query() const {
    const sql::query_statement* last = nullptr;
    for (const auto& each : script_.statements) {
      if (const auto* query = std::get_if<sql::query_statement>(&each)) last = query;
    }
    return last;
  }

  void add_query_and_sink(const placed_text& text, const std::string& format) {
    topology_table query{unused_name("query")};
    put_text(query, "sql", text);
    query.entries.back().folder = folder_of(given_.query.file.value_or(""));
    if (const auto& emit = given_.query.emit)
      put_text(query, "emit", {*emit, start_of_text("--emit", *emit)});
    if (const auto& ttl = given_.query.state_ttl)
      put_text(query, "state_ttl", {*ttl, start_of_text("--state-ttl", *ttl)});
    made_.queries.push_back(query);

    const sql::query_statement* last = last_query();
    for (const sql::create_table* table : written_tables(script_)) {
      const std::vector<table_setting> options = connector_of(*table, table_role::sink).settings;
      const bool prints =
          std::ranges::count(options, setting_value(std::string("-")), &table_setting::value) > 0;
      if (prints && given_.format && made_.sinks.empty())
        put_format(table_named(made_.sinks, table->name.text, table->name.where), format);
    }
    if (last == nullptr || !last->into || !is_written(last->into->text))
      add_output(query.name, last, format);
  }

  static void put_format(topology_table& sink, const std::string& format) {
    put_text(sink, "format", {format, start_of_text("--format", format)});
  }

  void add_output(const std::string& query, const sql::query_statement* last, std::string format) {
    topology_table sink{unused_name("output")};
    put_text(sink, "type", {"file"});
    put_text(sink, "input", {query});
    put_text(sink, "path", {"-"});
    const bool changes =
        last != nullptr && !last->describes && (last->emit || given_.query.emit == "changes");
    if (changes && !given_.format && format == "table" && can_redraw(STDOUT_FILENO))
      format = "live";
    put_format(sink, format);
    if (changes && format == "live") put_setting(sink, "order_by", shown_order(last->body));
    made_.sinks.push_back(std::move(sink));
  }

  void drop_unread_sources() {
    std::erase_if(made_.sources, [&](const topology_table& source) {
      if (source.find("type") == nullptr || mentions(names_.reads, source.name)) return false;
      print_warning({"the query does not read " + in_quotes(source.name), source.where});
      return true;
    });
  }

  const command& given_;
  sql::script script_;
  script_names names_;
  topology made_;
  problem_list problems_;
};

}  // namespace

topology topology_from_file(const command& given) {
  if (!given.subject) throw user_error("name a topology file, or give SQL");
  topology loaded = load_topology(*given.subject);
  apply_overrides(loaded, given.overrides);
  return loaded;
}

std::vector<recording> recordings_of(const command& given) {
  std::vector<recording> recordings;
  for (const std::string& argument : given.query.from) {
    const location where = start_of_text("--from", argument);
    const std::size_t equals = argument.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw user_error("expected NAME=FILE", where, "for example: --from trades=recorded.csv");
    }
    recordings.push_back({argument.substr(0, equals), argument.substr(equals + 1), where});
  }
  return recordings;
}

topology topology_from_query(const command& given, const std::string& format) {
  return query_builder(given).build(format);
}

}  // namespace cep::cli

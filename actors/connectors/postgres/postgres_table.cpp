#include "actors/connectors/postgres/postgres_table.hpp"

#include <algorithm>

#include "libcep/diagnostics/wording.hpp"

namespace cep {

std::vector<setting_spec> postgres_settings() {
  return {{.name = "url_env",
           .description = "The environment variable that holds the server's URL.",
           .required = true},
          {.name = "table", .description = "TABLE, or SCHEMA.TABLE.", .required = true}};
}

postgres_table postgres_table_of(const stage_setup& setup) {
  const auto& given = setup.values.get<std::string>("table");
  const auto as_sql = [&](const std::string& name) {
    check_postgres_name(name, setup.values.where("table"));
    return quoted_name(name);
  };
  const std::size_t dot = given.find('.');
  const bool has_schema = dot != std::string::npos;
  const std::string prefix = has_schema ? as_sql(given.substr(0, dot)) + "." : "";
  const std::string quoted = prefix + as_sql(given.substr(has_schema ? dot + 1 : 0));
  return {postgres_url_of(setup), "PostgreSQL's table " + in_quotes(given), prefix, quoted};
}

void check_postgres_name(const std::string& name, const location& where) {
  constexpr std::size_t longest = 63;
  if (!name.empty() && name.size() <= longest && name.find('\0') == std::string::npos) return;
  throw user_error(in_quotes(name) + " cannot be a name in PostgreSQL", where,
                   "give it one of 1 to 63 bytes");
}

std::optional<std::vector<postgres_column>> columns_of_table(postgres_connection& server,
                                                             const std::string& quoted) {
  const auto found = server.run(
      "SELECT attname, format_type(coalesce(nullif(typbasetype, 0), atttypid),"
      " greatest(atttypmod, typtypmod)) FROM pg_attribute JOIN pg_type t ON t.oid = atttypid"
      " WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
      {quoted});
  if (found->size() == 0) return std::nullopt;
  std::vector<postgres_column> columns(found->size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i] = {std::string(found->at(i, 0).value_or("")),
                  std::string(found->at(i, 1).value_or(""))};
  }
  return columns;
}

const postgres_column& column_called(const std::vector<postgres_column>& columns,
                                     const std::string& name) {
  schema names(columns.size());
  std::ranges::transform(columns, names.begin(),
                         [](const postgres_column& each) { return field{each.name}; });
  if (const auto index = find_column(names, name)) return columns[*index];
  throw run_error("it has no column " + in_quotes(name) + "; " +
                  suggest(name, column_names(names)));
}

}  // namespace cep

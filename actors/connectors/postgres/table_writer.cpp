#include "actors/connectors/postgres/table_writer.hpp"

#include <numeric>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "actors/connectors/sink/queued_rows.hpp"

namespace cep {
namespace {

/// A temporary table, which every commit empties.
constexpr std::string_view incoming = R"(pg_temp."cep incoming")";

std::string postgres_type_for(data_type type) {
  if (is_decimal(type)) return fmt::format("numeric({}, {})", precision_of(type), scale_of(type));
  if (type == number_type) return "numeric";
  switch (type) {
    case data_type::boolean: return "boolean";
    case data_type::bigint: return "bigint";
    case data_type::real: return "double precision";
    case data_type::varchar: return "text";
    case data_type::timestamp: return "timestamptz";
    case data_type::interval: return "interval";
    default: return "jsonb";
  }
}

void create_table(postgres_connection& server, const std::string& table, const copy_shape& shape) {
  std::string items = absl::StrJoin(shape.columns, ", ", [](std::string* out, const field& each) {
    *out += quoted_name(each.name) + " " + postgres_type_for(each.type);
  });
  if (!shape.key.empty()) {
    // NULL is a group like any other, and a primary key would refuse it.
    constexpr int first_with_null_keys = 15;
    items +=
        fmt::format(", UNIQUE {}({})",
                    server.major_version() >= first_with_null_keys ? "NULLS NOT DISTINCT " : "",
                    absl::StrJoin(shape.key, ", ", [&](std::string* out, std::size_t each) {
                      *out += quoted_name(shape.columns[each].name);
                    }));
  }
  server.run(fmt::format("CREATE TABLE {} ({})", table, items));
}

}  // namespace

postgres_writer::postgres_writer(postgres_connection& server, const postgres_table& table,
                                 copy_shape shape)
    : server_(server), shape_(std::move(shape)) {
  const auto present = columns_of_table(server_, table.quoted);
  if (!present) create_table(server_, table.quoted, shape_);
  std::vector<std::string> names;
  names.reserve(shape_.columns.size());
  for (const field& each : shape_.columns) {
    names.push_back(quoted_name(present ? column_called(*present, each.name).name : each.name));
  }
  copy_ = fmt::format("COPY {} ({}) FROM STDIN", table.quoted, absl::StrJoin(names, ", "));
  if (has_key()) prepare_changes(table.quoted, names);
}

void postgres_writer::prepare_changes(const std::string& table,
                                      const std::vector<std::string>& names) {
  std::vector<std::size_t> all(names.size());
  std::iota(all.begin(), all.end(), 0);
  // In the form, {0} is a column's name in the table, and c{1} its name among the incoming rows.
  const auto list = [&](const std::vector<std::size_t>& columns, const char* form,
                        const char* separator = ", ") {
    return absl::StrJoin(columns, separator, [&](std::string* out, std::size_t each) {
      *out += fmt::format(fmt::runtime(form), names[each], each);
    });
  };
  server_.run(
      fmt::format("CREATE TEMP TABLE {} ON COMMIT DELETE ROWS AS SELECT true AS is_gone, {} FROM "
                  "{} WITH NO DATA",
                  incoming, list(all, "{0} AS c{1}"), table));
  copy_ = fmt::format("COPY {} FROM STDIN", incoming);
  const std::string deletion = fmt::format("DELETE FROM {} t USING {} s WHERE", table, incoming);
  delete_ =
      fmt::format("{} s.is_gone AND {};", deletion, list(shape_.key, "t.{0} = s.c{1}", " AND "));
  // No index serves this, and to most unique ones NULL is no conflict.
  delete_null_keys_ =
      fmt::format("{} ({}) AND {};", deletion, list(shape_.key, "s.c{1} IS NULL", " OR "),
                  list(shape_.key, "t.{0} IS NOT DISTINCT FROM s.c{1}", " AND "));
  std::vector<std::size_t> others = all;
  for (const std::size_t each : shape_.key) std::erase(others, each);
  upsert_ =
      fmt::format("INSERT INTO {} ({}) SELECT {} FROM {} WHERE NOT is_gone ON CONFLICT ({}) DO {}",
                  table, list(all, "{0}"), list(all, "c{1}"), incoming, list(shape_.key, "{0}"),
                  others.empty() ? "NOTHING" : "UPDATE SET " + list(others, "{0} = excluded.{0}"));
}

void postgres_writer::write(payload rows) {
  if (!has_key()) return server_.copy(copy_, rows.text);
  std::unordered_map<std::optional<std::string>, std::size_t> last_of_key;
  for (payload rest = rows; !rest.text.empty(); rest.take_row()) {
    last_of_key[address_of(rest).key] = rest.index;
  }
  std::string lines;
  bool has_deletions = false;
  bool has_null_keys = false;
  while (!rows.text.empty()) {
    const row_address& address = address_of(rows);
    const bool is_last = last_of_key.at(address.key) == rows.index;
    const std::string_view line = rows.take_row();
    if (!is_last) continue;
    has_deletions = has_deletions || address.is_deletion;
    has_null_keys = has_null_keys || has_null_key(line, shape_);
    lines.append(address.is_deletion ? "t\t" : "f\t").append(line);
  }
  server_.copy(copy_, lines);
  server_.run((has_deletions ? delete_ : "") + (has_null_keys ? delete_null_keys_ : "") + upsert_);
}

}  // namespace cep

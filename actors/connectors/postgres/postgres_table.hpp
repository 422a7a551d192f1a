// What the PostgreSQL source and sink share: their settings, and the table that those name.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "actors/connectors/postgres/connection.hpp"

namespace cep {

std::vector<setting_spec> postgres_settings();

struct postgres_table {
  std::string url;
  /// For messages, so it holds no secret.
  std::string name;
  /// As SQL: the schema with its dot, if one was named, and the whole name.
  std::string schema_prefix;
  std::string quoted;
};

/// Throws user_error if the settings will not do.
postgres_table postgres_table_of(const stage_setup& setup);

/// Throws user_error, at `where`, for a name that the server would refuse or cut short.
void check_postgres_name(const std::string& name, const location& where);

struct postgres_column {
  std::string name;
  /// As the server spells it: "numeric(10,2)". A domain has that which it is made of.
  std::string type;
};

/// Nothing if there is no such table or view. Throws postgres_error.
std::optional<std::vector<postgres_column>> columns_of_table(postgres_connection& server,
                                                             const std::string& quoted);

/// The column of exactly this name, or else the first whose name differs only in letter case.
/// Throws run_error if there is none.
const postgres_column& column_called(const std::vector<postgres_column>& columns,
                                     const std::string& name);

}  // namespace cep

// Puts a sink's rows into its table, within a transaction of the caller's.
#pragma once

#include <cstddef>
#include <string>

#include "actors/connectors/postgres/copy_format.hpp"
#include "actors/connectors/postgres/postgres_table.hpp"
#include "cep/connector.hpp"

namespace cep {

/// Every member throws postgres_error.
class postgres_writer {
 public:
  /// Creates the table if it is missing. Throws run_error if it lacks a column. A connection can
  /// have only one of these, and outlives it.
  postgres_writer(postgres_connection& server, const postgres_table& table, copy_shape shape);

  bool has_key() const { return !shape_.key.empty(); }
  /// Appends the rows; or, with a key, leaves each key as its last row has it.
  void write(payload rows);

 private:
  void prepare_changes(const std::string& table, const std::vector<std::string>& names);

  postgres_connection& server_;
  copy_shape shape_;
  /// Statements.
  std::string copy_;
  std::string delete_;
  std::string delete_null_keys_;
  std::string upsert_;
};

}  // namespace cep

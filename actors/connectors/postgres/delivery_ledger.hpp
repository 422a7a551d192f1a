// The table `cep_delivered`, which says which of a sink's rows the server has. It is written in the
// transaction of those rows, so it is right whoever dies and whatever answer is lost.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "actors/connectors/postgres/postgres_table.hpp"
#include "cep/connector.hpp"

namespace cep {

/// What the ledger says of the first rows of a payload.
struct ledger_answer {
  enum class kind : std::uint8_t {
    /// They come after all that the server has.
    fresh,
    delivered,
    /// Later ones were delivered, so these had been refused.
    passed_over,
    /// Other rows were delivered under their numbers.
    different,
  };

  kind is = kind::fresh;
  /// How many rows that holds for.
  std::uint64_t rows = UINT64_MAX;
};

/// Every member throws postgres_error, and is called within a transaction.
class delivery_ledger {
 public:
  /// Creates the table if it is missing. With `is_resumable`, a later run may ask of these rows.
  delivery_ledger(postgres_connection& server, const postgres_table& table, bool is_resumable);

  /// It first waits for any transaction of the same sink, as of a process that was killed.
  ledger_answer ask(payload rows);
  /// The payload's rows and all later ones count as fresh again.
  void forget_from(const payload& rows);
  void record(payload rows);
  /// No row of the series will be offered again.
  void close(std::uint64_t series);

 private:
  /// $1 and $2 of every statement, and then the rest.
  std::vector<std::string> parameters(std::uint64_t series,
                                      std::vector<std::string> rest = {}) const;

  postgres_connection& server_;
  std::string ledger_;
  std::string target_;
  bool is_resumable_;
};

}  // namespace cep

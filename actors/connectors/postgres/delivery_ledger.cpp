// A row of the ledger stands for a range of a sink's rows, and holds a hash of each. That which
// begins at 0 has no hashes, and stands for all the rows that no run will compute again.

#include "actors/connectors/postgres/delivery_ledger.hpp"

#include <algorithm>
#include <utility>

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include "actors/connectors/sink/queued_rows.hpp"
#include "libcep/data/parse_value.hpp"
#include "libcep/formats/text_digest.hpp"

namespace cep {
namespace {

constexpr std::string_view own_ranges = "series = $1 AND target = $2";

std::string as_bigint(std::uint64_t number) {
  return std::to_string(static_cast<std::int64_t>(number));
}

std::uint64_t number_in(const postgres_rows& found, std::size_t field) {
  return static_cast<std::uint64_t>(parse_bigint(found.at(0, field).value_or("")).value_or(0));
}

std::uint32_t take_row_hash(payload& rows) {
  const bool is_deletion = address_of(rows).is_deletion;
  return static_cast<std::uint32_t>(extend_digest(is_deletion ? 1 : 0, rows.take_row()));
}

}  // namespace

delivery_ledger::delivery_ledger(postgres_connection& server, const postgres_table& table,
                                 bool is_resumable)
    : server_(server),
      ledger_(table.schema_prefix + "cep_delivered"),
      target_(table.quoted),
      is_resumable_(is_resumable) {
  // IF NOT EXISTS would need the right to create tables.
  if (columns_of_table(server_, ledger_)) return;
  server_.run("CREATE TABLE " + ledger_ +
              " (series bigint, target text, first_row bigint, next_row bigint NOT NULL,"
              " hashes bytea, PRIMARY KEY (series, target, first_row))");
}

std::vector<std::string> delivery_ledger::parameters(std::uint64_t series,
                                                     std::vector<std::string> rest) const {
  rest.insert(rest.begin(), {as_bigint(series), target_});
  return rest;
}

ledger_answer delivery_ledger::ask(payload rows) {
  using kind = ledger_answer::kind;
  const std::uint64_t series = rows.whole->form->series;
  const std::uint64_t number = number_of(rows);
  server_.run("SELECT pg_advisory_xact_lock($1)", {as_bigint(series)});
  const auto found =
      server_.run(fmt::format("SELECT first_row, next_row, encode(hashes, 'hex') FROM {}"
                              " WHERE {} AND next_row > $3 ORDER BY first_row LIMIT 1",
                              ledger_, own_ranges),
                  parameters(series, {as_bigint(number)}));
  if (found->size() == 0) return {};
  const std::uint64_t first = number_in(*found, 0);
  const std::uint64_t count = number_in(*found, 1) - number;
  if (first > number) return {kind::passed_over, first - number};
  const auto digits = found->at(0, 2);
  if (!digits) return {kind::delivered, count};
  const std::string bytes = absl::HexStringToBytes({digits->data(), digits->size()});
  decoder hashes(bytes);
  hashes.take((number - first) * sizeof(std::uint32_t));
  std::uint64_t same = 0;
  while (same < count && !rows.text.empty() &&
         take_row_hash(rows) == hashes.read<std::uint32_t>()) {
    ++same;
  }
  return same > 0 ? ledger_answer{kind::delivered, same} : ledger_answer{kind::different};
}

void delivery_ledger::forget_from(const payload& rows) {
  const auto given = parameters(rows.whole->form->series, {as_bigint(number_of(rows))});
  server_.run(fmt::format("DELETE FROM {} WHERE {} AND first_row >= $3", ledger_, own_ranges),
              given);
  server_.run(
      fmt::format("UPDATE {} SET next_row = $3 WHERE {} AND next_row > $3", ledger_, own_ranges),
      given);
}

void delivery_ledger::record(payload rows) {
  const std::uint64_t series = rows.whole->form->series;
  const std::uint64_t first = number_of(rows);
  encoder hashes;
  while (!rows.text.empty()) hashes.write(take_row_hash(rows));
  const std::uint64_t next = number_of(rows);
  const std::uint64_t settled = is_resumable_ ? std::min(rows.whole->settled, first) : next;
  if (is_resumable_) {
    server_.run(fmt::format("INSERT INTO {} VALUES ($1, $2, $3, $4, decode($5, 'hex'))", ledger_),
                parameters(series, {as_bigint(first), as_bigint(next),
                                    absl::BytesToHexString(hashes.bytes())}));
  }
  server_.run(
      fmt::format(
          "WITH merged AS (DELETE FROM {0} WHERE {1} AND first_row > 0 AND next_row <= $3)"
          " INSERT INTO {0} AS l VALUES ($1, $2, 0, $3) ON CONFLICT (series, target, first_row)"
          " DO UPDATE SET next_row = $3 WHERE l.next_row < $3",
          ledger_, own_ranges),
      parameters(series, {as_bigint(settled)}));
}

void delivery_ledger::close(std::uint64_t series) {
  server_.run(fmt::format("DELETE FROM {} WHERE {}", ledger_, own_ranges), parameters(series));
}

}  // namespace cep

// The sink that appends rows to a table of PostgreSQL, or keeps one up to date by a key.

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "actors/connectors/connectors.hpp"
#include "actors/connectors/postgres/delivery_ledger.hpp"
#include "actors/connectors/postgres/table_writer.hpp"
#include "actors/connectors/sink/feed_sink.hpp"

namespace cep {
namespace {

/// So that a checkpoint never counts on a commit that the server may lose, and a client that has
/// vanished does not keep its successor waiting.
constexpr const char* sink_session_settings =
    "SELECT set_config('synchronous_commit', 'on', false)"
    " WHERE current_setting('synchronous_commit') = 'off';"
    "SET idle_in_transaction_session_timeout = '60s';"
    "SET default_transaction_isolation = 'read committed'";
/// Sinks that start together would create the same table.
constexpr const char* creation_lock = "SELECT pg_advisory_xact_lock(hashtext('cep_delivered'))";

payload first_rows_of(payload rows, std::uint64_t count) {
  payload rest = rows;
  for (; count > 0 && !rest.text.empty(); --count) rest.take_row();
  rows.text.remove_suffix(rest.text.size());
  return rows;
}

class postgres_client final : public sink_client {
 public:
  postgres_client(postgres_table table, bool is_resumable, back_off& link)
      : table_(std::move(table)), is_resumable_(is_resumable), link_(link) {}

  std::size_t deliver(payload rows, const std::stop_token& stop) override {
    try {
      if (!session_ || session_->header != rows.header) open(rows.header, stop);
      session_->server->heed(stop);
      series_ = rows.whole->form->series;
      return deliver_or_halve(first_rows_of(rows, most_rows_));
    } catch (const postgres_error& error) {
      session_.reset();
      if (error.may_pass()) throw peer_error(error.what());
      throw;
    }
  }

  bool finish(const std::stop_token& /*stop*/) override {
    try {
      if (session_ && !is_resumable_) session_->ledger.close(series_);
    } catch (const postgres_error&) {
      // The rows have arrived, and their record does no harm.
      session_.reset();
    }
    return true;
  }

 private:
  /// A connection, for the rows of one header.
  struct session {
    std::string header;
    std::unique_ptr<postgres_connection> server;
    delivery_ledger ledger;
    postgres_writer writer;
  };

  void open(std::string_view header, const std::stop_token& stop) {
    session_.reset();
    auto owned = connect_to_postgres(table_.url, stop);
    postgres_connection& server = *owned;
    server.run(sink_session_settings);
    server.run(std::string("BEGIN; ") + creation_lock);
    session_.emplace(session{std::string(header), std::move(owned),
                             delivery_ledger(server, table_, is_resumable_),
                             postgres_writer(server, table_, shape_in_header(header))});
    server.run("COMMIT");
  }

  /// The server refuses all for the sake of one, so ever fewer are tried until that one is alone.
  std::size_t deliver_or_halve(const payload& rows) {
    try {
      session_->server->run("BEGIN");
      const std::size_t bytes = write_unless_delivered(rows);
      session_->server->run("COMMIT");
      most_rows_ = std::min(2 * most_rows_, most_rows_at_once);
      return bytes;
    } catch (const postgres_error& error) {
      if (!error.blames_a_row()) throw;
      session_->server->run("ROLLBACK");
      const auto count = static_cast<std::uint64_t>(std::ranges::count(rows.text, '\n'));
      if (count == 1) throw refused_row(error.what());
      most_rows_ = count / 2;
      return 0;
    }
  }

  std::size_t write_unless_delivered(payload rows) {
    using kind = ledger_answer::kind;
    const ledger_answer known = session_->ledger.ask(rows);
    rows = first_rows_of(rows, known.rows);
    if (known.is == kind::delivered) return rows.text.size();
    // The later rows of a key have to come after this one again.
    const bool has_key = session_->writer.has_key();
    if (known.is == kind::different || (known.is == kind::passed_over && has_key)) {
      session_->ledger.forget_from(rows);
    }
    session_->writer.write(rows);
    session_->ledger.record(rows);
    if (known.is == kind::different) {
      link_.warn(fmt::format(
          "row {} differs from the one that {} got before the run was interrupted, so it and all "
          "later rows are written, and what the table got then stays",
          number_of(rows), table_.name));
    }
    return rows.text.size();
  }

  static constexpr std::uint64_t most_rows_at_once = 1U << 20U;

  postgres_table table_;
  bool is_resumable_;
  back_off& link_;
  std::optional<session> session_;
  std::uint64_t series_ = 0;
  std::uint64_t most_rows_ = most_rows_at_once;
};

sink_client_plan plan_postgres_sink(const stage_setup& setup) {
  const postgres_table table = postgres_table_of(setup);
  return {table.name, [table, is_resumable = setup.options.checkpointed](back_off& link) {
            return std::make_unique<postgres_client>(table, is_resumable, link);
          }};
}

}  // namespace

void add_postgres_sink(registry& types) {
  types.add_sink(feed_sink_type("postgres", "Writes rows to a table of PostgreSQL.",
                                postgres_settings(), plan_postgres_sink,
                                {.tells_refusals = true,
                                 .has_keys = true,
                                 .names_rows = true,
                                 .is_exactly_once = true,
                                 .own_format = copy_format}));
}

}  // namespace cep

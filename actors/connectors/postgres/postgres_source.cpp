// The source that reads a table or a view of PostgreSQL whole, for rows to be looked up in.

#include <algorithm>
#include <chrono>
#include <mutex>
#include <utility>

#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include "actors/connectors/connectors.hpp"
#include "actors/connectors/postgres/postgres_table.hpp"
#include "actors/connectors/source_hooks.hpp"
#include "libcep/data/batch_builder.hpp"
#include "libcep/data/raw_text.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/text_digest.hpp"
#include "libcep/operators/source/declarations.hpp"
#include "libcep/operators/source/watermarking.hpp"
#include "libcep/state/batch_encoding.hpp"
#include "libcep/topology/table_refresh.hpp"

namespace cep {
namespace {

data_type type_for_postgres(const std::string& type) {
  int precision = 0;
  int scale = 0;
  if (RE2::FullMatch(type, R"(numeric\((\d+),(\d+)\))", &precision, &scale) &&
      precision <= max_decimal_digits && scale <= precision) {
    return decimal_type(precision, scale);
  }
  if (type.ends_with("[]")) return data_type::varchar;
  if (type == "boolean") return data_type::boolean;
  if (type == "smallint" || type == "integer" || type == "bigint") return data_type::bigint;
  if (RE2::FullMatch(type, R"(real|double precision|numeric(\(.*)?)")) return data_type::real;
  if (RE2::FullMatch(type, R"(date|timestamp[( ].*)")) return data_type::timestamp;
  return RE2::FullMatch(type, "interval([( ].*)?") ? data_type::interval : data_type::varchar;
}

/// SQL for the column's values, in a form that read_raw knows.
std::string readable_form_of(const postgres_column& stored) {
  std::string name = quoted_name(stored.name);
  if (stored.type.ends_with("[]")) return "to_json(" + name + ")";
  if (type_for_postgres(stored.type) == data_type::interval)
    return "extract(epoch FROM " + name + ") || 's'";
  // The cast takes off the spaces that fill a CHAR.
  return stored.type == "boolean" || stored.type.starts_with("character(") ? name + "::text" : name;
}

/// A table's rows at one moment.
struct table_contents {
  std::unique_ptr<postgres_rows> rows;
  std::uint64_t digest = 0;
};

class postgres_read_stage final : public stage {
 public:
  postgres_read_stage(table_contents contents, const schema& columns, const column_mask& wanted,
                      const std::string& name)
      : digest_(contents.digest), name_(name) {
    batch_builder all(columns);
    std::string raw;
    for (std::size_t row = 0; row < contents.rows->size(); ++row) {
      for (std::size_t i = 0; i < columns.size(); ++i) {
        const auto text = contents.rows->at(row, i);
        raw.clear();
        if (text && read_raw(raw, columns[i].type, *text) == nullptr) {
          all.column_at(i).append_raw(raw);
        } else if (!text || i >= wanted.size() || !wanted[i]) {
          all.column_at(i).append_null();
        } else {
          throw user_error(fmt::format("the column {} of {} holds {}, which is no {}",
                                       in_quotes(columns[i].name), name, in_quotes(*text),
                                       to_string(columns[i].type)),
                           {},
                           "declare it as VARCHAR in 'columns', or read a view that leaves it out");
        }
      }
      all.end_row({});
    }
    rows_ = all.finish();
  }

  void on_batch(std::size_t /*input*/, const batch& /*rows*/, emitter& /*out*/) override {
    CEP_UNREACHABLE();
  }

  pending_work pending() const override {
    return sent_ < rows_.size() ? pending_work::ready : pending_work::none;
  }

  void resume(emitter& out) override {
    const std::size_t count = std::min(out.budget(), rows_.size() - sent_);
    out.emit(0, rows_.slice(sent_, count).compact());
    sent_ += count;
  }

  void save(state_writer& out) const override {
    encoder& entry = out.shared();
    entry.write(sent_);
    entry.write(digest_);
  }

  void load(decoder& entry) override {
    sent_ = entry.read<std::size_t>();
    if (entry.read<std::uint64_t>() == digest_ || sent_ == 0) return;
    throw user_error("cannot resume: " + name_ + " has changed, and was only partly read", {},
                     "remove the checkpoints to start over");
  }

 private:
  std::uint64_t digest_;
  std::string name_;
  batch rows_;
  std::size_t sent_ = 0;
};

class planned_postgres_table {
 public:
  explicit planned_postgres_table(const stage_setup& setup)
      : table_(postgres_table_of(setup)), where_(setup.values.where("table")) {
    read_options declared{.limits = setup.options, .values = setup.values};
    read_declarations(setup.values, declared);
    if (!declared.computed.empty()) {
      throw user_error("the columns of a PostgreSQL table cannot be computed", declared.declared_at,
                       "compute them in a query, or in a view");
    }
    const std::string learned = setup.learn([&] {
      encoder out;
      write_schema(out, declared.declares_all ? declared.declared : look(setup));
      return out.finish();
    });
    decoder in(learned);
    columns_ = read_schema(in);
  }

  const std::string& name() const { return table_.name; }
  const schema& columns() const { return columns_; }

  /// What it finds is kept for the stage that is made next, if that is new.
  std::uint64_t version(const std::stop_token& stop) {
    table_contents found = fetch(stop);
    const std::uint64_t digest = found.digest;
    const std::lock_guard lock(mutex_);
    unread_ = digest == read_digest_ ? table_contents() : std::move(found);
    return digest;
  }

  std::unique_ptr<stage> make_stage(const stage_context& context) {
    const std::lock_guard lock(mutex_);
    table_contents contents = unread_.rows ? std::exchange(unread_, {}) : fetch({});
    read_digest_ = contents.digest;
    return at_place(where_, [&] {
      return std::make_unique<postgres_read_stage>(std::move(contents), columns_, context.wanted[0],
                                                   name());
    });
  }

 private:
  /// Gives what the step makes of the server and the table's columns.
  template <class Step>
  auto ask(const std::stop_token& stop, const Step& step) const {
    try {
      const auto server = connect_to_postgres(table_.url, stop, std::chrono::minutes(1));
      server->run("SET lock_timeout = '5s'");
      const auto stored = columns_of_table(*server, table_.quoted);
      if (!stored) throw run_error("there is none of that name, in that letter case");
      return step(*server, *stored);
    } catch (const std::runtime_error& error) {
      throw user_error("cannot read " + name() + ": " + error.what(), where_);
    }
  }

  schema look(const stage_setup& setup) const {
    if (!setup.will_run) {
      throw user_error(
          "the columns of " + in_quotes(setup.name) +
              " are not known until its server is asked, so what reads it cannot be checked",
          setup.values.where(), "declare them with 'columns'");
    }
    return ask({}, [](postgres_connection&, const std::vector<postgres_column>& stored) {
      schema columns(stored.size());
      std::ranges::transform(stored, columns.begin(), [](const postgres_column& each) {
        return field{each.name, type_for_postgres(each.type)};
      });
      return columns;
    });
  }

  /// The rows are sorted, since the order of a join's results follows theirs.
  table_contents fetch(const std::stop_token& stop) const {
    table_contents found{ask(stop, [&](postgres_connection& server, const auto& stored) {
      const std::string list =
          absl::StrJoin(columns_, ", ", [&](std::string* out, const field& each) {
            *out += readable_form_of(column_called(stored, each.name));
          });
      return server.run(fmt::format(R"(SELECT {0} FROM {1} ORDER BY ROW({0})::text COLLATE "C")",
                                    list, table_.quoted));
    })};
    for (std::size_t row = 0; row < found.rows->size(); ++row) {
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        // No UTF-8 text has either of these bytes.
        found.digest = extend_digest(found.digest, found.rows->at(row, i).value_or("\xfe"));
        found.digest = extend_digest(found.digest, "\xff");
      }
    }
    return found;
  }

  postgres_table table_;
  location where_;
  schema columns_;
  std::mutex mutex_;
  table_contents unread_;
  std::optional<std::uint64_t> read_digest_;
};

void add_postgres_table(const stage_setup& setup, graph& stages) {
  refresh_of(setup.values);
  const auto table = std::make_shared<planned_postgres_table>(setup);
  const stage_plan reader{
      .outputs = {{"rows", table->columns()}},
      .make = source_hooks{std::bind_front(&planned_postgres_table::make_stage, table),
                           std::bind_front(&planned_postgres_table::version, table)},
      .description = "read " + table->name(),
      .definition = "postgres " + setup.values.get<std::string>("table"),
      .take_over = carry_on};
  // As with the rows that are written in a query, only_if_read says that it can be read again.
  const stream_id rows{stages.add({setup.name, {}, reader, 1, true})};
  name_source_streams(stages, setup.name, add_ordering(stages, {setup.name, table->name(), rows}));
}

}  // namespace

void add_postgres_source(registry& types) {
  std::vector<setting_spec> accepts = postgres_settings();
  accepts.push_back(
      {"columns", setting_type::text_list, "Those to read, as \"name TYPE\" for each."});
  accepts.push_back(refresh_setting());
  types.add_source(source_type{"postgres", "Reads a table of PostgreSQL, to look rows up in.",
                               std::move(accepts), add_postgres_table});
}

}  // namespace cep

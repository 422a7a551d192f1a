// Includes each header that release 0.1 installed, and uses the names that have since been renamed,
// moved or overloaded. It builds and passes against that release too.
#include <functional>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include <cep/actors/engine/bounded_ring.hpp>
#include <cep/cep.hpp>
#include <cep/engine.hpp>
#include <cep/input_stream.hpp>
#include <cep/libcep/data/batch.hpp>
#include <cep/libcep/data/batch_builder.hpp>
#include <cep/libcep/data/buffer.hpp>
#include <cep/libcep/data/column.hpp>
#include <cep/libcep/data/column_builder.hpp>
#include <cep/libcep/data/format_value.hpp>
#include <cep/libcep/data/parse_value.hpp>
#include <cep/libcep/data/partition_key.hpp>
#include <cep/libcep/data/schema.hpp>
#include <cep/libcep/data/time.hpp>
#include <cep/libcep/data/time_zone.hpp>
#include <cep/libcep/data/to_value.hpp>
#include <cep/libcep/data/value.hpp>
#include <cep/libcep/diagnostics/assert.hpp>
#include <cep/libcep/diagnostics/error.hpp>
#include <cep/libcep/expr/kernel.hpp>
#include <cep/libcep/expr/scalar_function.hpp>
#include <cep/libcep/flow/engine_options.hpp>
#include <cep/libcep/flow/graph.hpp>
#include <cep/libcep/flow/message.hpp>
#include <cep/libcep/flow/placement.hpp>
#include <cep/libcep/flow/registry.hpp>
#include <cep/libcep/flow/run_result.hpp>
#include <cep/libcep/flow/settings.hpp>
#include <cep/libcep/flow/snapshot.hpp>
#include <cep/libcep/flow/stage.hpp>
#include <cep/libcep/flow/stage_plan.hpp>
#include <cep/libcep/flow/wiring.hpp>
#include <cep/libcep/operators/aggregate/aggregate_states.hpp>
#include <cep/libcep/operators/aggregate/catalog.hpp>
#include <cep/libcep/operators/aggregate/state_array.hpp>
#include <cep/libcep/operators/aggregate/user_aggregate.hpp>
#include <cep/libcep/operators/held_value.hpp>
#include <cep/libcep/operators/pattern/pattern_kind.hpp>
#include <cep/libcep/plan/fluent.hpp>
#include <cep/libcep/plan/fluent_pattern.hpp>
#include <cep/libcep/plan/fluent_term.hpp>
#include <cep/libcep/sinks/row_writer.hpp>
#include <cep/libcep/sinks/sink_stage.hpp>
#include <cep/libcep/sources/ordering.hpp>
#include <cep/libcep/sql/syntax_tree.hpp>
#include <cep/libcep/state/encoding.hpp>
#include <cep/libcep/state/state_writer.hpp>
#include <cep/libcep/topology/reload_plan.hpp>
#include <cep/program.hpp>
#include <cep/row_view.hpp>

namespace {

using cep::stage_fate;
using strings = std::vector<std::string>;

int failures = 0;

void expect(bool holds, const std::string& what) {
  if (holds) return;
  std::cerr << "wrong: " << what << '\n';
  ++failures;
}

void carries_messages() {
  struct counting_postman final : cep::postman {
    void post(cep::actor_id /*to*/, cep::flow_message message) override {
      credits += std::get<cep::credit>(message).batches;
    }
    std::uint32_t credits = 0;
  } counting;
  cep::postman& carrier = counting;
  carrier.post({}, cep::credit{.batches = 3});
  expect(counting.credits == 3, "postman");
}

void names_changes() {
  const cep::stage_change by_name{.name = "a", .fate = stage_fate::moved, .detail = "x -> y"};
  cep::stage_change in_order{"b", stage_fate::reset, "why", {}, {}, true};
  expect(by_name.keeps_state() && !in_order.keeps_state(), "keeps_state");
  expect(in_order.detail == "why" && in_order.keeps_waiting_rows, "the order of stage_change");
  in_order.fate = stage_fate::changed;
  expect(in_order.keeps_state(), "assigning to fate");
  expect(std::invoke(&cep::stage_change::fate, in_order) == stage_fate::changed, "&fate");
  expect(cep::to_string(stage_fate::removed) == "removed", "to_string");
  expect(cep::describe(cep::reload_report{{by_name, in_order}, {}}).size() == 2, "describe");
}

/// Gives 3, 1 and 2, in that order.
class numbers final : public cep::stage {
 public:
  static cep::schema columns() { return {{"n", cep::data_type::bigint}}; }

  void on_batch(std::size_t /*input*/, const cep::batch& /*rows*/, cep::emitter& /*out*/) override {
  }
  cep::pending_work pending() const override {
    return has_ended_ ? cep::pending_work::none : cep::pending_work::ready;
  }
  void resume(cep::emitter& out) override {
    cep::batch_builder rows(columns());
    for (const std::int64_t n : {3, 1, 2}) rows.add_row({cep::start_of_time, rows.size()}, n);
    out.emit(0, rows.finish());
    has_ended_ = true;
  }

 private:
  bool has_ended_ = false;
};

cep::stage_plan plan_numbers(const std::string& definition = {}) {
  return {.outputs = {{"rows", numbers::columns()}},
          .make = [](const cep::stage_context&) { return std::make_unique<numbers>(); },
          .definition = definition};
}

void add_sorted_numbers(const cep::stage_setup& setup, cep::graph& stages) {
  const cep::stage_id read = stages.add({setup.name + ".read", {}, plan_numbers()});
  const cep::time_rules by_n{.column = 0, .unit = cep::time_unit::ms, .delay = cep::delay_all};
  const cep::source_streams streams =
      cep::add_ordering(stages, cep::ordering_setup{setup.name, "numbers", {read}, false, by_n});
  cep::name_source_streams(stages, setup.name, streams);
}

class text_output final : public cep::byte_output {
 public:
  explicit text_output(std::string& text) : text_(text) {}

  void start() override {}
  void write(cep::buffer<char>& bytes) override {
    text_.append(bytes.begin(), bytes.end());
    bytes.resize(0);
  }
  void close() override { state_ = cep::output_state::closed; }
  void save(cep::encoder& /*entry*/, cep::state_writer& /*out*/) override {}
  cep::output_state state() const override { return state_; }
  std::string failure() const override { return {}; }

 private:
  std::string& text_;
  cep::output_state state_ = cep::output_state::ready;
};

/// What a sink of one's own writes of a source of one's own.
std::string written_by(const std::function<std::unique_ptr<cep::row_writer>(bool)>& make_writer) {
  std::string text;
  const auto plan = [&](const cep::stage_setup& setup) {
    cep::require_same_columns(setup.inputs, "text");
    return cep::plan_sink(
        {"text", [&](const cep::stage_context&) { return std::make_unique<text_output>(text); },
         make_writer});
  };
  cep::engine engine;
  engine.types().add_source({.name = "numbers", .add = add_sorted_numbers});
  engine.types().add_source({"more_numbers", "The same.", {}, add_sorted_numbers});
  engine.types().add_sink({.name = "text", .plan = plan});
  engine.types().add_sink({"more_text", "The same.", {}, plan});
  engine.add_source("in", "numbers", {});
  engine.add_sink("out", "more_text", {{"input", "in"}});
  engine.start();
  expect(engine.wait().succeeded(), "the run");
  return text;
}

void writes_rows() {
  const cep::schema columns = numbers::columns();
  const std::string csv = written_by([&](bool) { return cep::make_csv_writer(columns, {';'}); });
  expect(csv == "n\n1\n2\n3\n", csv);
  const std::string json = written_by([&](bool) { return cep::make_json_lines_writer({columns}); });
  expect(json == "{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n", json);
  const std::string table =
      written_by([&](bool) { return cep::make_table_writer(columns, false); });
  expect(table.ends_with(" 3\n"), table);
  expect(cep::form_of(columns) != cep::form_of(cep::rejected_schema()), "form_of");
}

/// Each stage is a name and a definition.
cep::wiring wiring_of(const std::vector<std::pair<std::string, std::string>>& stages) {
  cep::graph made;
  for (const auto& [name, definition] : stages) made.add({name, {}, plan_numbers(definition)});
  return cep::wiring(std::move(made));
}

void plans_a_reload() {
  const cep::wiring before = wiring_of({{"a", ""}, {"b.first", "x"}, {"c", "x"}, {"d", ""}});
  const cep::wiring after = wiring_of({{"a", ""}, {"b.second", "x"}, {"c", "y"}, {"e", ""}});
  cep::placement threads{{.name = "only"}};
  for (std::uint32_t id = 0; id < 4; ++id) threads[0].actors.push_back(cep::actor_id{id});

  const cep::reload_plan plan = cep::plan_reload(before, threads, after, threads);
  strings fates;
  for (const cep::stage_change& each : plan) {
    fates.push_back(each.name + " " + std::string(cep::to_string(each.fate)));
  }
  expect(fates == strings{"a kept", "b.second kept", "c reset", "e added", "d removed"},
         "plan_reload");

  cep::snapshot saved;
  for (const char* name : {"a", "b.first", "c", "d"}) saved[name].entries.resize(1);
  const cep::snapshot carried = cep::carry_over(saved, plan, before, after);
  for (const std::string name : {"a", "b.second", "c", "e"}) {
    const bool is_kept = name < "c";
    expect(cep::saved_of(carried, name).entries.size() == (is_kept ? 1 : 0), "carry_over " + name);
  }
  expect(cep::starved_stages(plan, before, after, {}).empty(), "starved_stages");
}

}  // namespace

int main() {
  carries_messages();
  names_changes();
  writes_rows();
  plans_a_reload();
  return failures == 0 ? 0 : 1;
}

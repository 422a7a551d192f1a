#include "tests/operators/operator_runs.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include <gtest/gtest.h>

#include "libcep/data/batch_builder.hpp"
#include "libcep/data/format_value.hpp"

namespace cep::test {
namespace {

graph chain(const schema& columns, const table& rows, const pipeline& plans,
            std::uint32_t instances) {
  graph stages;
  stream_id last = add_rows(stages, "in", columns, rows);
  for (const auto& plan_from : plans) {
    stage_plan plan = plan_from(stages.columns(last));
    const std::uint32_t count = plan.spread == distribution::single ? 1 : instances;
    last = {
        stages.add({"s" + std::to_string(stages.stages().size()), {last}, std::move(plan), count})};
  }
  add_collector(stages, "out", {last});
  return stages;
}

std::string to_text(const value& item) { return is_null(item) ? "NULL" : format_value(item); }

std::string to_text(const timed_row& row) {
  std::string text = "at " + format_value(row.time) + ":";
  for (const value& item : row.values) text += " " + to_text(item);
  return text;
}

bool agree(const value& left, const value& right) {
  if (left.index() != right.index()) return false;
  const auto* real = std::get_if<double>(&left);
  if (real == nullptr) return left == right;
  const double other = std::get<double>(right);
  return reference::compare(left, right) == 0 ||
         std::abs(*real - other) <= 1e-9 * (1 + std::abs(*real));
}

}  // namespace

timestamp at_second(std::int64_t seconds) { return timestamp(std::chrono::seconds(seconds)); }

schema sample::columns() {
  return {{"ts", data_type::timestamp, time_attribute{}},
          {"k", data_type::bigint},
          {"name", data_type::varchar},
          {"n", data_type::bigint},
          {"x", data_type::real},
          {"flag", data_type::boolean}};
}

table sample::rows(std::uint64_t seed, std::size_t count) {
  std::mt19937_64 random(seed);
  const auto below = [&](std::uint64_t limit) {
    return static_cast<std::int64_t>(random() % limit);
  };
  const auto or_null = [&](const value& item) { return below(7) == 0 ? value() : item; };
  const row_values keys = {std::int64_t{-3}, std::int64_t{0}, std::int64_t{1}, INT64_C(1) << 40};
  const std::vector<std::string> names = {"", "a", "ab", "a name too long to be held inline"};
  table rows;
  for (std::int64_t second = -20; rows.size() < count; second += below(15) == 0 ? 40 : below(3)) {
    rows.push_back({at_second(second),
                    {at_second(second), or_null(keys[random() % keys.size()]),
                     or_null(names[random() % names.size()]), or_null(below(12) - 4),
                     or_null(static_cast<double>(below(40) - 10) / 10), or_null(below(3) > 0)}});
  }
  return rows;
}

std::vector<named_call> sample::calls() {
  return {{"count"},
          {"count", {name}},
          {"count", {}, flag},
          {"count", {name}, {}, true},
          {"count", {real}, flag, true},
          {"sum", {whole}},
          {"sum", {real}, flag},
          {"sum", {whole}, {}, true},
          {"avg", {real}, {}, true},
          {"avg", {whole}},
          {"avg", {real}},
          {"min", {name}},
          {"min", {whole}, flag},
          {"max", {real}},
          {"max", {ts}},
          {"stddev", {real}},
          {"var_pop", {whole}},
          {"first", {name}},
          {"last", {real}},
          {"first", {flag}, {}, false, true},
          {"arg_min", {name, whole}},
          {"arg_max", {ts, name}},
          {"median", {whole}},
          {.function = "approx_quantile", .arguments = {real}, .fraction = 0.9},
          {"bool_and", {flag}},
          {"bool_or", {flag}}};
}

schema series_columns(data_type type) {
  return {{"ts", data_type::timestamp, time_attribute{}}, {"v", type}};
}

table series(const row_values& values) {
  table rows;
  for (const value& item : values) {
    const timestamp time = at_second(std::ssize(rows));
    rows.push_back({time, {time, item}});
  }
  return rows;
}

aggregate_call bind(const named_call& call, const schema& input) {
  static const aggregate_catalog catalog;
  aggregate_request request{
      .name = call.function, .distinct = call.distinct, .respect_nulls = call.respect_nulls};
  for (const std::size_t index : call.arguments) request.arguments.push_back({input[index].type});
  if (call.fraction) request.arguments.push_back({data_type::real, *call.fraction});
  return {call.function, catalog.bind(request), call.arguments, call.filter};
}

std::vector<aggregate_call> bind(const std::vector<named_call>& calls, const schema& input) {
  std::vector<aggregate_call> bound;
  bound.reserve(calls.size());
  for (const named_call& call : calls) bound.push_back(test::bind(call, input));
  return bound;
}

table run_everywhere(const std::function<graph(std::uint32_t)>& build, std::uint64_t seed) {
  simulation_result plain = simulate(build(1));
  EXPECT_EQ(plain.outcome.failures, std::vector<std::string>());
  for (const std::uint32_t batch_rows : {1U, 5U, 32U}) {
    const auto varied = [&](std::size_t restores) {
      return build(static_cast<std::uint32_t>((batch_rows + restores) % 4 + 1));
    };
    simulation_result other = simulate(varied, {.seed = seed + batch_rows,
                                                .engine = {.batch_rows = batch_rows},
                                                .restore_chance = 0.03 * batch_rows,
                                                .serialise = batch_rows == 5});
    EXPECT_EQ(other.outcome.failures, std::vector<std::string>());
    EXPECT_TRUE(other.rows["out"] == plain.rows["out"]) << "in batches of " << batch_rows;
  }
  table rows;
  for (collected_row& row : plain.rows["out"]) rows.push_back({row.time, std::move(row.values)});
  return rows;
}

table run_everywhere(const schema& columns, const table& rows, const pipeline& plans) {
  return run_everywhere([&](std::uint32_t count) { return chain(columns, rows, plans, count); });
}

simulation_result run_once(const schema& columns, const table& rows, const pipeline& plans,
                           const simulation_options& options) {
  return simulate(chain(columns, rows, plans, 1), options);
}

std::vector<std::size_t> arrivals(const schema& columns, const table& rows, const pipeline& plans) {
  simulation_result result =
      simulate(chain(columns, rows, plans, 3), {.engine = {.batch_rows = 1}, .lockstep = true});
  std::vector<std::size_t> steps;
  for (const collected_row& row : result.rows["out"]) steps.push_back(row.source_steps);
  return steps;
}

batch to_batch(const schema& columns, const table& rows) {
  batch_builder builder(columns);
  for (const timed_row& row : rows) {
    for (std::size_t i = 0; i < columns.size(); ++i)
      append_value(builder.column_at(i), row.values[i]);
    builder.end_row({row.time});
  }
  return builder.finish();
}

void stage_driver::feed(const table& rows, const column_mask& present) {
  const batch whole = to_batch(input_, rows);
  std::vector<column> columns = whole.columns();
  for (std::size_t i = 0; i < present.size(); ++i) {
    if (!present[i]) columns[i] = {};
  }
  stage_->on_batch(0, whole.with_columns(columns), *this);
  drain();
}

void stage_driver::reload(const stage_plan& plan) {
  state_writer saved;
  stage_->save(saved);
  stage_ = successor(plan);
  for (const state_entry& entry : saved.finish()) {
    decoder in(entry.bytes);
    stage_->load(in);
  }
}

void stage_driver::inherit(const stage_plan& plan) {
  std::unique_ptr<stage> next = successor(plan);
  plan.inherit(*next, *stage_);
  stage_ = std::move(next);
}

std::unique_ptr<stage> stage_driver::successor(const stage_plan& plan) {
  return plan.make({.wanted = {column_mask(plan.outputs[0].columns.size(), true)},
                    .warn = [this](const std::string& line) { warnings.push_back(line); }});
}

void stage_driver::finish() {
  stage_->on_end(end_of_input, *this);
  drain();
}

void stage_driver::drain() {
  while (stage_->pending() == pending_work::ready) stage_->resume(*this);
}

void stage_driver::emit(std::size_t /*output*/, batch rows) {
  largest_batch = std::max(largest_batch, rows.size());
  for (const row_index row : rows.rows()) {
    emitted.push_back({rows.times()[row]});
    for (const column& each : rows.columns()) emitted.back().values.push_back(value_at(each, row));
  }
}

void expect_rows(const table& actual, const table& expected) {
  for (std::size_t i = 0; i < std::min(actual.size(), expected.size()); ++i) {
    const row_values& values = actual[i].values;
    const row_values& wanted = expected[i].values;
    ASSERT_TRUE(actual[i].time == expected[i].time &&
                std::equal(values.begin(), values.end(), wanted.begin(), wanted.end(), agree))
        << "row " << i << " is\n"
        << to_text(actual[i]) << "\nand should be\n"
        << to_text(expected[i]);
  }
  EXPECT_EQ(actual.size(), expected.size());
}

std::string last_values(const table& rows) {
  std::string text;
  for (const timed_row& row : rows) text += (text.empty() ? "" : ",") + to_text(row.values.back());
  return text;
}

}  // namespace cep::test

// What it costs to turn values and rows into text, and a timestamp back.

#include <random>

#include <benchmark/benchmark.h>

#include "libcep/data/batch_builder.hpp"
#include "libcep/data/parse_value.hpp"
#include "libcep/formats/row_writer.hpp"

namespace cep {
namespace {

constexpr std::uint32_t row_count = 8192;

struct sample {
  schema columns;
  batch rows;
};

/// Five integers, as a filter over sensor readings gives.
sample sensor_rows() {
  schema columns = {{"sid"}, {"ts"}, {"x"}, {"y"}, {"v"}};
  batch_builder rows(columns);
  std::mt19937_64 random(1);
  for (std::int64_t i = 0; i < row_count; ++i) {
    rows.add_row({}, random() % 106, 10'753'295'594'424'116 + i * 66'000'001, random() % 52'000,
                 static_cast<std::int64_t>(random() % 68'000) - 34'000, random() % 10'000'000);
  }
  return {columns, rows.finish()};
}

/// A timestamp, a text, a price in cents and a double that needs all its digits.
sample trade_rows() {
  schema columns = {{"ts", data_type::timestamp},
                    {"code", data_type::varchar},
                    {"price", data_type::real},
                    {"average", data_type::real}};
  batch_builder rows(columns);
  std::mt19937_64 random(1);
  for (std::int64_t i = 0; i < row_count; ++i) {
    const auto cents = static_cast<double>(random() % 100'000);
    rows.add_row({}, from_nanos(1'709'543'107'000'000'000 + i * 10'000),
                 "S" + std::to_string(random() % 1000), cents / 100, cents / 7);
  }
  return {columns, rows.finish()};
}

void write_rows(benchmark::State& state, const sample& data, row_writer& writer) {
  const row_run all{0, row_count};
  buffer<char> text;
  while (state.KeepRunning()) {
    text.clear();
    writer.write({&data.rows, 1}, {&all, 1}, text);
    benchmark::DoNotOptimize(text.data());
  }
  state.SetItemsProcessed(state.iterations() * row_count);
  state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(text.size()));
}

void format_json_lines(benchmark::State& state, sample (*make_sample)()) {
  const sample data = make_sample();
  write_rows(state, data, *make_json_lines_writer({data.columns}));
}

void format_csv(benchmark::State& state, sample (*make_sample)()) {
  const sample data = make_sample();
  write_rows(state, data, *make_csv_writer(data.columns));
}

void parse_iso_timestamp(benchmark::State& state) {
  while (state.KeepRunning()) benchmark::DoNotOptimize(parse_timestamp("2024-03-04T09:05:07.250Z"));
}

BENCHMARK_CAPTURE(format_json_lines, sensors, sensor_rows);
BENCHMARK_CAPTURE(format_json_lines, trades, trade_rows);
BENCHMARK_CAPTURE(format_csv, sensors, sensor_rows);
BENCHMARK_CAPTURE(format_csv, trades, trade_rows);
BENCHMARK(parse_iso_timestamp);

}  // namespace
}  // namespace cep

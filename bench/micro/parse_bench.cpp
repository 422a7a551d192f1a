// The parsers, on chunks of the size that a source cuts. The rows are synthetic.
#include <cstdint>
#include <functional>
#include <random>
#include <string>

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "libcep/formats/csv/csv_parser.hpp"
#include "libcep/formats/inference.hpp"
#include "libcep/formats/jsonl/json_lines.hpp"

namespace cep {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{256} << 10U;

/// Gives a number from the first up to the second.
using draw = std::function<std::int64_t(std::int64_t, std::int64_t)>;
using row_maker = std::string (*)(const draw&);

std::string sensor_row(const draw& between) {
  std::string row = fmt::format("{},{},{},{},{},{},{}", between(4, 106),
                                10'753'295'594'424'116 + between(0, 1'000'000'000'000),
                                between(0, 52'483), between(-33'960, 33'965), between(-500, 2'000),
                                between(0, 9'000'000), between(0, 120'000'000));
  for (int i = 0; i < 6; ++i) row += fmt::format(",{}", between(-9'999, 9'999));
  return row;
}

std::string trade_row(const draw& between) {
  return fmt::format("2024-05-01T10:00:{}.{}Z,SYM{},{}.{},{}", between(10, 59), between(100, 999),
                     between(0, 999), between(1, 999), between(10, 99), between(1, 5'000));
}

std::string quoted_row(const draw& between) {
  return fmt::format(R"({},"Smith, J. {}","note {}",{}.5)", between(0, 999'999), between(0, 99),
                     between(0, 999'999), between(0, 999));
}

std::string json_row(const draw& between) {
  return fmt::format(R"({{"ts":{},"code":"SYM{}","quote":{{"price":{}.5,"size":{}}}}})",
                     1'714'557'600'000 + between(0, 999'999), between(0, 999), between(1, 999),
                     between(1, 5'000));
}

shared_span<char> make_chunk(row_maker make_row) {
  std::mt19937_64 random(1);
  const draw between = [&](std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  buffer<char> text;
  while (text.size() < chunk_bytes) text.append(make_row(between) + "\n");
  return text.share();
}

/// Bit i of `columns` says whether column i is wanted.
void parse(benchmark::State& state, row_maker make_row, std::uint32_t columns,
           instruction_set instructions = best_instruction_set()) {
  if (instructions > best_instruction_set()) return state.SkipWithError("not on this processor");
  const shared_span<char> text = make_chunk(make_row);
  const read_options options;
  const inferred_schema inferred = infer_schema({text.data(), text.size()}, options);
  parse_request request{inferred.columns, {}, inferred.layout, &options};
  for (std::size_t i = 0; i < inferred.columns.size(); ++i) {
    request.wanted.push_back((columns >> i & 1U) != 0);
  }
  const auto parser = inferred.layout.format == "csv" ? make_csv_parser(request, instructions)
                                                      : make_json_parser(request, instructions);
  for ([[maybe_unused]] auto step : state) benchmark::DoNotOptimize(parser->parse(text));
  state.counters["per_row"] = {
      static_cast<double>(inferred.rows),
      benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

constexpr std::uint32_t every_column = ~0U;

BENCHMARK_CAPTURE(parse, sensor_13_columns, sensor_row, every_column);
BENCHMARK_CAPTURE(parse, sensor_3_columns, sensor_row, 0b100011);
BENCHMARK_CAPTURE(parse, sensor_no_columns, sensor_row, 0);
BENCHMARK_CAPTURE(parse, sensor_13_columns_avx2, sensor_row, every_column, instruction_set::avx2);
BENCHMARK_CAPTURE(parse, sensor_13_columns_portable, sensor_row, every_column,
                  instruction_set::portable);
BENCHMARK_CAPTURE(parse, trade_timestamp, trade_row, 0b0001);
BENCHMARK_CAPTURE(parse, trade_text, trade_row, 0b0010);
BENCHMARK_CAPTURE(parse, trade_double, trade_row, 0b0100);
BENCHMARK_CAPTURE(parse, quoted_4_columns, quoted_row, every_column);
BENCHMARK_CAPTURE(parse, json_4_columns, json_row, every_column);

}  // namespace
}  // namespace cep

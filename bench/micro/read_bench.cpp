// How near the reader is to the memory-copy limit. Each part goes through the same synthetic text,
// which is larger than the processor's caches; compare their bytes a second.
#include <cstdio>
#include <cstring>
#include <memory>
#include <optional>
#include <string>

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "actors/connectors/file/read_stage.hpp"
#include "libcep/formats/csv/csv_parser.hpp"

namespace cep {
namespace {

constexpr std::size_t text_bytes = std::size_t{256} << 20U;
constexpr std::size_t piece_bytes = std::size_t{512} << 10U;

/// Rows like a sensor's, in memory and in a nameless file that is in the page cache.
struct large_text {
  large_text() {
    for (std::int64_t row = 0; text.size() < text_bytes; ++row, ++rows) {
      text += fmt::format("{},{}", 4 + row % 101, 10'753'295'594'424'116 + row * 74'000'000);
      std::int64_t mixed = row;
      for (const std::int64_t range : {52'483, 33'965, 2'000, 9'000'000, 30'000'000}) {
        mixed = (mixed + 1) * 48'271 % INT32_MAX;
        text += fmt::format(",{}", mixed % range);
      }
      for (int i = 0; i < 6; ++i) text += fmt::format(",{}", (mixed >> (2 * i)) % 19'999 - 9'999);
      text += '\n';
    }
    is_written = file != nullptr && std::fwrite(text.data(), text.size(), 1, file.get()) == 1 &&
                 std::fflush(file.get()) == 0;
  }

  std::string path() const { return fmt::format("/proc/self/fd/{}", fileno(file.get())); }

  void count(benchmark::State& state) const {
    state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(text.size()));
    state.counters["per_row"] = {
        rows, benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
  }

  std::string text;
  double rows = 0;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{std::tmpfile(), std::fclose};
  bool is_written = false;
};

const large_text& the_text() {
  static const large_text made;
  return made;
}

void memory_copy(benchmark::State& state) {
  const std::string& text = the_text().text;
  std::string piece(piece_bytes, '\0');
  for ([[maybe_unused]] auto step : state) {
    for (std::size_t at = 0; at < text.size(); at += piece.size()) {
      benchmark::DoNotOptimize(text.copy(piece.data(), piece.size(), at));
      benchmark::ClobberMemory();
    }
  }
  the_text().count(state);
}

/// Cuts the file into chunks, and parses this many of its columns if there is a number.
void read_file(benchmark::State& state, std::optional<std::size_t> columns) {
  if (!the_text().is_written) return state.SkipWithError("cannot write a temporary file");
  const auto options = std::make_shared<const read_options>();
  for ([[maybe_unused]] auto step : state) {
    state.PauseTiming();
    open_input input(the_text().path(), {}, options);
    std::optional<inferred_schema> inferred;
    while (!(inferred = input.reader.sample(false)))
      input_file::wait_for(&input.file, std::nullopt);
    column_mask wanted(columns.value_or(0), true);
    wanted.resize(inferred->columns.size());
    const auto parser =
        make_csv_parser({inferred->columns, wanted, inferred->layout, options.get()});
    input.reader.start(*inferred, 0);
    state.ResumeTiming();
    while (!input.reader.ended()) {
      const auto chunk = input.reader.next();
      if (!chunk || !columns) continue;
      benchmark::DoNotOptimize(parser->parse(chunk->column_at(chunk_text).bytes()));
    }
  }
  the_text().count(state);
}

BENCHMARK(memory_copy);
BENCHMARK_CAPTURE(read_file, cut_into_chunks, std::nullopt);
BENCHMARK_CAPTURE(read_file, count_fields, 0);
BENCHMARK_CAPTURE(read_file, parse_3_columns, 3);
BENCHMARK_CAPTURE(read_file, parse_13_columns, 13);

}  // namespace
}  // namespace cep

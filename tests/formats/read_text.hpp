// Reads bytes as a source does, on one thread: sample, cut into chunks, parse.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "libcep/data/deferred.hpp"
#include "libcep/data/format_value.hpp"
#include "libcep/formats/chunk_reader.hpp"
#include "libcep/formats/csv/csv_parser.hpp"
#include "libcep/formats/format_choice.hpp"
#include "libcep/formats/jsonl/json_lines.hpp"
#include "libcep/operators/source/deferral.hpp"

namespace cep::test {

/// A good row is its values, joined by '|'; a rejected one is '!' and the reason; a skipped one is
/// left out. With `exact`, each begins with its raw text and its control record.
inline void append_rows(const parsed_chunk& parsed, bool exact, std::vector<std::string>& rows) {
  for (row_index row = 0; row < parsed.raw.size(); ++row) {
    const std::string_view encoded = parsed.controls.text(row);
    const auto control = encoded.empty() ? std::nullopt : std::optional(decode_control(encoded));
    std::string shown = exact ? std::string(parsed.raw.text(row)) + std::string(encoded) : "";
    if (control && control->kind == control_kind::skipped) {
      if (!exact) continue;
    } else if (control && control->kind == control_kind::rejected) {
      shown += "!" + control->reason;
    } else {
      std::string_view between;
      for (const column& each : parsed.columns) {
        if (!each.present()) continue;
        shown += std::string(between) + format_value(value_at(each, row));
        between = "|";
      }
    }
    rows.push_back(std::move(shown));
  }
}

/// Gives the options one of a format's own settings.
inline void set_option(read_options& options, const std::string& name, setting_value item) {
  if (options.values.specs().empty()) {
    std::vector<setting_spec> specs;
    add_reading_settings(options.formats, specs);
    options.values = settings(specs);
  }
  options.values.set(name, std::move(item));
}

inline std::vector<instruction_set> usable_instruction_sets() {
  std::vector sets{instruction_set::none, instruction_set::portable, instruction_set::avx2,
                   instruction_set::avx512};
  std::erase_if(sets, [](instruction_set each) { return each > best_instruction_set(); });
  return sets;
}

struct reading_way {
  instruction_set instructions = best_instruction_set();
  /// The most bytes that one read gives.
  std::size_t step = std::string::npos;
  /// See append_rows.
  bool exact = false;
  /// Bit i % 64 says whether column i is wanted.
  std::uint64_t wanted = ~std::uint64_t{0};
  /// Whether the wanted columns are only validated at first, and converted afterwards.
  bool defers = false;
};

struct text_read {
  inferred_schema inferred;
  std::vector<std::string> rows;
  std::string failure;
};

/// A cell that validating and converting disagree on, whether it is NULL, is a fault.
inline void convert_afterwards(const parse_request& request, parsed_chunk& parsed) {
  deferral(request.columns, request.wanted, std::make_shared<const read_options>(*request.options))
      .complete(parsed, encode_layout(request.layout));
  const auto validated = std::exchange(parsed.columns, {});
  parsed.columns = take_each(validated, all_rows(parsed.raw.size()));
  for (const validated_column& each : parsed.deferred) {
    for (row_index row = 0; row < parsed.raw.size(); ++row) {
      CEP_ASSERT(!parsed.controls.text(row).empty() ||
                 validated[each.index].is_null(row) == parsed.columns[each.index].is_null(row));
    }
  }
}

inline text_read read_text(std::string bytes, const read_options& options = {},
                           const reading_way& way = {}) {
  chunk_reader reader(bytes_in_memory(std::move(bytes), way.step),
                      std::make_shared<const read_options>(options));
  text_read result{reader.sample(false).value()};
  parse_request request{result.inferred.columns, {}, result.inferred.layout, &options};
  for (std::size_t i = 0; i < request.columns.size(); ++i) {
    request.wanted.push_back((way.wanted >> (i % 64) & 1U) != 0);
  }
  const std::string& format = request.layout.format;
  const auto parser = format == "csv" ? make_csv_parser(request, way.instructions)
                      : format == "jsonl"
                          ? make_json_parser(request, way.instructions)
                          : format_of(request.layout, options).reader->make_parser(request);
  reader.start(result.inferred, 0);
  while (const auto chunk = reader.next()) {
    shared_span<char> text = chunk->column_at(chunk_text).bytes();
    const std::string_view control = chunk->column_at(chunk_control).text(0);
    while (!text.empty()) {
      if (way.defers) parser->defer(request.wanted);
      parsed_chunk parsed =
          control.empty() ? parser->parse(text) : parser->set_aside(text, decode_control(control));
      if (way.defers) convert_afterwards(request, parsed);
      append_rows(parsed, way.exact, result.rows);
      text = text.slice(parsed.bytes(), text.size() - parsed.bytes());
    }
  }
  CEP_ASSERT(reader.ended());
  result.failure = reader.failure();
  return result;
}

}  // namespace cep::test

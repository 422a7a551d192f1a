// Reads bytes as a source does, on one thread: sample, cut into chunks, parse.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "libcep/data/format_value.hpp"
#include "libcep/formats/chunk_reader.hpp"
#include "libcep/formats/csv/csv_parser.hpp"
#include "libcep/formats/jsonl/json_lines.hpp"

namespace cep::test {

/// A good row is its values, joined by '|'; a rejected one is '!' and the reason; a skipped one is
/// left out. With `exact`, each begins with its raw text and its note.
inline void append_rows(const parsed_chunk& parsed, bool exact, std::vector<std::string>& rows) {
  for (row_index row = 0; row < parsed.raw.size(); ++row) {
    const std::string_view note = parsed.notes.text(row);
    std::string shown = exact ? std::string(parsed.raw.text(row)) + std::string(note) : "";
    if (note.starts_with(make_note(note_kind::skipped))) {
      if (!exact) continue;
    } else if (note.starts_with(make_note(note_kind::rejected))) {
      shown += "!" + std::string(note.substr(1));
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

struct reading_way {
  instruction_set instructions = best_instruction_set();
  /// The most bytes that one read gives.
  std::size_t step = std::string::npos;
  /// See append_rows.
  bool exact = false;
  /// Bit i % 64 says whether column i is wanted.
  std::uint64_t wanted = ~std::uint64_t{0};
};

struct text_read {
  inferred_schema form;
  std::vector<std::string> rows;
  std::string failure;
};

inline text_read read_text(std::string bytes, const read_options& options = {},
                           const reading_way& way = {}) {
  chunk_reader reader(bytes_in_memory(std::move(bytes), way.step),
                      std::make_shared<const read_options>(options));
  text_read result{reader.sample(false).value()};
  parse_request request{result.form.columns, {}, result.form.layout, &options};
  for (std::size_t i = 0; i < request.columns.size(); ++i) {
    request.wanted.push_back((way.wanted >> (i % 64) & 1U) != 0);
  }
  const auto parser = request.layout.format == text_format::csv
                          ? make_csv_parser(request, way.instructions)
                          : make_json_parser(request);
  reader.start(result.form, 0);
  while (const auto chunk = reader.next()) {
    shared_span<char> text = chunk->column_at(chunk_text).bytes();
    const std::string note(chunk->column_at(chunk_note).text(0));
    while (!text.empty()) {
      const parsed_chunk parsed =
          note.empty() ? parser->parse(text) : parser->set_aside(text, note);
      append_rows(parsed, way.exact, result.rows);
      text = text.slice(parsed.bytes(), text.size() - parsed.bytes());
    }
  }
  CEP_ASSERT(reader.ended());
  result.failure = reader.failure();
  return result;
}

}  // namespace cep::test

#include "libcep/formats/inference.hpp"

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/format_choice.hpp"
#include "libcep/state/batch_encoding.hpp"
#include "libcep/state/diagnostic_encoding.hpp"

namespace cep {
namespace {

/// Whether the sample's bytes above 127 are mostly UTF-8, so that the others are faults.
bool shows_utf8(std::string_view sample) {
  unsigned char all_bits = 0;
  for (const char byte : sample) all_bits |= static_cast<unsigned char>(byte);
  std::ptrdiff_t balance = 0;
  for (std::size_t at = 0; all_bits >= 0x80 && at < sample.size(); ++at) {
    if (static_cast<unsigned char>(sample[at]) < 0x80) continue;
    const std::size_t length = character_length(sample.substr(at));
    balance += length == 0 ? -1 : 1;
    at += length == 0 ? 0 : length - 1;
  }
  return balance > 0;
}

}  // namespace

inferred_schema infer_schema(std::string_view sample, const read_options& options) {
  inferred_schema inferred;
  std::size_t line = 1;
  for (; line <= options.skip_lines && inferred.preamble_bytes < sample.size(); ++line) {
    inferred.preamble_bytes += first_line(sample.substr(inferred.preamble_bytes)).size();
  }
  const std::string_view text = sample.substr(inferred.preamble_bytes);
  const format_type& format = choose_input_format(text, options);
  inferred.layout.format = format.name;
  inferred.layout.repairs_text = !format.reader->traits.is_binary &&
                                 options.encoding == text_encoding::automatic && !shows_utf8(text);
  format.reader->infer(text, line, options, inferred);
  inferred.layout.skipped_lines +=
      count_filled_lines(sample.substr(0, sample.size() - text.size()));
  for (const field& each : options.declared) {
    if (!options.may_lack_columns && !inferred.columns.empty() &&
        !find_column(inferred.columns, each.name)) {
      refuse_unknown_column(each.name, inferred.columns, options);
    }
  }
  if (inferred.rows == 0 && !options.declares_all) {
    for (field& each : inferred.columns) each.untyped = !find_column(options.declared, each.name);
  }
  return inferred;
}

void refuse_unknown_column(const std::string& name, const schema& present,
                           const read_options& options) {
  throw user_error(fmt::format("{} has no column {}", in_quotes(options.file), in_quotes(name)),
                   options.declared_at, suggest(name, column_names(present)));
}

diagnostic unseen_column(const std::string& name, const std::vector<std::string>& seen,
                         const read_options& options) {
  return {fmt::format("none of the first rows of {} has the key {}, so that column is NULL in them",
                      in_quotes(options.file), in_quotes(name)),
          options.declared_at, suggest(name, seen)};
}

std::string new_key_notice(std::string_view key) {
  return fmt::format(
      "the key {} was not in the first rows, so it is no column; to read it, declare the source's "
      "'columns'",
      in_quotes(key));
}

void write_inferred_schema(encoder& out, const inferred_schema& inferred) {
  write_schema(out, inferred.columns);
  out.write_text(encode_layout(inferred.layout));
  out.write<std::uint64_t>(inferred.preamble_bytes);
  out.write<std::uint64_t>(inferred.rows);
  out.write_count(inferred.ambiguities.size());
  place_encoder places(out);
  for (const auto& [column_index, problem] : inferred.ambiguities) {
    out.write<std::uint64_t>(column_index);
    places.write(problem);
  }
}

inferred_schema read_inferred_schema(decoder& in) {
  inferred_schema inferred{read_schema(in), decode_layout(in.read_text()), in.read<std::uint64_t>(),
                           in.read<std::uint64_t>()};
  decoder::expect(inferred.layout.columns.size() == inferred.columns.size());
  place_decoder places(in);
  for (std::size_t left = in.read_count(); left > 0; --left) {
    const auto column_index = in.read<std::uint64_t>();
    decoder::expect(column_index < inferred.columns.size());
    inferred.ambiguities.emplace_back(column_index, places.read_diagnostic());
  }
  return inferred;
}

}  // namespace cep

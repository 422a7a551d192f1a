// Feeds arbitrary bytes to the reader of JSON, and to the functions that look into it. They must be
// read alike however they come, and what is taken for valid must be so to simdjson too.
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include <simdjson.h>

#include "libcep/data/json_scanner.hpp"
#include "libcep/data/raw_text.hpp"
#include "tests/fuzz/reading.hpp"

namespace cep {
namespace {

void check_value(const std::string& bytes, data_type type) {
  const std::string_view json = valid_json(bytes);
  simdjson::dom::parser peer;
  const simdjson::error_code verdict = peer.parse(bytes).error();
  if (verdict == simdjson::SUCCESS && !bytes.starts_with("\xEF")) CEP_ASSERT(!json.empty());
  // It also refuses large numbers and half a surrogate pair.
  if (verdict == simdjson::TAPE_ERROR || verdict == simdjson::UTF8_ERROR) CEP_ASSERT(json.empty());
  std::string raw;
  if (json.empty() || json == "null" || read_raw_from_json(raw, type, json) != nullptr) return;
  std::string written;
  append_json_of(written, type, raw);
  std::string again;
  CEP_ASSERT(valid_json(written) == written &&
             read_raw_from_json(again, type, written) == nullptr && again == raw);
}

void read_json(const std::string& bytes, std::uint8_t choice) {
  static const std::array types{
      variant_type, array_type(decimal_type(30, 2)),
      map_type(data_type::varchar, array_type(data_type::bigint)),
      array_type(row_type({{"a", data_type::varchar}, {"b", variant_type}}))};
  const data_type type = types.at(choice % types.size());
  check_value(bytes, type);
  read_options options{.format = (choice & 4U) != 0 ? "jsonl" : ""};
  options.declares_all = (choice & 8U) != 0;
  if (options.declares_all)
    options.declared = {
        {"a", type}, {"b", number_type}, {"c.d", data_type::varchar}, {"B", data_type::timestamp}};
  test::expect_alike_in_pieces(bytes, options, choice);
}

}  // namespace
}  // namespace cep

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size > 0) cep::read_json({data + 1, data + size}, data[0]);
  return 0;
}

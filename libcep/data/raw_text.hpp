// Values of any type but a bare MAP, to and from text and JSON. The text of a nested value is its
// JSON. Each function appends its result to `out`.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "libcep/data/raw_value.hpp"
#include "libcep/data/time.hpp"

namespace cep {

/// As a sink writes it.
void append_text_of(std::string& out, data_type type, std::string_view raw);
void append_json_of(std::string& out, data_type type, raw_value item);

/// As format_value gives it, but a VARIANT's string has no quotes. It takes a bare MAP too.
std::string shown_text(const column& values, row_index row);

/// How a source reads the timestamps within its values. If it is empty, parse_timestamp does.
using time_parser = std::function<std::optional<timestamp>(std::string_view)>;

/// Each gives why the value does not fit, or null if it does.
const char* read_raw(std::string& out, data_type type, std::string_view text,
                     const time_parser& times = {});
/// The JSON is valid, and is not null.
const char* read_raw_from_json(std::string& out, data_type type, std::string_view json,
                               const time_parser& times = {});
/// Nested values go item by item, and all others by way of their text.
const char* convert_raw(std::string& out, data_type from, data_type to, std::string_view raw);

}  // namespace cep

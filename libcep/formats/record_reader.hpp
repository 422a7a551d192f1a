// The reading half of a record_format, and the framing that its writing half shares.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "libcep/formats/format.hpp"
#include "libcep/formats/record_format.hpp"

namespace cep {

/// Appends the record as it stands in a file.
void append_framed(record_framing framing, std::string_view record, std::string& out);
/// The reverse.
std::string_view unframed(record_framing framing, std::string_view framed);

std::unique_ptr<framer> make_record_framer(const record_format& described, const settings& values);
std::shared_ptr<const format_reader> make_record_reader(const record_format& described);

}  // namespace cep

// Puts each record of an input on a line of its own, for the formats that need it: see `unfolding`.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "libcep/formats/byte_source.hpp"
#include "libcep/formats/format.hpp"

namespace cep {

/// That of the format which is named, or else of the one that the input's start shows; or null.
const unfolding* unfolding_for(const read_options& options, std::string_view start);

/// For the bytes of a connection, from where a record may begin. Gives how many it has appended to
/// `lines`; nothing if they need no unfolding.
std::optional<std::size_t> unfold_stream(const unfolding* way, std::string_view bytes, bool is_last,
                                         std::string& lines);

/// What a file holds: decompressed and, if it is text, in UTF-8 and unfolded. Its first line tells
/// whether it needs that.
std::unique_ptr<byte_source> file_contents(std::unique_ptr<byte_source> source,
                                           std::shared_ptr<const read_options> options);

}  // namespace cep

// Decodes messages, each by the schema of a file or by the one that it names in a registry.
#pragma once

#include <memory>

#include "libcep/formats/format.hpp"
#include "libcep/formats/schemas/schema_source.hpp"

namespace cep {

/// In a file or on a connection, each message follows its length: see record_framing::message.
std::unique_ptr<framer> make_message_framer();

/// The source outlives it.
std::unique_ptr<chunk_parser> make_message_parser(const parse_request& request,
                                                  const schema_source& source);

}  // namespace cep

// A client of the REST interface of a Confluent-style schema registry.
#pragma once

#include "libcep/formats/schemas/schema_formats.hpp"

namespace cep {

/// Files are read as documents, so that they reach the other hosts. Sources and sinks that name the
/// same registry share what has been fetched from it.
schema_access standard_schema_access();

}  // namespace cep

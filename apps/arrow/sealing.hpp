// Converts between a sink's staged rows and its file. Whatever fails throws run_error.
#pragma once

#include "actors/connectors/columnar/helper_protocol.hpp"

namespace cep {

/// The file's bytes depend only on the rows, the codec and the version of Arrow.
void seal_rows(const helper_request& request);
void unseal_rows(const helper_request& request);

}  // namespace cep

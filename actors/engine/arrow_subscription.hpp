// Hands a subscription's batches to whoever reads an Arrow stream.
#pragma once

#include <string>

#include "cep/listener.hpp"
#include "libcep/arrow/c_interface.hpp"

namespace cep {

struct arrow_subscription {
  /// Its on_batch returns when the reader has come back for the next.
  listener writer;
  arrow_owned<ArrowArrayStream> reader;
};

arrow_subscription make_arrow_subscription();

}  // namespace cep

// Gives batches away as Arrow's record batches. Numbers, times and text are shared and not copied,
// unless the batch holds only some of its stored rows.
//
// A TIMESTAMP is a timestamp[ns, UTC], an INTERVAL a duration[ns], a DECIMAL a decimal128, a NUMBER
// a float64, and a VARIANT its JSON as a string.
#pragma once

#include <functional>
#include <optional>

#include "libcep/arrow/c_interface.hpp"
#include "libcep/data/batch.hpp"

namespace cep {

arrow_owned<ArrowSchema> to_arrow(const schema& columns);
/// Throws run_error for a whole NUMBER that a float64 would round.
arrow_owned<ArrowArray> to_arrow(const batch& rows);

/// A stream that calls these on its reader's thread. `next` gives nothing at the end. What either
/// throws becomes the stream's error.
arrow_owned<ArrowArrayStream> make_arrow_stream(std::function<schema()> columns,
                                                std::function<std::optional<batch>()> next);

}  // namespace cep

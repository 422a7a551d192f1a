// Columns and batches as Python sees them, and their passage to and from Arrow's capsules.
#pragma once

#include <string>

#include <cep/arrow.hpp>

#include "apps/python/native/python_calls.hpp"

namespace cep::python {

struct column_list {
  schema fields;
};

struct row_batch {
  schema fields;
  /// It stores no other rows.
  batch rows;
};

/// Throws user_error if there is no such type.
data_type type_named(const std::string& name);

/// What __arrow_c_stream__ gave. The capsule still owns it, until it is taken.
ArrowArrayStream* stream_in(const py::capsule& capsule);

void bind_batches(py::module_& module);

}  // namespace cep::python

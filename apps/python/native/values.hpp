// Python's own values, to and from batches.
#pragma once

#include <cstddef>
#include <vector>

#include "apps/python/native/python_calls.hpp"

namespace cep::python {

/// A dict for each row. The batch stores no other rows.
py::list to_dicts(const schema& fields, const batch& rows);
/// For each of the first rows, its values as `cep query` shows them.
py::list to_texts(const batch& rows, std::size_t most);

/// From a list for each column, with None, or else a bool, an int for a BIGINT or for nanoseconds,
/// a float, or a str for any other type. Throws user_error for a str that is not of its type.
batch to_batch(const schema& fields, const std::vector<py::list>& values);

}  // namespace cep::python

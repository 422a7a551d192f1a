// A SQL function that Python computes for many rows at once.
#pragma once

#include <string>
#include <vector>

#include "apps/python/native/python_calls.hpp"

namespace cep::python {

/// `compute` is given a Batch of the rows that have no NULL argument. It returns the capsule of an
/// Arrow stream, whose column `result` has as many rows. If it fails, so does the run.
scalar_function make_column_function(const std::string& name,
                                     const std::vector<data_type>& parameters, data_type result,
                                     py::object compute);

}  // namespace cep::python

// How a function fails the run.
#pragma once

#include "libcep/diagnostics/error.hpp"

namespace cep {

/// For a kernel that works on all its rows at once, and so cannot say which of them to reject.
class function_failure : public run_error {
 public:
  using run_error::run_error;
};

}  // namespace cep

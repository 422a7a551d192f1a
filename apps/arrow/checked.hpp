// Turns Arrow's statuses into exceptions.
#pragma once

#include <string>
#include <utility>

#include <arrow/result.h>

#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {

inline void check(const arrow::Status& status) {
  constexpr std::size_t longest_reason = 300;
  if (status.ok()) return;
  std::string reason = status.message().substr(0, status.message().find('\n'));
  if (status.detail()) reason += ": " + status.detail()->ToString();
  throw run_error(printable(reason, longest_reason));
}

template <class T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace cep

// All that a subscription can be told.
#pragma once

#include <functional>

#include "libcep/data/batch.hpp"

namespace cep {

/// Only on_batch has to be set.
struct listener {
  /// Before start() or reload() returns, with the columns that the rows have from then on. It must
  /// neither wait nor throw.
  std::function<void(const schema&)> on_columns;
  /// As the callback of engine::subscribe_batches.
  std::function<void(const schema&, const batch&)> on_batch;
  /// Follows the last batch, on the same thread, and must not throw. The rows are not whole if the
  /// run failed, or stopped at a checkpoint.
  std::function<void(bool is_whole)> on_end;
};

}  // namespace cep

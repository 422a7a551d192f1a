// Waits for enough of an input to infer its schema, whatever its transport.
#pragma once

#include <optional>

#include "libcep/formats/type_evidence.hpp"

namespace cep {

class sampled_input {
 public:
  virtual ~sampled_input() = default;

  /// Nothing if it gave up. Throws as schema_sampler::conclude does.
  std::optional<inferred_schema> await_schema();

 private:
  /// Waits for bytes or for the end. False if the time ran out first.
  virtual bool wait(duration timeout) = 0;
  /// Takes in what has come, and does as schema_sampler::conclude.
  virtual std::optional<inferred_schema> sample(bool hurried) = 0;
  /// Whether it is a regular file, whose sample must not depend on the clock.
  virtual bool is_stored() const { return false; }
  /// Asked each time that a wait has brought no row.
  virtual bool keeps_waiting() { return true; }
};

}  // namespace cep

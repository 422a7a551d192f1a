// How many rows each rule of a stage has given, for the status.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "libcep/flow/stage.hpp"

namespace cep {

struct rule_matches {
  std::string rule;
  std::uint64_t rows = 0;
};

/// A stage that runs rules.
class rule_counter : public stage {
 public:
  /// May be asked at any time between other calls.
  virtual std::vector<rule_matches> matches() const = 0;
};

}  // namespace cep

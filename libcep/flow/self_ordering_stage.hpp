// Marks an interleaved_stage that goes by its rows' positions alone.
#pragma once

namespace cep {

/// It may be given one run for each input, which saves the merge a pass over all the rows.
class self_ordering_stage {
 public:
  virtual ~self_ordering_stage() = default;
};

}  // namespace cep

// An aggregate that a reload adds has not seen the rows of the groups that were open then. This
// follows those groups through the steps, so that their results can be NULL and not wrong.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "libcep/operators/aggregate/aggregate_states.hpp"

namespace cep {

class missed_rows {
 public:
  missed_rows() = default;
  /// The first so many slots have each missed one pane.
  explicit missed_rows(std::size_t slots) : panes_(slots, 1), slots_affected_(slots) {}

  /// How many of the panes that the slot covers have missed rows.
  std::uint32_t panes_in(slot_id slot) const { return slot < panes_.size() ? panes_[slot] : 0; }
  void set(slot_id slot, std::uint32_t panes);

  /// `results` is how many there are before those of these steps.
  void follow(std::span<const aggregate_step> steps, std::size_t results);
  /// The results since the last call, with NULL for those that have missed rows.
  column blank(column results);

  std::size_t memory_bytes() const { return panes_.size() * sizeof(std::uint32_t); }

 private:
  /// By slot.
  std::vector<std::uint32_t> panes_;
  std::size_t slots_affected_ = 0;
  std::vector<row_index> incomplete_results_;
};

}  // namespace cep

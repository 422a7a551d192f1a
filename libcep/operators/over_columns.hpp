// The parts of an OVER stage, each of which keeps some state for each partition and computes one or
// more of the added columns.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "libcep/operators/key_table.hpp"
#include "libcep/operators/over.hpp"

namespace cep {

class over_columns {
 public:
  virtual ~over_columns() = default;

  /// Key ids are now below this.
  virtual void grow(std::size_t id_limit) = 0;
  /// One value for each row. The batch stores no other rows, and for a RANGE frame it has all the
  /// rows of each of its times.
  virtual std::vector<column> compute(const batch& rows, std::span<const key_id> ids) = 0;

  /// Drops what no row from this time on needs, and lists the keys that this leaves with no state.
  virtual void expire(timestamp /*now*/, std::vector<key_id>& /*emptied*/) {}
  virtual bool is_idle(key_id /*key*/) const { return false; }

  /// See aggregate_set::save_ids.
  virtual void save_ids(encoder& /*out*/) const {}
  virtual void load_ids(const schema& /*input*/, decoder& /*in*/) {}
  virtual void save(key_id key, encoder& out) const = 0;
  virtual void load(key_id key, decoder& in) = 0;
  virtual std::size_t memory_bytes() const = 0;
};

std::unique_ptr<over_columns> make_frame_columns(const over_frame& frame,
                                                 const std::vector<aggregate_call>& calls,
                                                 const column_ids& input);
std::unique_ptr<over_columns> make_lag_column(const over_lag& lag, data_type type);
std::unique_ptr<over_columns> make_row_number_column();

}  // namespace cep

// Lets any aggregate take a row back. A group is a search tree of its rows, in their order, in
// which each node holds the aggregate of all below it, so a change costs a few merges for each
// level.
//
// The tree is a treap whose priorities are hashes. Its shape, and so the order in which doubles are
// added, depends only on the rows that it holds.
#pragma once

#include <string_view>

#include "libcep/operators/aggregate/aggregate_set.hpp"
#include "libcep/operators/changes/row_pool.hpp"

namespace cep {

/// A tree is known by its root, which is no_pool_index while it is empty.
class aggregate_trees {
 public:
  explicit aggregate_trees(const std::vector<aggregate_call>& calls);

  /// `place` orders the row, which is one of those that the next run is given.
  void insert(pool_index& root, std::string_view place, row_index row);
  void erase(pool_index& root, std::string_view place);
  void clear(pool_index& root);
  void note_result(pool_index root);
  /// Gives a column for each aggregate, with the results that were noted.
  std::vector<column> run(const batch& rows);

  void save(pool_index root, encoder& out) const;
  pool_index load(decoder& in);
  std::size_t memory_bytes() const { return nodes_.memory_bytes() + states_.memory_bytes(); }

 private:
  struct node {
    /// Its place.
    std::string_view bytes;
    std::uint64_t priority = 0;
    pool_index left = no_pool_index;
    pool_index right = no_pool_index;
    slot_id own = no_slot;
    slot_id total = no_slot;
    /// Whether the total is out of date. If so, so are those above it.
    bool is_stale = true;
  };

  void link(pool_index& root, std::string_view place, slot_id own);
  void split(pool_index tree, std::string_view place, pool_index& below, pool_index& rest);
  pool_index joined(pool_index below, pool_index rest);
  void release(pool_index index);
  slot_id total_of(pool_index tree);

  aggregate_set states_;
  slot_id empty_;
  row_pool<node> nodes_;
};

}  // namespace cep

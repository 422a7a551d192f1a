#include "libcep/operators/changes/aggregate_trees.hpp"

#include <utility>

#include "libcep/state/stable_hash.hpp"

namespace cep {

aggregate_trees::aggregate_trees(const std::vector<aggregate_call>& calls)
    : states_(calls), empty_(states_.allocate()) {}

void aggregate_trees::insert(pool_index& root, std::string_view place, row_index row) {
  const slot_id own = states_.allocate();
  states_.note(aggregate_op::add, own, row);
  link(root, place, own);
}

void aggregate_trees::link(pool_index& root, std::string_view place, slot_id own) {
  const std::uint64_t priority = detail::hash_of_bytes(place);
  const pool_index index = nodes_.add({.bytes = nodes_.bytes().keep(place),
                                       .priority = priority,
                                       .own = own,
                                       .total = states_.allocate()});
  node& added = nodes_[index];
  pool_index* at = &root;
  while (*at != no_pool_index && nodes_[*at].priority > priority) {
    node& above = nodes_[*at];
    above.is_stale = true;
    at = added.bytes < above.bytes ? &above.left : &above.right;
  }
  split(std::exchange(*at, index), added.bytes, added.left, added.right);
}

void aggregate_trees::split(pool_index tree, std::string_view place, pool_index& below,
                            pool_index& rest) {
  if (tree == no_pool_index) return void(below = rest = no_pool_index);
  node& top = nodes_[tree];
  top.is_stale = true;
  if (top.bytes < place) {
    below = tree;
    split(top.right, place, top.right, rest);
  } else {
    rest = tree;
    split(top.left, place, below, top.left);
  }
}

pool_index aggregate_trees::joined(pool_index below, pool_index rest) {
  if (below == no_pool_index) return rest;
  if (rest == no_pool_index) return below;
  const bool is_below_on_top = nodes_[below].priority > nodes_[rest].priority;
  node& top = nodes_[is_below_on_top ? below : rest];
  top.is_stale = true;
  if (is_below_on_top) {
    top.right = joined(top.right, rest);
    return below;
  }
  top.left = joined(below, top.left);
  return rest;
}

void aggregate_trees::erase(pool_index& root, std::string_view place) {
  for (pool_index* at = &root; *at != no_pool_index;) {
    node& here = nodes_[*at];
    if (here.bytes == place) return release(std::exchange(*at, joined(here.left, here.right)));
    here.is_stale = true;
    at = place < here.bytes ? &here.left : &here.right;
  }
}

void aggregate_trees::release(pool_index index) {
  states_.release(nodes_[index].own);
  states_.release(nodes_[index].total);
  nodes_.remove(index);
}

void aggregate_trees::clear(pool_index& root) {
  if (root == no_pool_index) return;
  clear(nodes_[root].left);
  clear(nodes_[root].right);
  release(std::exchange(root, no_pool_index));
}

slot_id aggregate_trees::total_of(pool_index tree) {
  if (tree == no_pool_index) return empty_;
  node& top = nodes_[tree];
  if (!std::exchange(top.is_stale, false)) return top.total;
  states_.note(aggregate_op::clear, top.total);
  if (top.left != no_pool_index) states_.note(aggregate_op::enter, top.total, total_of(top.left));
  states_.note(aggregate_op::enter, top.total, top.own);
  if (top.right != no_pool_index) states_.note(aggregate_op::enter, top.total, total_of(top.right));
  return top.total;
}

void aggregate_trees::note_result(pool_index root) {
  states_.note(aggregate_op::result, total_of(root));
}

std::vector<column> aggregate_trees::run(const batch& rows) {
  states_.run(rows);
  nodes_.sweep();
  return states_.take_results();
}

void aggregate_trees::save(pool_index root, encoder& out) const {
  for (std::vector<pool_index> unsaved{root}; !unsaved.empty();) {
    const pool_index index = unsaved.back();
    unsaved.pop_back();
    if (index == no_pool_index) continue;
    const node& each = nodes_[index];
    out.write(true);
    out.write_text(each.bytes);
    states_.save(each.own, out);
    unsaved.insert(unsaved.end(), {each.left, each.right});
  }
  out.write(false);
}

pool_index aggregate_trees::load(decoder& in) {
  pool_index root = no_pool_index;
  while (in.read<bool>()) {
    const std::string_view place = in.read_text();
    link(root, place, states_.load(in));
  }
  return root;
}

}  // namespace cep

#include "libcep/operators/join/combined_index.hpp"

#include <algorithm>
#include <bit>

namespace cep {
namespace {

constexpr std::size_t fewest_buckets = 64;

}  // namespace

combined_index::combined_index(const join_spec& spec, per_side<event_store>& stores)
    : stores_(stores) {
  for (std::size_t key = 0; key < spec.keys[left_side].size(); ++key) {
    keys_.push_back({&stores[left_side].column_at(spec.keys[left_side][key]),
                     &stores[right_side].column_at(spec.keys[right_side][key])});
  }
  for (const join_side side : both_sides) {
    table& own = tables_[side];
    own.records = &stores[side].records();
    for (const key_pair& key : keys_)
      own.last_key_slot = std::max(own.last_key_slot, key[side]->slot());
    resize(side, first_event_id, first_event_id);
  }
}

void combined_index::admit(join_side side, event_id first, const batch& rows) {
  hashes_.resize(rows.size());
  std::fill(hashes_.begin(), hashes_.end(), 0);
  for (const key_pair& key : keys_) key[side]->mix_into(first, hashes_);
  tables_[side].records->fill_last(rows.size(), 0,
                                   [hashes = hashes_.data()](std::size_t i) { return hashes[i]; });
}

void combined_index::resize(join_side side, event_id oldest, event_id inserted_end) {
  const std::size_t rows = static_cast<event_id>(inserted_end - oldest);
  const std::size_t buckets = std::bit_ceil(std::max(fewest_buckets, 3 * rows));
  table& own = tables_[side];
  own.heads = std::vector<event_id>(buckets, oldest - 1);
  own.shift = static_cast<unsigned>(32 - std::countr_zero(buckets));
  for (event_id id = oldest; id != inserted_end; ++id) {
    if ((stores_[side].flags(id) & unmatchable) == 0) link_in(own, id, oldest);
  }
}

void combined_index::drop_before(join_side side, event_id oldest, event_id inserted_end) {
  const table& own = tables_[side];
  const std::size_t rows = static_cast<event_id>(inserted_end - oldest);
  if (own.heads.size() > 64 * std::max(rows, fewest_buckets)) resize(side, oldest, inserted_end);
}

std::size_t combined_index::memory_bytes() const {
  return (tables_[left_side].heads.size() + tables_[right_side].heads.size()) * sizeof(event_id);
}

}  // namespace cep

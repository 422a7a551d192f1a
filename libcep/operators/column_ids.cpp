#include "libcep/operators/column_ids.hpp"

#include <set>

#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

/// No count is so high, and no kind of entry has this number.
constexpr std::uint64_t ids_mark = UINT64_MAX;

}  // namespace

distinct_ids::distinct_ids(const column_ids& taken) {
  for (const std::uint64_t id : taken) uses_.emplace(id, 1);
}

std::uint64_t distinct_ids::claim(std::uint64_t id) {
  while (const std::uint64_t earlier = uses_[id]++) id = stable_hash("again", id, earlier);
  return id;
}

column_ids source_ids(const schema& columns) {
  distinct_ids distinct;
  column_ids ids;
  ids.reserve(columns.size());
  for (const field& each : columns) {
    ids.push_back(distinct.claim(stable_hash("source", each.name, each.type)));
  }
  return ids;
}

column_ids or_source_ids(column_ids given, const schema& input) {
  if (given.empty()) return source_ids(input);
  return given;
}

column_ids pick_ids(const column_ids& ids, std::span<const std::size_t> columns) {
  column_ids picked;
  picked.reserve(columns.size());
  for (const std::size_t index : columns) picked.push_back(ids[index]);
  return picked;
}

void add_held_columns(const schema& input, const column_ids& ids, const column_mask& held,
                      stage_identity& identity) {
  std::set<std::uint64_t> listed;
  for (std::size_t i = 0; i < input.size(); ++i) {
    if (!held[i] || !listed.insert(ids[i]).second) continue;
    identity.parts.push_back({state_part::kind::held_column, ids[i], input[i].name});
  }
}

std::vector<std::optional<std::size_t>> find_ids(const column_ids& own, const column_ids& saved) {
  std::unordered_map<std::uint64_t, std::vector<std::size_t>> places;
  for (std::size_t i = saved.size(); i-- > 0;) places[saved[i]].push_back(i);
  std::vector<std::optional<std::size_t>> found(own.size());
  for (std::size_t i = 0; i < own.size(); ++i) {
    std::vector<std::size_t>& left = places[own[i]];
    if (!left.empty()) found[i] = left.back();
    if (left.size() > 1) left.pop_back();
  }
  return found;
}

void write_ids(encoder& out, const column_ids& ids) {
  out.write(ids_mark);
  out.write_array<std::uint64_t>(ids);
}

std::optional<column_ids> read_ids(decoder& in) {
  decoder ahead = in;
  if (ahead.read<std::uint64_t>() != ids_mark) return std::nullopt;
  in = ahead;
  return in.read_array<std::uint64_t>();
}

}  // namespace cep

#include "libcep/migration/lineage.hpp"

#include <utility>

#include "libcep/operators/source/watermarker_state.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {

traced_graph::traced_graph(graph_spec specs) : specs_(std::move(specs)), streams_(specs_.size()) {
  for (std::size_t i = 0; i < specs_.size(); ++i) {
    const auto id = static_cast<stage_id>(i);
    if (at(id).instances == 0) continue;
    running_.push_back(id);
    for (std::uint32_t input = 0; input < at(id).inputs.size(); ++input) {
      const stream_id from = at(id).inputs[input];
      streams_[index_of(from.stage)][from.output].readers.push_back({id, input});
    }
    for (std::uint32_t output = 0; output < at(id).outputs.size(); ++output) {
      streams_[i].push_back(trace({id, output}));
    }
  }
}

stream_lineage traced_graph::trace(stream_id id) const {
  const stage_spec& maker = at(id.stage);
  const std::string_view owner = maker.owner;
  // A pace changes no row.
  if (maker.role() == stage_role::replay) {
    stream_lineage paced = of(maker.inputs.front());
    paced.readers.clear();
    return paced;
  }
  if (maker.role() == stage_role::watermarker) {
    const std::uint32_t rows = id.output == arrived_rows ? sorted_rows : id.output;
    const std::uint64_t origin = stable_hash(owner, rows);
    return {{origin}, {}, stable_hash(origin, id.output), origin};
  }

  const std::uint64_t own = stable_hash(maker.role(), maker.identity.logic, id.output,
                                        maker.state_identity(), maker.inputs.empty() ? owner : "");
  stream_lineage traced{origins_of_inputs(id.stage), selection(id.stage),
                        stable_hash(own, upstream(id.stage, &stream_lineage::logic)),
                        stable_hash(own, upstream(id.stage, &stream_lineage::logic_in_any_order))};
  if (maker.role() == stage_role::reader || maker.role() == stage_role::custom) {
    traced.origins = {stable_hash(stable_hash(traced.origins), owner, id.output)};
  } else if (id.output > 0) {
    traced.origins = {stable_hash(stable_hash(traced.origins), id.output)};
  }
  if (accumulates(maker)) traced.selection.insert(maker.state_identity());
  return traced;
}

hash_set traced_graph::origins_of_inputs(stage_id id) const {
  const stage_spec& reader = at(id);
  // A table only adds columns to the rows of the stream, and may be replaced by a newer one.
  if (reader.role() == stage_role::table_join) return of(reader.inputs.back()).origins;
  hash_set merged;
  std::vector<std::uint64_t> sides;
  for (const stream_id input : reader.inputs) {
    merged.insert(of(input).origins.begin(), of(input).origins.end());
    sides.push_back(stable_hash(of(input).origins));
  }
  const bool has_sides = sides.size() > 1 && reader.role() != stage_role::union_all;
  return has_sides ? hash_set{stable_hash(sides)} : merged;
}

std::vector<edge> traced_graph::readers_of(stage_id id) const {
  std::vector<edge> all;
  for (const stream_lineage& output : streams_[index_of(id)]) {
    all.insert(all.end(), output.readers.begin(), output.readers.end());
  }
  return all;
}

std::uint64_t traced_graph::lineage(stage_id id) const {
  switch (at(id).role()) {
    // What these two hold does not depend on where rows come from.
    case stage_role::sink:
    case stage_role::watermarker: return 0;
    case stage_role::replay: return upstream(id, &stream_lineage::logic);
    default: return stable_hash(origins_of_inputs(id));
  }
}

hash_set traced_graph::selection(stage_id id) const {
  hash_set all(at(id).identity.conditions.begin(), at(id).identity.conditions.end());
  for (const stream_id input : at(id).inputs) {
    all.insert(of(input).selection.begin(), of(input).selection.end());
  }
  return all;
}

std::uint64_t traced_graph::upstream(stage_id id, std::uint64_t stream_lineage::*part) const {
  std::vector<std::uint64_t> hashes;
  hashes.reserve(at(id).inputs.size());
  for (const stream_id input : at(id).inputs) hashes.push_back(of(input).*part);
  return stable_hash(hashes);
}

std::optional<source_stream> traced_graph::as_source(stream_id id) const {
  if (at(id.stage).role() == stage_role::replay) id = at(id.stage).inputs.front();
  if (at(id.stage).role() != stage_role::watermarker || id.output > arrived_rows) return {};
  return source_stream{id.stage, id.output == sorted_rows};
}

std::optional<stage_id> traced_graph::replay_of(source_stream stream) const {
  const stream_id id{stream.watermarker, stream.is_by_time ? sorted_rows : arrived_rows};
  for (const edge each : of(id).readers) {
    if (at(each.reader).role() == stage_role::replay) return each.reader;
  }
  return std::nullopt;
}

}  // namespace cep

// Where each stream of a graph comes from, in terms that can be compared with those of another
// graph. The order of branches, aliases and the numbering of stages change none of them.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "libcep/flow/stage_spec.hpp"

namespace cep {

using hash_set = std::set<std::uint64_t>;

/// One input of one stage.
struct edge {
  stage_id reader{};
  std::uint32_t input = 0;

  friend auto operator<=>(const edge&, const edge&) = default;
};

struct stream_lineage {
  /// Its sources, with the joins, sides and registered stages that lie between.
  hash_set origins;
  /// The conditions and operators upstream, which decide what rows it has.
  hash_set selection;
  /// A hash of all the logic upstream; and of the same but for the order that sources are read in.
  std::uint64_t logic = 0;
  std::uint64_t logic_in_any_order = 0;
  /// Those that run.
  std::vector<edge> readers;
};

/// One of the two versions of a source's rows, as queries read it: after its replay, if it has one.
struct source_stream {
  stage_id watermarker{};
  bool is_by_time = false;
};

class traced_graph {
 public:
  explicit traced_graph(graph_spec specs);

  const graph_spec& specs() const { return specs_; }
  const stage_spec& at(stage_id id) const { return specs_[index_of(id)]; }
  /// The stages that run, each after those that it reads.
  const std::vector<stage_id>& running() const { return running_; }
  std::vector<stage_id> running_backwards() const { return {running_.rbegin(), running_.rend()}; }

  stream_id stream_into(edge at) const { return specs_[index_of(at.reader)].inputs[at.input]; }
  const schema& columns(stream_id id) const { return at(id.stage).outputs[id.output].columns; }
  const stream_lineage& of(stream_id id) const { return streams_[index_of(id.stage)][id.output]; }
  const stream_lineage& into(edge at) const { return of(stream_into(at)); }
  /// The readers of all the stage's outputs.
  std::vector<edge> readers_of(stage_id id) const;

  /// A hash of the origins of the stage's inputs. State may pass only between equals.
  std::uint64_t lineage(stage_id id) const;
  /// The stage's own conditions, and the selections of its inputs.
  hash_set selection(stage_id id) const;
  /// A hash of one of the hashes of stream_lineage, over the stage's inputs.
  std::uint64_t upstream(stage_id id, std::uint64_t stream_lineage::*part) const;

  std::optional<source_stream> as_source(stream_id id) const;
  /// The stage that paces that stream, if one runs.
  std::optional<stage_id> replay_of(source_stream stream) const;

 private:
  stream_lineage trace(stream_id id) const;
  hash_set origins_of_inputs(stage_id id) const;

  graph_spec specs_;
  std::vector<stage_id> running_;
  std::vector<std::vector<stream_lineage>> streams_;
};

/// Whether the stage filters, maps or merges rows and remembers none.
inline bool is_stateless(const stage_spec& spec) {
  return spec.role() == stage_role::stateless || spec.role() == stage_role::union_all;
}

/// Whether it is an operator or a user's stage, whose state is made of the rows that it was given.
inline bool accumulates(const stage_spec& spec) {
  const stage_role role = spec.role();
  return spec.has_state() && (role == stage_role::custom || role == stage_role::stateful ||
                              role == stage_role::join || role == stage_role::table_join);
}

}  // namespace cep

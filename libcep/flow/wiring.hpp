// A graph unfolded into actors, one for each instance of a stage, and the channels between them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libcep/flow/graph.hpp"

namespace cep {

/// Indexes into a wiring's actors and channels.
enum class actor_id : std::uint32_t {};
enum class channel_id : std::uint32_t {};

template <class Id>
constexpr std::size_t index_of(Id id) {
  return static_cast<std::size_t>(id);
}

struct wired_actor {
  /// The stage's name, with ".INSTANCE" unless the stage is `single`.
  std::string name;
  stage_id stage{};
  std::uint32_t instance = 0;
  std::vector<channel_id> incoming;
  std::vector<channel_id> outgoing;
};

/// A first-in first-out link from one instance of a stage to one instance of a stage that reads it.
struct channel {
  actor_id from{};
  std::uint32_t output = 0;
  actor_id to{};
  std::uint32_t input = 0;
};

class wiring {
 public:
  explicit wiring(graph stages);

  const graph& stages() const { return graph_; }
  /// In the order of the graph's stages, so each comes after those that it reads.
  const std::vector<wired_actor>& actors() const { return actors_; }
  const std::vector<channel>& channels() const { return channels_; }

  const wired_actor& at(actor_id id) const { return actors_[index_of(id)]; }
  const channel& at(channel_id id) const { return channels_[index_of(id)]; }
  const graph_stage& stage_of(actor_id id) const { return graph_.at(at(id).stage); }

  /// See stage_context::wanted.
  const std::vector<column_mask>& wanted(stage_id id) const { return facts_[index_of(id)].wanted; }

  /// See stage_context::deferrable.
  std::vector<column_mask> deferrable(stage_id id) const;

  /// For each input of the stage, the columns that it reads.
  std::vector<column_mask> reads(stage_id id) const;

  /// The actors with no input that the stage's rows descend from, ascending.
  const std::vector<actor_id>& sources_of(stage_id id) const {
    return facts_[index_of(id)].sources;
  }

  /// The stream that gave this one's rows their ties; nothing if they mean nothing. Ties can be
  /// compared only between streams of the same origin.
  std::optional<stream_id> tie_origin(stream_id id) const;

 private:
  struct stage_facts {
    bool runs = false;
    std::vector<column_mask> wanted;
    /// Those of them that are needed in every row.
    std::vector<column_mask> eager;
    std::vector<actor_id> sources;
    actor_id first_actor{};
  };

  void find_wanted_columns();
  void find_eager_columns();
  void add_actors(stage_id id);

  graph graph_;
  std::vector<stage_facts> facts_;
  std::vector<wired_actor> actors_;
  std::vector<channel> channels_;
};

}  // namespace cep

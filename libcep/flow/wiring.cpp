#include "libcep/flow/wiring.hpp"

#include <algorithm>
#include <utility>

namespace cep {
namespace {

column_mask columns_read(const graph_stage& reader, std::size_t input, std::size_t width,
                         const std::vector<column_mask>& wanted) {
  column_mask read =
      reader.plan.reads ? reader.plan.reads(input, wanted) : column_mask(width, true);
  CEP_ASSERT(read.size() <= width);
  read.resize(width);
  if (reader.plan.spread == distribution::keyed) {
    for (const std::size_t key : reader.plan.keys[input]) read.at(key) = true;
  }
  return read;
}

}  // namespace

wiring::wiring(graph stages) : graph_(std::move(stages)), facts_(graph_.stages().size()) {
  find_wanted_columns();
  find_eager_columns();
  for (std::size_t i = 0; i < facts_.size(); ++i) {
    if (facts_[i].runs) add_actors(static_cast<stage_id>(i));
  }
}

void wiring::find_wanted_columns() {
  const auto& stages = graph_.stages();
  for (std::size_t i = 0; i < stages.size(); ++i) {
    facts_[i].wanted.resize(stages[i].plan.outputs.size());
    facts_[i].runs = !stages[i].only_if_read;
  }
  for (std::size_t i = stages.size(); i-- > 0;) {
    if (!facts_[i].runs) continue;
    for (std::size_t input = 0; input < stages[i].inputs.size(); ++input) {
      const stream_id from = stages[i].inputs[input];
      const std::size_t width = graph_.columns(from).size();
      const column_mask read = columns_read(stages[i], input, width, facts_[i].wanted);
      stage_facts& producer = facts_[index_of(from.stage)];
      producer.runs = true;
      column_mask& wanted = producer.wanted[from.output];
      // A stream with no columns still has to show that it is read.
      wanted.resize(std::max<std::size_t>(width, 1));
      for (std::size_t c = 0; c < width; ++c) wanted[c] = wanted[c] || read[c];
    }
  }
}

/// A stage that takes no deferred columns needs all that are filled, and not only those that it
/// reads: rows that it holds may meet a reload, after which it reads more.
void wiring::find_eager_columns() {
  for (stage_facts& each : facts_) {
    for (const column_mask& wanted : each.wanted) each.eager.emplace_back(wanted.size());
  }
  const auto& stages = graph_.stages();
  for (std::size_t i = stages.size(); i-- > 0;) {
    const stage_plan& plan = stages[i].plan;
    for (std::size_t input = 0; facts_[i].runs && input < stages[i].inputs.size(); ++input) {
      const stream_id from = stages[i].inputs[input];
      stage_facts& producer = facts_[index_of(from.stage)];
      const column_mask read = plan.reads_eagerly && plan.spread != distribution::keyed
                                   ? plan.reads_eagerly(input, facts_[i].eager)
                                   : producer.wanted[from.output];
      column_mask& eager = producer.eager[from.output];
      for (std::size_t c = 0; c < read.size(); ++c) eager[c] = eager[c] || read[c];
    }
  }
}

std::vector<column_mask> wiring::deferrable(stage_id id) const {
  std::vector<column_mask> masks = wanted(id);
  for (std::size_t output = 0; output < masks.size(); ++output) {
    const column_mask& eager = facts_[index_of(id)].eager[output];
    for (std::size_t c = 0; c < eager.size(); ++c) masks[output][c] = masks[output][c] && !eager[c];
  }
  return masks;
}

std::vector<column_mask> wiring::reads(stage_id id) const {
  const graph_stage& reader = graph_.at(id);
  std::vector<column_mask> read(reader.inputs.size());
  for (std::size_t i = 0; i < read.size() && facts_[index_of(id)].runs; ++i) {
    read[i] = columns_read(reader, i, graph_.columns(reader.inputs[i]).size(), wanted(id));
  }
  return read;
}

void wiring::add_actors(stage_id id) {
  const graph_stage& added = graph_.at(id);
  stage_facts& facts = facts_[index_of(id)];
  facts.first_actor = static_cast<actor_id>(actors_.size());
  if (added.inputs.empty()) facts.sources = {facts.first_actor};
  for (const stream_id input : added.inputs) {
    const auto& upstream = sources_of(input.stage);
    facts.sources.insert(facts.sources.end(), upstream.begin(), upstream.end());
  }
  std::sort(facts.sources.begin(), facts.sources.end());
  facts.sources.erase(std::unique(facts.sources.begin(), facts.sources.end()), facts.sources.end());

  const bool numbered = added.plan.spread != distribution::single;
  for (std::uint32_t instance = 0; instance < added.instances; ++instance) {
    const auto to = static_cast<actor_id>(actors_.size());
    actors_.push_back(
        {added.name + (numbered ? "." + std::to_string(instance) : ""), id, instance});
    for (std::uint32_t input = 0; input < added.inputs.size(); ++input) {
      const stream_id stream = added.inputs[input];
      const std::size_t first = index_of(facts_[index_of(stream.stage)].first_actor);
      for (std::size_t from = first; from < first + graph_.at(stream.stage).instances; ++from) {
        const auto link = static_cast<channel_id>(channels_.size());
        channels_.push_back({static_cast<actor_id>(from), stream.output, to, input});
        actors_[from].outgoing.push_back(link);
        actors_.back().incoming.push_back(link);
      }
    }
  }
}

std::optional<stream_id> wiring::tie_origin(stream_id id) const {
  const graph_stage& producer = graph_.at(id.stage);
  switch (producer.plan.outputs[id.output].ties) {
    case tie_source::none: return std::nullopt;
    case tie_source::own: return id;
    case tie_source::inherited: break;
  }
  if (producer.plan.spread != distribution::single) return stream_id{id.stage, 0};
  return tie_origin(producer.inputs[0]);
}

}  // namespace cep

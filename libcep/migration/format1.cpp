#include "libcep/migration/format1.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/migration/lineage.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

stage_role role_in_format_1(const stage_spec& spec) {
  if (spec.inputs.empty()) return stage_role::reader;
  if (spec.outputs.empty()) return stage_role::sink;
  if (spec.name == spec.owner) return stage_role::custom;
  if (spec.definition == "order of a source") return stage_role::watermarker;
  if (spec.definition == "replay") return stage_role::replay;
  if (spec.definition.starts_with("look-up: ")) return stage_role::table_join;
  if (spec.name == spec.owner + ".parse") return stage_role::parser;
  if (spec.inputs.size() == 1)
    return spec.has_state() ? stage_role::stateful : stage_role::stateless;
  return spec.has_state() ? stage_role::join : stage_role::union_all;
}

/// What a description says of a filter, without the projection that follows it.
std::string_view filter_in(std::string_view description) {
  return description.starts_with("filter ") ? description.substr(0, description.find("; project "))
                                            : "";
}

struct stage_texts {
  std::string_view definition;
  std::string_view description;
  /// A hash of the texts of the stages upstream.
  std::uint64_t upstream = 0;
};

/// A source's stages count by their names: a pace or a delay does not make them others.
std::vector<stage_texts> with_upstream(std::vector<stage_texts> texts, const graph_spec& specs) {
  std::vector<std::uint64_t> whole(specs.size());
  for (std::size_t i = 0; i < specs.size(); ++i) {
    std::vector<std::uint64_t> inputs;
    for (const stream_id input : specs[i].inputs) {
      inputs.push_back(stable_hash(whole[index_of(input.stage)], input.output));
    }
    texts[i].upstream = stable_hash(inputs);
    const stage_role role = specs[i].role();
    whole[i] = role == stage_role::watermarker || role == stage_role::replay
                   ? stable_hash(specs[i].name)
                   : stable_hash(texts[i].definition, texts[i].description, texts[i].upstream);
  }
  return texts;
}

class identity_adopter {
 public:
  identity_adopter(checkpoint& from, const wiring& after) : from_(from), next_(specs_of(after)) {
    for (const graph_stage& each : after.stages().stages()) {
      by_owner_[std::string(owner_name(each.name))].push_back(new_texts_.size());
      new_texts_.push_back({each.plan.definition, each.plan.description});
    }
    new_texts_ = with_upstream(std::move(new_texts_), next_);
  }

  std::vector<std::string> adopt() && {
    const graph_spec old = from_.stages;
    std::vector<stage_texts> texts;
    for (std::size_t i = 0; i < old.size(); ++i)
      texts.push_back({old[i].definition, from_.descriptions[i]});
    texts = with_upstream(std::move(texts), old);
    for (std::size_t i = 0; i < old.size(); ++i) {
      if (old[i].instances > 0) adopt(from_.stages[i], texts[i]);
    }
    from_.descriptions.clear();
    return std::move(warnings_);
  }

 private:
  /// The stages of the same owner and definition that pass the test.
  template <class Test>
  std::vector<std::size_t> like(const stage_spec& old, const stage_texts& texts,
                                const Test& passes) {
    std::vector<std::size_t> found;
    for (const std::size_t i : by_owner_[old.owner]) {
      const bool is_same_shape = next_[i].inputs.size() == old.inputs.size() &&
                                 next_[i].outputs.size() == old.outputs.size();
      if (is_same_shape && new_texts_[i].definition == texts.definition && passes(new_texts_[i])) {
        found.insert(next_[i].name == old.name ? found.begin() : found.end(), i);
      }
    }
    return found;
  }

  void adopt(stage_spec& old, const stage_texts& texts) {
    const auto twins = like(old, texts, [&](const stage_texts& each) {
      return each.description == texts.description && each.upstream == texts.upstream;
    });
    if (!twins.empty()) {
      warn_if_cut(old, texts);
      return take_identity(old, next_[twins.front()], true);
    }
    const auto described_alike = like(
        old, texts, [&](const stage_texts& each) { return each.description == texts.description; });
    const auto others =
        !described_alike.empty() ? described_alike : like(old, texts, [&](const stage_texts& each) {
          return old.has_state() || (!filter_in(texts.description).empty() &&
                                     filter_in(each.description) == filter_in(texts.description));
        });
    const auto agrees = [&](std::size_t i) {
      return next_[i].identity.state == next_[others.front()].identity.state;
    };
    if (others.empty() || !std::ranges::all_of(others, agrees)) return;
    take_identity(old, next_[others.front()], !described_alike.empty());
    if (described_alike.empty()) {
      std::erase_if(old.identity.parts, [&](const state_part& part) {
        return part.is == state_part::kind::aggregate &&
               texts.description.find(part.label) == std::string_view::npos;
      });
    }
    const auto is_fed_alike = [&](std::size_t i) {
      return new_texts_[i].upstream == texts.upstream;
    };
    if (old.identity.state != 0 && accumulates(old) && std::ranges::none_of(others, is_fed_alike)) {
      warnings_.push_back("a checkpoint of format 1 knows the columns of " + in_quotes(old.name) +
                          " by name alone, and what feeds it has been edited");
    }
  }

  static void take_identity(stage_spec& old, const stage_spec& next, bool with_logic) {
    const std::uint64_t own_logic = std::exchange(old.identity, next.identity).logic;
    if (!with_logic) old.identity.logic = own_logic;
    old.definition = next.definition;
  }

  void warn_if_cut(const stage_spec& old, const stage_texts& texts) {
    const auto joins_a_table = [&](std::size_t i) {
      return next_[i].role() == stage_role::table_join;
    };
    if (!is_stateless(old) || !texts.description.ends_with("...") ||
        std::ranges::none_of(by_owner_[old.owner], joins_a_table)) {
      return;
    }
    warnings_.push_back("a checkpoint of format 1 holds only the start of the expressions of " +
                        in_quotes(old.name) +
                        ", so a look-up table is not read again for an edit at their end");
  }

  checkpoint& from_;
  graph_spec next_;
  std::vector<stage_texts> new_texts_;
  std::map<std::string, std::vector<std::size_t>> by_owner_;
  std::vector<std::string> warnings_;
};

}  // namespace

void read_stages_of_format_1(decoder& in, checkpoint& into) {
  for (std::size_t left = in.read_count(); left > 0; --left) {
    stage_spec spec{.name = read_string(in)};
    spec.owner = owner_name(spec.name);
    spec.inputs = in.read_array<stream_id>();
    spec.outputs = read_list(in, read_output);
    spec.spread = in.read<distribution>();
    const std::string_view description = into.descriptions.emplace_back(in.read_text());
    spec.files_read = read_list(in, read_string);
    spec.files_written = read_list(in, read_string);
    spec.definition = in.read_text();
    spec.can.holds_open = in.read<bool>();
    spec.wanted = read_list(in, read_mask);
    spec.threads = read_list(in, read_thread);
    spec.instances = static_cast<std::uint32_t>(spec.threads.size());
    spec.identity = {role_in_format_1(spec), stable_hash(description)};
    if (!filter_in(description).empty())
      spec.identity.conditions = {stable_hash(filter_in(description))};
    // It does not say what each reader read, only what was filled for all of them.
    for (const stream_id input : spec.inputs) {
      decoder::expect(index_of(input.stage) < into.stages.size());
      const stage_spec& from = into.stages[index_of(input.stage)];
      decoder::expect(input.output < std::min(from.wanted.size(), from.outputs.size()));
      spec.reads.push_back(from.wanted[input.output]);
      spec.reads.back().resize(from.outputs[input.output].columns.size());
    }
    into.stages.push_back(std::move(spec));
  }
  check_specs(into.stages);
}

std::vector<std::string> adopt_identities(checkpoint& from, const wiring& after) {
  return identity_adopter(from, after).adopt();
}

}  // namespace cep

#include "libcep/topology/serialised_topology.hpp"

#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/flow/stage_spec.hpp"
#include "libcep/operators/source/instances/source_instances.hpp"
#include "libcep/state/batch_encoding.hpp"
#include "libcep/state/diagnostic_encoding.hpp"
#include "libcep/state/stable_hash.hpp"
#include "libcep/topology/checkpoint_settings.hpp"
#include "libcep/topology/cluster_plan.hpp"
#include "libcep/topology/wrapped_types.hpp"

namespace cep {
namespace {

/// Each part of a serialised topology is listed once, here, for both directions.
template <class Coder, class Entry>
void visit_entry(Coder& code, Entry& entry) {
  code(entry.key);
  code(entry.value);
  code(entry.spelling);
  code(entry.folder);
  code(entry.key_place);
  code(entry.value_place);
  code(entry.item_places);
}

template <class Coder, class Table>
void visit_table(Coder& code, Table& table) {
  code(table.name);
  code(table.where);
  code(table.entries);
}

template <class Coder, class Topology>
void visit_serialised_topology(Coder& code, Topology& plan) {
  for (const lone_table& lone : lone_tables) code(plan.written.*lone.table);
  for (const table_kind& kind : table_kinds) code(plan.written.*kind.tables);
  code(plan.written.files);
  code(plan.documents.texts);
  code(plan.documents.paths);
  code(plan.inferred);
  code(plan.cores);
}

class serialised_topology_writer {
 public:
  explicit serialised_topology_writer(encoder& out) : out_(out), places_(out) {}

  template <plain_data T>
  void operator()(const T& item) {
    out_.write(item);
  }
  void operator()(const std::string& text) { out_.write_text(text); }
  void operator()(const location& where) { places_.write(where); }
  void operator()(const topology_entry& entry) { visit_entry(*this, entry); }

  void operator()(const topology_table& table) {
    if (table.script) {
      throw user_error("the query " + in_quotes(table.name) + " cannot be sent to a node", {},
                       "in a topology with nodes, write queries in SQL");
    }
    visit_table(*this, table);
  }

  void operator()(const std::optional<setting_value>& item) {
    out_.write(item.has_value());
    if (!item) return;
    out_.write(static_cast<std::uint8_t>(item->index()));
    std::visit(*this, *item);
  }

  template <class First, class Second>
  void operator()(const std::pair<First, Second>& both) {
    (*this)(both.first);
    (*this)(both.second);
  }

  template <class Items>
  requires std::ranges::range<Items>
  void operator()(const Items& items) {
    out_.write_count(items.size());
    for (const auto& each : items) (*this)(each);
  }

 private:
  encoder& out_;
  place_encoder places_;
};

class serialised_topology_reader {
 public:
  explicit serialised_topology_reader(decoder& in) : in_(in), places_(in) {}

  template <plain_data T>
  void operator()(T& item) {
    item = in_.read<T>();
  }
  void operator()(std::string& text) { text = in_.read_text(); }
  void operator()(location& where) { where = places_.read_location(); }
  void operator()(topology_entry& entry) { visit_entry(*this, entry); }
  void operator()(topology_table& table) { visit_table(*this, table); }

  void operator()(std::optional<setting_value>& item) {
    if (in_.read<bool>()) read_alternative(item.emplace());
  }

  template <class First, class Second>
  void operator()(std::pair<First, Second>& both) {
    (*this)(both.first);
    (*this)(both.second);
  }

  template <class Item>
  void operator()(std::vector<Item>& items) {
    for (std::size_t left = in_.read_count(); left > 0; --left) (*this)(items.emplace_back());
  }

  template <class Key>
  void operator()(std::map<Key, std::string>& items) {
    std::vector<std::pair<Key, std::string>> listed;
    (*this)(listed);
    items = {listed.begin(), listed.end()};
  }

 private:
  template <class... Types>
  void read_alternative(std::variant<Types...>& item) {
    const auto wanted = in_.read<std::uint8_t>();
    decoder::expect(wanted < sizeof...(Types));
    std::size_t index = 0;
    ((index++ == wanted ? (*this)(item.template emplace<Types>()) : void()), ...);
  }

  decoder& in_;
  place_decoder places_;
};

/// The coordinator gathers what the hosts of a source's instances know, so it counts too.
bool is_planned_on(const std::string& node, const topology& written, const stage_setup& setup) {
  const std::uint32_t instances = instance_count_of(setup.values);
  for (std::uint32_t i = 0; instances > 1 && !node.empty() && i < instances; ++i) {
    if (node_of(written, instance_name(setup.name, i)) == node) return true;
  }
  return node_of(written, setup.name) == node;
}

}  // namespace

std::string encode_serialised_topology(const serialised_topology& plan) {
  encoder out;
  serialised_topology_writer writer(out);
  visit_serialised_topology(writer, plan);
  return out.finish();
}

serialised_topology decode_serialised_topology(std::string_view bytes) {
  decoder in(bytes);
  serialised_topology_reader reader(in);
  serialised_topology plan;
  visit_serialised_topology(reader, plan);
  decoder::expect(in.at_end());
  return plan;
}

registry for_host(const registry& types, const topology& written, const std::string& node) {
  const auto seen_from_here = [&written, node](stage_setup setup) {
    if (is_planned_on(node, written, setup)) return setup;
    setup.will_run = false;
    setup.warn = [](const diagnostic&) {};
    return setup;
  };
  std::vector<diagnostic> reported_by_compile;
  const auto checkpoints = read_checkpoint_settings(written.checkpoints, reported_by_compile);
  return with_sources_planned_by(
      types,
      [seen_from_here, checkpoints](const source_type& type, stage_setup setup, graph& stages) {
        if (checkpoints) setup.values = with_checkpoint_settings(setup.values, *checkpoints);
        type.add(seen_from_here(std::move(setup)), stages);
      },
      [seen_from_here](const stage_type& type, const stage_setup& setup) {
        return type.plan(seen_from_here(setup));
      });
}

std::uint64_t fingerprint(const wiring& actors) {
  graph_spec specs = specs_of(actors);
  // A host knows less of a source or sink that is placed elsewhere.
  for (stage_spec& each : specs) {
    if (!each.can.holds_open) continue;
    each.identity = {each.role()};
    each.files_read.clear();
  }
  encoder out;
  write_specs(out, specs);
  return stable_hash(out.bytes());
}

}  // namespace cep

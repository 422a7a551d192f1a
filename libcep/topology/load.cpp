#include "libcep/topology/load.hpp"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <sstream>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/topology/toml_text.hpp"

namespace cep {
namespace {

/// One file or --set argument.
struct layer {
  std::shared_ptr<const document> file;
  toml::table root;
  std::string folder;
  /// For a --set argument whose value is not TOML: what its one value stands for.
  std::optional<std::string> literal;
};

struct member {
  std::string key;
  location where;
  const toml::node* node = nullptr;
};

bool holds_only_tables(const toml::table& table) {
  return !table.empty() && table.is_homogeneous(toml::node_type::table);
}

/// Lays one layer over a topology, key by key.
class merger {
 public:
  merger(topology& target, const layer& top) : target_(target), top_(top) {}

  void merge() {
    for (const member& each : members(top_.root)) {
      const auto kind =
          std::find_if(table_kinds.begin(), table_kinds.end(),
                       [&](const table_kind& known) { return known.key == each.key; });
      const auto lone =
          std::find_if(lone_tables.begin(), lone_tables.end(),
                       [&](const lone_table& known) { return known.key == each.key; });
      if (kind != table_kinds.end()) {
        merge_kind(each, target_.*kind->tables);
      } else if (lone == lone_tables.end()) {
        refuse_unknown(each);
      } else if (is_table(each, each.key)) {
        topology_table& merged = target_.*lone->table;
        if (!merged.where.file) merged.where = each.where;
        merge_entries(each, merged);
      }
    }
  }

 private:
  /// toml++ sorts a table by key; this gives the order of the text.
  std::vector<member> members(const toml::table& table) const {
    std::vector<member> found;
    for (const auto& [key, node] : table) {
      found.push_back({std::string(key.str()), locate(top_.file, key.source()), &node});
    }
    std::stable_sort(found.begin(), found.end(), [](const member& left, const member& right) {
      return std::pair(left.where.line, left.where.column) <
             std::pair(right.where.line, right.where.column);
    });
    return found;
  }

  void refuse_unknown(const member& unknown) {
    std::vector<std::string> keys{"extends"};
    for (const auto& lone : lone_tables) keys.emplace_back(lone.key);
    for (const auto& kind : table_kinds) keys.emplace_back(kind.key);
    target_.problems.push_back(
        {"unknown key " + in_quotes(unknown.key), unknown.where, suggest(unknown.key, keys)});
    if (const auto* table = unknown.node->as_table()) {
      for (const member& each : members(*table)) target_.lost_names.push_back(each.key);
    }
  }

  bool is_table(const member& candidate, const std::string& header) {
    if (candidate.node->is_table()) return true;
    target_.problems.push_back({in_quotes(candidate.key) + " must be a table", candidate.where,
                                fmt::format("write its settings under [{}]", printable(header))});
    return false;
  }

  void merge_kind(const member& kind, std::vector<topology_table>& tables) {
    if (!is_table(kind, kind.key + ".NAME")) return;
    for (const member& named : members(*kind.node->as_table())) {
      if (is_table(named, kind.key + "." + (named.node->is_array() ? named.key : "NAME"))) {
        merge_table(named, tables);
      } else {
        target_.lost_names.push_back(named.key);
      }
    }
  }

  void merge_table(const member& named, std::vector<topology_table>& tables) {
    const toml::table& table = *named.node->as_table();
    const bool is_new = std::none_of(tables.begin(), tables.end(), [&](const topology_table& each) {
      return each.name == named.key;
    });
    if (!is_new || !holds_only_tables(table)) {
      merge_entries(named, table_named(tables, named.key, named.where));
      return;
    }
    // The header is [stages.a.b]. Taken as the name "a.b", it is judged like any other name.
    for (const member& inner : members(table)) {
      merge_entries(inner, table_named(tables, named.key + "." + inner.key, named.where));
    }
  }

  void merge_entries(const member& table, topology_table& merged) const {
    for (const member& each : members(*table.node->as_table())) merged.put(entry_for(each));
  }

  topology_entry entry_for(const member& written) const {
    const toml::node& node = *written.node;
    topology_entry entry{.key = written.key,
                         .folder = top_.folder,
                         .key_place = written.where,
                         .value_place = locate(top_.file, node.source())};
    if (const auto* list = node.as_array()) {
      fill_list(*list, entry);
    } else if (!node.is_table()) {
      entry.spelling = text_of(node);
      entry.value = entry.spelling;
      if (const auto* flag = node.as_boolean()) entry.value = flag->get();
      if (const auto* whole = node.as_integer()) entry.value = whole->get();
      if (const auto* real = node.as_floating_point()) entry.value = real->get();
    }
    return entry;
  }

  void fill_list(const toml::array& list, topology_entry& entry) const {
    std::vector<std::string> items;
    for (const toml::node& item : list) {
      if (!item.is_value()) return;
      items.push_back(text_of(item));
      entry.item_places.push_back(locate(top_.file, item.source()));
    }
    entry.value = std::move(items);
  }

  /// A string's contents, or the characters that any other single value was written with.
  std::string text_of(const toml::node& node) const {
    if (const auto* text = node.as_string()) return top_.literal.value_or(text->get());
    const location start = locate(top_.file, node.source());
    std::string_view rest = line_at(start);
    rest.remove_prefix(first_characters(rest, start.column - 1).size());
    rest = rest.substr(0, rest.find_first_of(",]}#"));
    return std::string(rest.substr(0, rest.find_last_not_of(" \t") + 1));
  }

  topology& target_;
  const layer& top_;
};

/// Refuses to read `path` if the chain, in which each file extends the next, already holds it.
void refuse_cycle(const std::vector<layer>& chain, const std::string& path, const location& where) {
  std::string cycle;
  for (const layer& each : chain) {
    std::error_code missing;
    if (cycle.empty() && !std::filesystem::equivalent(each.file->name, path, missing)) continue;
    cycle += printable(each.file->name) + " -> ";
  }
  if (cycle.empty()) return;
  throw user_error("these files extend each other in a cycle: " + cycle + printable(path), where);
}

std::vector<layer> read_chain(std::string path) {
  std::vector<layer> chain;
  for (location named_at;;) {
    refuse_cycle(chain, path, named_at);
    const auto file = read_document(path, named_at);
    chain.push_back({file, parse_toml(file), folder_of(path)});
    toml::table& root = chain.back().root;
    const toml::node* base = root.get("extends");
    if (base == nullptr) return chain;
    named_at = locate(file, base->source());
    if (!base->is_string()) throw user_error("'extends' must be the path of one file", named_at);
    path = resolve_path(base->as_string()->get(), chain.back().folder, named_at);
    root.erase("extends");
  }
}

std::optional<toml::table> parse_if_toml(const std::string& text) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error&) {
    return std::nullopt;
  }
}

/// Whether TOML would take part of the text for a comment or a further key, and not for the value.
bool outruns_value(std::string_view text) {
  return text.find_first_of("\"'[{") != 0 && text.find_first_of("#\n") != std::string_view::npos;
}

std::optional<layer> parse_override(const std::shared_ptr<const document>& argument) {
  const std::string& text = argument->text;
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) return std::nullopt;
  auto key_alone = parse_if_toml(text.substr(0, equals) + "=''");
  if (!key_alone || key_alone->empty()) return std::nullopt;
  const std::string value = text.substr(equals + 1);
  auto whole = outruns_value(value) ? std::nullopt : parse_if_toml(text);
  if (whole) return layer{argument, *std::move(whole)};
  return layer{.file = argument, .root = *std::move(key_alone), .literal = value};
}

}  // namespace

topology load_topology(const std::string& path, topology base) {
  std::vector<layer> chain = read_chain(path);
  std::reverse(chain.begin(), chain.end());
  for (const layer& each : chain) {
    base.files.push_back(each.file->name);
    merger(base, each).merge();
  }
  return base;
}

void apply_override(topology& target, const std::string& assignment) {
  const location start = start_of_text("--set", assignment);
  const std::optional<layer> top = parse_override(start.file);
  if (!top) {
    target.problems.push_back(
        {"expected KEY=VALUE", start, "for example: --set sources.reader.path=match.csv"});
  } else if (top->root.contains("extends")) {
    target.problems.push_back({"'extends' can be written only in a file", start});
  } else {
    merger(target, *top).merge();
  }
}

std::string toml_string(std::string_view text) {
  const toml::value<std::string> plain(text);
  std::ostringstream written;
  written << toml::toml_formatter(plain, toml::format_flags::allow_unicode_strings);
  return std::move(written).str();
}

}  // namespace cep

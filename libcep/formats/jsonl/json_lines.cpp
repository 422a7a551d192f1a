#include "libcep/formats/jsonl/json_lines.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/core.h>
#include <simdjson.h>

#include "libcep/data/format_value.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/cell_text.hpp"

namespace cep {
namespace {

static_assert(simdjson::SIMDJSON_PADDING <= buffer_padding);

using simdjson::dom::element;
using simdjson::dom::element_type;
using simdjson::dom::object;

/// Reads lines as objects.
class line_reader {
 public:
  explicit line_reader(bool repairs_text) : repairs_text_(repairs_text) {}

  /// Nothing if the line holds an object. root() is then that object.
  std::optional<control_record> read(std::string_view line) {
    // An array written with one object on each line reads as its objects.
    line = trimmed(line);
    if (line.empty() || line == "[" || line == "]") return control_record{control_kind::skipped};
    if (line.ends_with("},")) line.remove_suffix(1);
    element parsed;
    auto error = parser_.parse(line.data(), line.size(), false).get(parsed);
    if (error == simdjson::UTF8_ERROR && repairs_text_) {
      const std::string text = repaired(line);
      error = parser_.parse(text.data(), text.size(), true).get(parsed);
    }
    if (error == simdjson::SUCCESS) error = parsed.get(root_);
    if (error == simdjson::SUCCESS) return std::nullopt;
    return rejected_for(reason(error));
  }

  object root() const { return root_; }

  /// A value as a cell's text: a string's contents, and otherwise its JSON.
  std::string_view text_of(element item) {
    char* start = number_.data();
    switch (item.type()) {
      case element_type::STRING: return item.get_string().value_unsafe();
      case element_type::INT64:
        return {start, write_bigint(start, item.get_int64().value_unsafe())};
      case element_type::DOUBLE:
        return {start, write_double(start, item.get_double().value_unsafe())};
      default: return json_ = simdjson::minify(item);
    }
  }

 private:
  static const char* reason(simdjson::error_code error) {
    switch (error) {
      case simdjson::INCORRECT_TYPE: return "not a JSON object";
      case simdjson::UTF8_ERROR: return "not UTF-8; if it is in another encoding, set 'encoding'";
      case simdjson::NUMBER_ERROR: return "not valid JSON: a number is malformed or too large";
      case simdjson::DEPTH_ERROR: return "the JSON is nested too deeply";
      case simdjson::UNCLOSED_STRING: return "not valid JSON: a string is not closed";
      default: return "not valid JSON";
    }
  }

  bool repairs_text_;
  simdjson::dom::parser parser_;
  object root_;
  std::array<char, max_formatted_bytes> number_{};
  std::string json_;
};

/// The keys that have been met under one path, with what each of them stands for.
struct key_tree {
  static constexpr std::size_t no_column = SIZE_MAX;

  /// The child under this key, or null. Lines tend to list their keys in one order, so the one
  /// after the last is tried first.
  key_tree* find(std::string_view wanted) {
    if (next >= children.size()) next = 0;
    if (children.empty() || children[next]->key != wanted) {
      const auto found = index.find(absl::string_view(wanted.data(), wanted.size()));
      if (found == index.end()) return nullptr;
      next = found->second;
    }
    return children[next++].get();
  }

  key_tree& add(std::string_view added) {
    index.emplace(added, children.size());
    key_tree& child = *children.emplace_back(std::make_unique<key_tree>());
    child.key = added;
    child.path = (is_root ? "" : path + ".") + child.key;
    child.is_root = false;
    return child;
  }

  std::string key;
  std::string path;
  bool is_root = true;
  std::size_t column = no_column;
  /// Whether a column may lie below it.
  bool leads_further = true;
  std::vector<std::unique_ptr<key_tree>> children;
  absl::flat_hash_map<std::string, std::size_t> index;
  std::size_t next = 0;
};

class json_parser final : public chunk_parser {
 public:
  explicit json_parser(const parse_request& request)
      : chunk_parser(request),
        reader_(request.layout.repairs_text),
        columns_(request.columns),
        max_keys_(2 * request.options->limits.max_columns) {
    for (const bool is_wanted : request.wanted) {
      cell_of_.push_back(is_wanted ? is_set_.size() : key_tree::no_column);
      if (is_wanted) is_set_.push_back(0);
    }
  }

 private:
  void parse_records(std::string_view text) override {
    for (std::size_t at = 0; at < text.size() && has_room();) {
      const std::string_view line = first_line(text.substr(at));
      at += line.size();
      if (const auto control = reader_.read(line)) {
        add_control_row(at, *control);
        continue;
      }
      // Keys that are ids would otherwise be remembered without end.
      if (known_keys_ > max_keys_) std::tie(keys_, known_keys_) = std::pair(key_tree(), 0);
      std::fill(is_set_.begin(), is_set_.end(), 0);
      read_object(reader_.root(), keys_);
      for (std::size_t i = 0; i < is_set_.size(); ++i) {
        if (is_set_[i] == 0) cells()[i].set_null(rows());
      }
      *add_rows(1) = static_cast<std::uint32_t>(at);
    }
  }

  void read_object(object members, key_tree& parent) {
    for (const auto member : members) {
      key_tree* known = parent.find(member.key);
      key_tree& node = known != nullptr ? *known : learn(parent, member.key);
      if (node.leads_further && member.value.is_object()) {
        read_object(member.value.get_object().value_unsafe(), node);
      }
      if (node.column != key_tree::no_column) read_value(member.value, node);
    }
  }

  key_tree& learn(key_tree& parent, std::string_view key) {
    ++known_keys_;
    key_tree& node = parent.add(key);
    if (const auto index = find_column(columns_, node.path)) node.column = cell_of_[*index];
    const std::string prefix = node.path + ".";
    node.leads_further = false;
    for (std::size_t i = 0; i < columns_.size() && !node.leads_further; ++i) {
      node.leads_further = cell_of_[i] != key_tree::no_column &&
                           absl::StartsWithIgnoreCase(columns_[i].name, prefix);
    }
    return node;
  }

  void read_value(element item, const key_tree& node) {
    if (std::exchange(is_set_[node.column], 1) != 0) {
      if (cells()[node.column].is_spare()) return;
      const std::string reason = "the key " + in_quotes(node.path) + " is there twice";
      return add_control(rows(), rejected_for(reason));
    }
    cell_column& cell = cells()[node.column];
    const element_type type = item.type();
    if (type == element_type::NULL_VALUE) {
      cell.set_null(rows());
    } else if (cell.type() == data_type::varchar) {
      cell.append_text(reader_.text_of(item));
    } else if (cell.type() == data_type::bigint && type == element_type::INT64) {
      *cell.slots<std::int64_t>(rows(), 1) = item.get_int64().value_unsafe();
    } else if (cell.type() == data_type::real && type == element_type::DOUBLE) {
      *cell.slots<double>(rows(), 1) = item.get_double().value_unsafe();
    } else if (cell.type() == data_type::boolean && type == element_type::BOOL) {
      *cell.slots<bool>(rows(), 1) = item.get_bool().value_unsafe();
    } else {
      set_cell(cell, rows(), reader_.text_of(item), true);
    }
  }

  line_reader reader_;
  schema columns_;
  /// For each column of the schema, its place among cells().
  std::vector<std::size_t> cell_of_;
  std::vector<char> is_set_;
  key_tree keys_;
  std::size_t known_keys_ = 0;
  std::size_t max_keys_;
};

/// Gathers the values under each path of the sample.
class json_sampler {
 public:
  json_sampler(const read_options& options, bool repairs_text)
      : options_(options), reader_(repairs_text) {
    if (!options.declares_all) return;
    for (const field& each : options.declared) add_column(each.name);
  }

  bool add_line(std::string_view text, std::size_t line) {
    if (reader_.read(text)) return false;
    add_object(reader_.root(), keys_, line);
    return true;
  }

  void conclude(inferred_schema& inferred) const {
    for (const sampled_column& each : columns_) {
      // An object that is sometimes null is no column of its own.
      if (!each.values.has_values() && objects_.contains(lower(each.values.name()))) continue;
      each.values.conclude(0, {.only_strings = each.only_strings}, inferred);
    }
  }

 private:
  struct sampled_column {
    type_evidence values;
    bool only_strings = true;
    std::size_t last_line = 0;
  };

  static std::string lower(const std::string& name) { return absl::AsciiStrToLower(name); }

  void add_object(object members, key_tree& parent, std::size_t line) {
    for (const auto member : members) {
      if (is_too_long(parent, member.key)) continue;
      key_tree* known = parent.find(member.key);
      key_tree& node = known != nullptr ? *known : learn(parent, member.key);
      if (member.value.is_object()) {
        const bool is_declared = find_column(options_.declared, node.path).has_value();
        if (!is_declared && node.children.empty()) objects_.insert(lower(node.path));
        add_object(member.value.get_object().value_unsafe(), node, line);
        if (!is_declared) continue;
      }
      add_value(member.value, node, line);
    }
  }

  /// Without a limit, one long key above many others would be copied into all their names.
  bool is_too_long(const key_tree& parent, std::string_view key) const {
    constexpr std::size_t max_name_bytes = 4096;
    if (parent.path.size() + key.size() <= max_name_bytes) return false;
    if (options_.declares_all) return true;
    throw user_error(fmt::format("a key of {} makes a column name of over {} bytes",
                                 in_quotes(options_.file), max_name_bytes),
                     {}, "declare the source's 'columns'");
  }

  void add_value(element item, key_tree& node, std::size_t line) {
    if (node.column == key_tree::no_column || columns_[node.column].last_line == line ||
        columns_[node.column].values.name() != node.path) {
      node.column = column_for(node, line);
    }
    if (node.column == key_tree::no_column) return;
    sampled_column& sampled = columns_[node.column];
    sampled.last_line = line;
    if (item.is_null()) return;
    sampled.values.add(item.is_array() ? "[]" : reader_.text_of(item), line);
    sampled.only_strings = sampled.only_strings && item.is_string();
  }

  key_tree& learn(key_tree& parent, std::string_view key) {
    if (++known_keys_ > options_.limits.max_columns && !options_.declares_all) {
      throw user_error(fmt::format("{} has more than {} different keys", in_quotes(options_.file),
                                   options_.limits.max_columns),
                       {}, "declare the source's 'columns', or raise engine.max_columns");
    }
    return parent.add(key);
  }

  /// Names that differ only in letter case are one column, unless one line has them both.
  std::size_t column_for(const key_tree& node, std::size_t line) {
    std::optional<std::size_t> loose;
    const auto [first, last] = by_name_.equal_range(lower(node.path));
    for (auto each = first; each != last; ++each) {
      if (columns_[each->second].values.name() == node.path) return each->second;
      if (!loose && columns_[each->second].last_line != line) loose = each->second;
    }
    if (loose) return *loose;
    return options_.declares_all ? key_tree::no_column : add_column(node.path);
  }

  std::size_t add_column(const std::string& name) {
    by_name_.emplace(lower(name), columns_.size());
    columns_.push_back({type_evidence(name, options_)});
    return columns_.size() - 1;
  }

  const read_options& options_;
  line_reader reader_;
  key_tree keys_;
  std::size_t known_keys_ = 0;
  std::vector<sampled_column> columns_;
  std::multimap<std::string, std::size_t> by_name_;
  std::set<std::string> objects_;
};

}  // namespace

std::unique_ptr<chunk_parser> make_json_parser(const parse_request& request) {
  return std::make_unique<json_parser>(request);
}

void infer_json(std::string_view text, std::size_t line, const read_options& options,
                inferred_schema& inferred) {
  json_sampler sampler(options, inferred.layout.repairs_text);
  for (bool in_preamble = true; !text.empty(); ++line) {
    const std::string_view next = first_line(text);
    text.remove_prefix(next.size());
    in_preamble = in_preamble && (is_comment(next) || trimmed(next).empty());
    if (in_preamble) {
      inferred.preamble_bytes += next.size();
    } else if (sampler.add_line(next, line)) {
      ++inferred.rows;
    }
  }
  sampler.conclude(inferred);
}

}  // namespace cep

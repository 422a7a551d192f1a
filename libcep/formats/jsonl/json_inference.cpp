// Finds the columns of JSON Lines, and their types, in a sample.
#include <algorithm>
#include <map>
#include <set>

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "libcep/data/json_scanner.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/inference.hpp"
#include "libcep/formats/jsonl/json_lines.hpp"
#include "libcep/formats/jsonl/key_tree.hpp"

namespace cep {
namespace {

struct sampled_key;
using sampled_keys = key_tree<sampled_key>;

/// The key that came next the last time, as it was written.
struct likely_key {
  std::string quoted;
  sampled_keys* key = nullptr;
};

struct sampled_key {
  std::size_t column = no_json_column;
  bool is_declared = false;
  likely_key first_child;
  likely_key next;
};

/// Empty unless the line holds one valid object.
std::string_view object_on_line(std::string_view line) {
  while (!line.empty() && leads_json_record(line.front())) line.remove_prefix(1);
  while (!line.empty() && (trails_json_record(line.back()) || line.back() == '\n'))
    line.remove_suffix(1);
  return line.starts_with('{') ? valid_json(line) : std::string_view();
}

/// Gathers the values under each path of the sample.
class json_sampler {
 public:
  json_sampler(const read_options& options, bool repairs_text)
      : options_(options), repairs_text_(repairs_text) {
    if (!options.declares_all) return;
    for (const field& each : options.declared) add_column(each.name);
  }

  bool add_line(std::string_view text, std::size_t line) {
    std::string_view object = object_on_line(text);
    const std::string mended = object.empty() && repairs_text_ ? repaired(text) : "";
    if (object.empty()) object = object_on_line(mended);
    if (!object.empty()) add_object(object.data(), json_scanner(object), keys_, line);
    return !object.empty();
  }

  void conclude(inferred_schema& inferred) const {
    for (const sampled_column& each : columns_) {
      // An object that is sometimes null is no column of its own.
      if (!each.values.has_values() && objects_.contains(lower(each.values.name()))) continue;
      if (each.last_line == 0 && inferred.rows > 0) {
        inferred.warnings.push_back(unseen_column(each.values.name(), undeclared_, options_));
      }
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

  /// Gives where the object ends. It is valid JSON, within the scanner's text.
  const char* add_object(const char* at, json_scanner scanner, sampled_keys& parent,
                         std::size_t line) {
    likely_key* likely = &parent.first_child;
    for (at = scanner.skip_space(at + 1); *at != '}'; at = scanner.skip_space(at)) {
      if (*at == ',') at = scanner.skip_space(at + 1);
      const std::string_view quoted(at, scanner.skip_string(at));
      const char* const start = scanner.skip_space(scanner.skip_space(quoted.end()) + 1);
      sampled_keys* const node = find_key(parent, quoted, *likely);
      const bool is_entered = node != nullptr && *start == '{';
      if (is_entered && !node->is_declared && node->children.empty())
        objects_.insert(lower(node->path));
      at = is_entered ? add_object(start, scanner, *node, line) : scanner.skip_value(start);
      if (node == nullptr) continue;
      if (!is_entered || node->is_declared) add_value({start, at}, *node, line);
      likely = &node->next;
    }
    return at + 1;
  }

  /// Null if it is left out.
  sampled_keys* find_key(sampled_keys& parent, std::string_view quoted, likely_key& likely) {
    if (quoted == likely.quoted) return likely.key;
    const std::string_view key = json_string_text(quoted, scratch_);
    if (is_too_long(parent, key)) return nullptr;
    sampled_keys* const known = parent.find(key);
    likely.quoted = quoted;
    return likely.key = known != nullptr ? known : &learn(parent, key);
  }

  bool is_too_long(const sampled_keys& parent, std::string_view key) const {
    if (parent.path.size() + key.size() <= max_json_name_bytes) return false;
    if (options_.declares_all) return true;
    throw user_error(fmt::format("a key of {} makes a column name of over {} bytes",
                                 in_quotes(options_.file), max_json_name_bytes),
                     {}, "declare the source's 'columns'");
  }

  void add_value(std::string_view json, sampled_keys& node, std::size_t line) {
    if (node.column == no_json_column || columns_[node.column].last_line == line ||
        columns_[node.column].values.name() != node.path) {
      node.column = column_for(node, line);
    }
    if (node.column == no_json_column) return;
    sampled_column& sampled = columns_[node.column];
    sampled.last_line = line;
    if (json[0] == 'n') return;
    sampled.values.add(json[0] == '[' ? "[]" : json_value_text(json, scratch_), line);
    sampled.only_strings = sampled.only_strings && json[0] == '"';
  }

  sampled_keys& learn(sampled_keys& parent, std::string_view key) {
    if (++known_keys_ > options_.limits.max_columns && !options_.declares_all) {
      throw user_error(fmt::format("{} has more than {} different keys", in_quotes(options_.file),
                                   options_.limits.max_columns),
                       {}, "declare the source's 'columns', or raise engine.max_columns");
    }
    sampled_keys& node = parent.add(key);
    node.is_declared = find_column(options_.declared, node.path).has_value();
    constexpr std::size_t most_suggestions = 100;
    if (undeclared_.size() < most_suggestions && !node.is_declared)
      undeclared_.push_back(node.path);
    return node;
  }

  /// Names that differ only in letter case are one column, unless one line has them both.
  std::size_t column_for(const sampled_keys& node, std::size_t line) {
    std::optional<std::size_t> loose;
    const auto [first, last] = by_name_.equal_range(lower(node.path));
    for (auto each = first; each != last; ++each) {
      if (columns_[each->second].values.name() == node.path) return each->second;
      if (!loose && columns_[each->second].last_line != line) loose = each->second;
    }
    if (loose) return *loose;
    return options_.declares_all ? no_json_column : add_column(node.path);
  }

  std::size_t add_column(const std::string& name) {
    by_name_.emplace(lower(name), columns_.size());
    columns_.push_back({type_evidence(name, options_)});
    return columns_.size() - 1;
  }

  const read_options& options_;
  bool repairs_text_;
  std::string scratch_;
  sampled_keys keys_;
  std::size_t known_keys_ = 0;
  std::vector<sampled_column> columns_;
  std::multimap<std::string, std::size_t> by_name_;
  std::set<std::string> objects_;
  std::vector<std::string> undeclared_;
};

}  // namespace

void infer_json(std::string_view text, std::size_t line, const read_options& options,
                inferred_schema& inferred) {
  json_sampler sampler(options, inferred.layout.repairs_text);
  for (bool in_preamble = true; !text.empty(); ++line) {
    const std::string_view next = first_line(text);
    text.remove_prefix(next.size());
    in_preamble = in_preamble && (is_comment(next) || trimmed(next).empty());
    if (in_preamble) {
      inferred.preamble_bytes += next.size();
      inferred.layout.skipped_lines += count_filled_lines(next);
    } else if (sampler.add_line(next, line)) {
      ++inferred.rows;
    }
  }
  sampler.conclude(inferred);
}

}  // namespace cep

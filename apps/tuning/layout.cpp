#include "apps/tuning/layout.hpp"

#include <algorithm>
#include <filesystem>

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/topology/document_file.hpp"
#include "libcep/topology/load.hpp"
#include "libcep/topology/table_access.hpp"

namespace cep {
namespace {

namespace fs = std::filesystem;

void set_count(topology& written, const instance_count& count) {
  const auto number = std::int64_t{count.count};
  if (count.of_parsers) {
    topology_table* source = find_part(written.sources, count.owner);
    if (source == nullptr) source = &table_named(written.sources, count.owner, {});
    return put_setting(*source, "parsers", number);
  }
  for (auto* tables : {&written.stages, &written.queries}) {
    if (auto* table = find_part(*tables, count.owner)) put_setting(*table, "instances", number);
  }
}

/// A thread that had the name of an earlier one would take over its core and its node.
std::string unused_thread_prefix(const topology& written) {
  for (std::size_t round = 1;; ++round) {
    std::string prefix = round == 1 ? "tuned_" : fmt::format("tuned{}_", round);
    if (std::none_of(written.threads.begin(), written.threads.end(),
                     [&](const topology_table& each) { return each.name.starts_with(prefix); })) {
      return prefix;
    }
  }
}

std::string toml_key(const std::string& key) {
  const bool is_bare = !key.empty() && std::all_of(key.begin(), key.end(), [](char letter) {
    return absl::ascii_isalnum(static_cast<unsigned char>(letter)) || letter == '_' ||
           letter == '-';
  });
  return is_bare ? key : toml_string(key);
}

std::string toml_list(const std::vector<std::string>& items) {
  constexpr std::size_t width = 88;
  std::vector<std::string> lines(1);
  for (const std::string& item : items) {
    const std::string text = toml_string(item);
    if (!lines.back().empty() && lines.back().size() + text.size() + 2 > width)
      lines.emplace_back();
    lines.back() += (lines.back().empty() ? "" : ", ") + text;
  }
  if (lines.size() == 1) return "[" + lines.front() + "]";
  std::string text = "[\n";
  for (const std::string& line : lines) text += fmt::format("  {},\n", line);
  return text + "]";
}

std::string toml_comment(const std::string& line) {
  return line.empty() ? "#\n" : "# " + printable(line) + "\n";
}

template <class Type>
bool takes_path(const registry::by_name<Type>& types, const std::string& key) {
  return std::any_of(types.begin(), types.end(), [&](const auto& each) {
    const auto& specs = each.second.accepts;
    return std::any_of(specs.begin(), specs.end(), [&](const setting_spec& spec) {
      return spec.name == key && spec.type == setting_type::path;
    });
  });
}

class change_writer {
 public:
  change_writer(const topology& changed, const registry& types,
                const std::optional<std::string>& folder)
      : changed_(changed), types_(types), folder_(folder) {}

  std::string write(const layout_comments& comments) && {
    for (const std::string& line : comments.heading) text_ += toml_comment(line);
    text_ += "extends = " + toml_string(path_from_folder(changed_.files.back())) + "\n";
    for (const lone_table& each : lone_tables) add_table(each.key, "", changed_.*each.table);
    for (const table_kind& kind : table_kinds) {
      if (kind.tables == &topology::threads) continue;
      for (const auto& table : changed_.*kind.tables) add_table(kind.key, table.name, table);
    }
    const std::size_t first_own = changed_.threads.size() - comments.threads.size();
    for (std::size_t i = 0; i < changed_.threads.size(); ++i) {
      const topology_table& thread = changed_.threads[i];
      const bool opens_emptied = i == 0 && !comments.threads.empty();
      const std::string remark = opens_emptied ? "An empty list drops an earlier thread." : "";
      add_table("threads", thread.name, thread,
                i >= first_own ? comments.threads[i - first_own] : remark);
    }
    return std::move(text_);
  }

 private:
  /// Relative where the two have a folder in common, so that they can be moved together.
  std::string path_from_folder(const std::string& path) const {
    const fs::path given = fs::absolute(path);
    const fs::path whole = fs::weakly_canonical(given.parent_path()) / given.filename();
    if (!folder_) return whole;
    const fs::path base = fs::weakly_canonical(fs::absolute(fs::path(".") / *folder_));
    const auto parting = std::mismatch(base.begin(), base.end(), whole.begin(), whole.end());
    if (parting.first != base.end() && std::distance(base.begin(), parting.first) < 3) return whole;
    const std::string relative = whole.lexically_relative(base);
    return relative == "-" || relative.starts_with("~/") ? "./" + relative : relative;
  }

  bool is_path(std::string_view kind, const std::string& key) const {
    if (kind == "sources") return takes_path(types_.sources(), key);
    if (kind == "sinks") return takes_path(types_.sinks(), key);
    if (kind == "queries") return key == "file";
    if (kind == "checkpoints") return key == "dir";
    if (kind == "cluster") return key == "cert";
    return (kind == "stages" || kind == "defaults") && takes_path(types_.stages(), key);
  }

  std::string value_text(std::string_view kind, const topology_entry& entry) const {
    const setting_value& value = entry.value.value();
    if (const auto* list = std::get_if<std::vector<std::string>>(&value)) return toml_list(*list);
    if (is_path(kind, entry.key) && entry.spelling != "-") {
      return toml_string(
          path_from_folder(resolve_path(entry.spelling, entry.folder, entry.value_place)));
    }
    return std::holds_alternative<std::string>(value) ? toml_string(entry.spelling)
                                                      : entry.spelling;
  }

  bool is_in_files(const topology_entry& entry) const {
    const auto& files = changed_.files;
    return entry.key_place.file &&
           std::find(files.begin(), files.end(), entry.key_place.file->name) != files.end();
  }

  void add_table(std::string_view kind, const std::string& name, const topology_table& table,
                 const std::string& remark = {}) {
    std::string lines;
    for (const topology_entry& entry : table.entries) {
      if (is_in_files(entry)) continue;
      lines += fmt::format("{} = {}\n", toml_key(entry.key), value_text(kind, entry));
    }
    if (lines.empty()) return;
    text_ += fmt::format("\n{}[{}{}]\n{}", remark.empty() ? "" : toml_comment(remark), kind,
                         name.empty() ? "" : "." + toml_key(name), lines);
  }

  const topology& changed_;
  const registry& types_;
  const std::optional<std::string>& folder_;
  std::string text_;
};

}  // namespace

layout layout_of(const profile& costs, const assignment& placed) {
  layout made{costs.counts, costs.batch_rows, costs.credits};
  for (const thread_seat& seat : placed.threads) made.threads.push_back({seat});
  for (std::size_t i = 0; i < costs.actors.size(); ++i) {
    made.threads[placed.thread_of[i]].actors.push_back(costs.actors[i].name);
  }
  return made;
}

topology with_layout(topology written, const layout& chosen) {
  put_setting(written.engine, "batch_rows", static_cast<std::int64_t>(chosen.batch_rows));
  put_setting(written.engine, "credits", static_cast<std::int64_t>(chosen.credits));
  for (const instance_count& count : chosen.counts) set_count(written, count);
  for (auto& thread : written.threads) put_setting(thread, "actors", std::vector<std::string>());
  const std::string prefix = unused_thread_prefix(written);
  for (std::size_t i = 0; i < chosen.threads.size(); ++i) {
    const layout_thread& thread = chosen.threads[i];
    topology_table& table = table_named(written.threads, prefix + std::to_string(i), {});
    if (!thread.seat.node.empty()) put_setting(table, "node", thread.seat.node);
    if (thread.core) put_setting(table, "core", std::int64_t{*thread.core});
    if (thread.seat.spins) put_setting(table, "wait", std::string("spin"));
    put_setting(table, "actors", thread.actors);
  }
  return written;
}

std::string changes_as_toml(const topology& changed, const registry& types,
                            const std::optional<std::string>& folder,
                            const layout_comments& comments) {
  return change_writer(changed, types, folder).write(comments);
}

}  // namespace cep

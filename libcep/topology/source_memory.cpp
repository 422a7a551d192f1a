#include "libcep/topology/source_memory.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/flow/wiring.hpp"
#include "libcep/operators/source/added_columns.hpp"
#include "libcep/operators/source/text_settings.hpp"
#include "libcep/topology/wrapped_types.hpp"

namespace cep {
namespace {

/// No type has a setting of such a name.
constexpr const char* other_rows_mark = "topology.may_read_other_rows";

/// After a crash. A pipe has its log, and so has a feed, which is known by this setting. A
/// look-up table is in the checkpoint.
bool gives_the_same_rows(const source_memory::planned_source& source) {
  return source.type == "file" || source.type == "postgres" ||
         std::ranges::count(source.values.specs(), "rejected_path", &setting_spec::name) > 0;
}

std::optional<setting_value> value_for(const setting_spec& spec, const settings& values) {
  const setting_value* found = values.find(spec.name);
  return found == nullptr ? std::nullopt : std::optional(*found);
}

/// The number of parsers is a matter of placement, and so is left out.
std::vector<std::string> changed_settings(const source_type& type, const settings& before,
                                          const settings& after) {
  std::vector<std::string> changed;
  for (const setting_spec& spec : type.accepts) {
    if (spec.name == "parsers" || value_for(spec, before) == value_for(spec, after)) continue;
    changed.push_back(spec.name);
  }
  return changed;
}

bool sorts_whole_input(const settings& values) {
  const setting_value* delay = values.find("delay");
  return delay != nullptr && *delay == setting_value(std::string("all"));
}

/// Whether the setting can change while the source's first stage carries on as it is.
bool changes_in_place(const std::string& key, const source_memory::planned_source& source,
                      const settings& after) {
  if (key == "refresh" && (source.type == "file" || source.type == "postgres")) return true;
  // A user's type of source may mean something else by these names.
  const bool is_parsed = std::ranges::any_of(source.stages, [](const graph_stage& each) {
    return each.plan.identity.role == stage_role::parser;
  });
  if (is_parsed && key == "columns" && source.values.has(key)) {
    return only_adds_columns(absl::StrJoin(source.values.get<std::vector<std::string>>(key), "\n"),
                             after);
  }
  if (is_parsed && is_credential_setting(key)) {
    // To turn TLS on or off gives the feed another address.
    return !key.ends_with("_file") || source.values.has(key) == after.has(key);
  }
  if (!is_parsed || !is_lateness_setting(key)) return false;
  if (key == "delay") return !sorts_whole_input(source.values) && !sorts_whole_input(after);
  // A file keeps the plan of its reader, which notes when rows arrive only if it was asked to.
  return key != "max_ahead" || !source.is_finite || source.values.has("max_ahead");
}

[[noreturn]] void refuse_source_changes(const stage_setup& setup,
                                        const std::vector<std::string>& keys) {
  std::vector<diagnostic> problems;
  problems.reserve(keys.size());
  for (const std::string& key : keys) {
    problems.push_back({fmt::format("the source {} is open, so a reload cannot change its {}",
                                    in_quotes(setup.name), in_quotes(key)),
                        setup.values.where(key),
                        "restart the run; or, to read another input, give the source a new name"});
  }
  throw user_error(std::move(problems));
}

}  // namespace

bool may_get_other_rows(const settings& sink) { return sink.has(other_rows_mark); }

registry source_memory::remembering(const registry& types, const informant& known) {
  in_latest_compile_.clear();
  amended_.clear();
  return with_sources_planned_by(
      types,
      [this, known](const source_type& type, const stage_setup& setup, graph& stages) {
        add(type, setup, known, stages);
        in_latest_compile_.insert(setup.name);
      },
      [this](const stage_type& type, stage_setup setup) {
        if (std::ranges::any_of(
                latest(), [](const auto& each) { return !gives_the_same_rows(*each.second); })) {
          setup.values =
              with_added(setup.values, {{other_rows_mark, setting_type::boolean, {}, true}});
        }
        return type.plan(setup);
      });
}

inferred_schemas source_memory::inferred() const {
  inferred_schemas all;
  for (const auto& [name, source] : planned_) {
    if (source.inferred && in_latest_compile_.contains(name)) all.emplace(name, *source.inferred);
  }
  return all;
}

std::map<std::string, const source_memory::planned_source*> source_memory::latest() const {
  std::map<std::string, const planned_source*> all;
  for (const std::string& name : in_latest_compile_) {
    all.emplace(name, &(amended_.contains(name) ? amended_ : planned_).at(name));
  }
  return all;
}

void source_memory::commit() {
  for (auto& [name, source] : std::exchange(amended_, {})) planned_.at(name) = std::move(source);
  std::erase_if(planned_,
                [&](const auto& each) { return !in_latest_compile_.contains(each.first); });
  for (auto& each : planned_) each.second.runs = true;
}

void source_memory::add(const source_type& type, const stage_setup& setup, const informant& known,
                        graph& stages) {
  if (const auto earlier = planned_.find(setup.name); earlier != planned_.end()) {
    const planned_source& source = earlier->second;
    std::vector<std::string> changed = source.type == type.name
                                           ? changed_settings(type, source.values, setup.values)
                                           : std::vector<std::string>{"type"};
    if (source.max_line_bytes != setup.options.max_line_bytes)
      changed.emplace_back("engine.max_line_bytes");
    if (changed.empty() && (source.runs || !source.is_finite)) {
      return add_again(source, setup, stages);
    }
    if (source.runs) {
      std::erase_if(changed, [&](const std::string& key) {
        return changes_in_place(key, source, setup.values);
      });
      if (!changed.empty()) refuse_source_changes(setup, changed);
      return add_again(amended_[setup.name] = amended(source, type, setup), setup, stages);
    }
    // It may hold the port or the feed log that its successor needs.
    planned_.erase(earlier);
  }
  refuse_shared_feed(setup);
  planned_.insert_or_assign(setup.name, plan_anew(type, setup, known, stages));
}

/// Planning this source would take rows from under the running one.
void source_memory::refuse_shared_feed(const stage_setup& setup) const {
  if (!setup.values.has("path")) return;
  const auto& path = setup.values.get<std::string>("path");
  for (const auto& [name, source] : planned_) {
    if (!source.runs || source.is_finite || source.stages.empty()) continue;
    const auto& files = source.stages.front().plan.files_read;
    if (std::find(files.begin(), files.end(), path) == files.end()) continue;
    throw user_error(fmt::format("the running source {} reads {}, so {} cannot", in_quotes(name),
                                 in_quotes(path), in_quotes(setup.name)),
                     setup.values.where("path"), "keep the source's name, or restart the run");
  }
}

source_memory::planned_source source_memory::plan_anew(const source_type& type, stage_setup setup,
                                                       const informant& known, graph& stages) {
  planned_source source{type.name, setup.values, setup.options.max_line_bytes,
                        stages.stages().size()};
  setup.learn = [&](const std::function<std::string()>& look) {
    if (known) source.inferred = known(setup);
    if (!source.inferred) source.inferred = look();
    return *source.inferred;
  };
  type.add(setup, stages);
  source.stages.assign(stages.stages().begin() + static_cast<std::ptrdiff_t>(source.first_stage),
                       stages.stages().end());
  for (const std::string& name : stages.stream_names()) {
    const named_stream& stream = *stages.find_stream(name);
    if (index_of(stream.id.stage) < source.first_stage) continue;
    source.streams.emplace(name, stream);
    source.is_finite = source.is_finite && stream.finite;
  }
  return source;
}

source_memory::planned_source source_memory::amended(const planned_source& running,
                                                     const source_type& type,
                                                     const stage_setup& setup) {
  graph alone;
  planned_source source = plan_anew(
      type, setup, [&](const stage_setup&) { return running.inferred; }, alone);
  const auto columns_of = [&](const planned_source& each) -> const schema& {
    const stream_id rows = each.streams.at(setup.name).id;
    return each.stages.at(index_of(rows.stage) - each.first_stage)
        .plan.outputs.at(rows.output)
        .columns;
  };
  // Another TIMESTAMP column changes the guess at the event time.
  if (columns_of(running) != columns_of(source) &&
      !first_added_column(columns_of(running), columns_of(source))) {
    throw user_error(
        "these columns would change the event time of " + in_quotes(setup.name) + ", which is open",
        setup.values.where("columns"), "give the source a new name, and name its 'time'");
  }
  // Only the first plan would notice that a table which is read again has other columns.
  if (running.is_finite) source.stages.front() = running.stages.front();
  return source;
}

void source_memory::add_again(const planned_source& source, const stage_setup& setup,
                              graph& stages) {
  const std::size_t first_stage = stages.stages().size();
  const auto renumber = [&](stream_id& id) {
    id.stage = static_cast<stage_id>(index_of(id.stage) - source.first_stage + first_stage);
  };
  for (graph_stage each : source.stages) {
    std::for_each(each.inputs.begin(), each.inputs.end(), renumber);
    if (each.plan.identity.role == stage_role::parser) each.instances = parser_count_of(setup);
    stages.add(std::move(each));
  }
  for (const auto& each : source.streams) {
    named_stream stream = each.second;
    renumber(stream.id);
    if (stream.arrival_order) renumber(*stream.arrival_order);
    stages.name_stream(each.first, stream);
  }
}

}  // namespace cep

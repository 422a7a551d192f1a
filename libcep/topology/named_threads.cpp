#include "libcep/topology/named_threads.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <fnmatch.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/operators/source/instances/source_instances.hpp"

namespace cep {
namespace {

constexpr std::int64_t highest_core = 65'535;

std::vector<setting_spec> thread_specs() {
  return {{.name = "actors",
           .type = setting_type::text_list,
           .description = "The actors that run on this thread; * stands for any characters.",
           .required = true},
          {.name = "node", .fallback = std::string()},
          {.name = "core", .type = setting_type::integer},
          {.name = "wait", .fallback = std::string("sleep"), .choices = {"sleep", "spin"}}};
}

/// Only `*` is special in a pattern.
bool matches(std::string_view pattern, const std::string& name) {
  const std::string escaped =
      absl::StrReplaceAll(std::string(pattern), {{"\\", "\\\\"}, {"?", "\\?"}, {"[", "\\["}});
  return fnmatch(escaped.c_str(), name.c_str(), 0) == 0;
}

class thread_reader {
 public:
  thread_reader(const placeable_actors& known, problem_list& problems)
      : known_(known), problems_(problems) {}

  thread_plan read(const topology_table& table) {
    check_name(table, problems_);
    const settings values = read_settings(table, thread_specs(), problems_);
    thread_plan thread{.name = table.name, .node = values.get<std::string>("node")};
    if (const auto core = integer_within(values, "core", 0, highest_core, problems_)) {
      thread.core = static_cast<std::uint32_t>(*core);
    }
    if (values.get<std::string>("wait") == "spin") thread.wait = wait_mode::spin;
    for (const placed_text& pattern : listed_names(table, values, "actors")) place(pattern, thread);
    return thread;
  }

 private:
  void place(const placed_text& pattern, thread_plan& thread) {
    const std::vector<actor_id> found = matching(pattern.text);
    if (found.empty() && !may_match_unplanned(pattern.text)) {
      problems_.push_back(
          {in_quotes(pattern.text) + " matches no actor", pattern.where, hint_for(pattern.text)});
      return;
    }
    std::vector<std::string> taken;
    const auto claim = [&](const std::string& name) {
      const auto [home, is_new] = homes_.emplace(name, thread.name);
      if (home->second != thread.name) taken.push_back(name);
      return is_new;
    };
    if (found.empty()) claim(pattern.text);
    for (const actor_id id : found) {
      if (claim(known_.actors.at(id).name)) thread.actors.push_back(id);
      if (!thread.node.empty()) refuse_standard_streams(id, pattern.where);
    }
    if (taken.empty()) return;
    problems_.push_back(
        {fmt::format("the actor {} is placed twice: on the threads {} and {}", in_quotes(taken[0]),
                     in_quotes(homes_[taken[0]]), in_quotes(thread.name)),
         pattern.where,
         taken.size() == 1 ? ""
                           : fmt::format("so are {} more that this matches", taken.size() - 1)});
  }

  void refuse_standard_streams(actor_id id, const location& where) {
    const stage_plan& plan = known_.actors.stage_of(id).plan;
    const auto holds_dash = [](const std::vector<std::string>& paths) {
      return std::find(paths.begin(), paths.end(), "-") != paths.end();
    };
    if (!holds_dash(plan.files_read) && !holds_dash(plan.files_written)) return;
    problems_.push_back({fmt::format("{} uses standard {}, so it cannot be on a node",
                                     in_quotes(known_.actors.at(id).name),
                                     holds_dash(plan.files_read) ? "input" : "output"),
                         where, "put it on a thread that names no node"});
  }

  std::vector<actor_id> matching(const std::string& pattern) const {
    const auto& queries = known_.queries;
    const bool is_query = std::find(queries.begin(), queries.end(), pattern) != queries.end();
    std::vector<actor_id> found;
    for (std::size_t i = 0; i < known_.actors.actors().size(); ++i) {
      const auto id = static_cast<actor_id>(i);
      const std::string& name = known_.actors.at(id).name;
      if (matches(pattern, name) || known_.actors.stage_of(id).name == pattern ||
          (owner_name(name) == pattern && goes_by_its_owner(id, is_query))) {
        found.push_back(id);
      }
    }
    return found;
  }

  /// A source's name stands for the readers of its instances. A query's leaves out the steps that
  /// go with those.
  bool goes_by_its_owner(actor_id id, bool is_of_query) const {
    const stage_id own = known_.actors.at(id).stage;
    const auto reader = instance_behind(known_.actors.stages(), own);
    return reader ? reader == own : is_of_query;
  }

  /// What is unplanned has no actors, nor have the stages that nothing else would have read.
  bool may_match_unplanned(const std::string& pattern) const {
    const auto& unplanned = known_.unplanned;
    if (unplanned.empty()) return false;
    const auto& stages = known_.actors.stages().stages();
    const std::string_view owner = owner_name(pattern);
    return owner.starts_with('*') ||
           std::any_of(unplanned.begin(), unplanned.end(),
                       [&](const std::string& name) { return matches(owner, name); }) ||
           std::any_of(stages.begin(), stages.end(), [&](const graph_stage& each) {
             return each.only_if_read && owner == owner_name(each.name);
           });
  }

  std::string hint_for(const std::string& pattern) const {
    const std::string stage_name = pattern.substr(0, pattern.rfind('.'));
    const bool is_numbered = pattern.find_last_not_of("0123456789") == stage_name.size();
    std::vector<std::string> names = known_.unplanned;
    for (const wired_actor& actor : known_.actors.actors()) {
      if (actor.instance > 0) continue;
      const graph_stage& of = known_.actors.stages().at(actor.stage);
      if (is_numbered && of.name == stage_name) {
        return fmt::format("{} has {} here; set its number of instances, or write {}",
                           in_quotes(of.name),
                           of.instances == 1 ? "one actor" : fmt::format("{} actors", of.instances),
                           in_quotes(of.name));
      }
      names.push_back(of.name);
      if (actor.name != of.name) names.push_back(of.name + ".*");
    }
    return suggest(pattern, names);
  }

  const placeable_actors& known_;
  problem_list& problems_;
  /// The thread that first named each actor.
  std::map<std::string, std::string> homes_;
};

}  // namespace

placement read_threads(const std::vector<topology_table>& tables, const placeable_actors& known,
                       problem_list& problems) {
  thread_reader reader(known, problems);
  placement threads;
  for (const topology_table& table : tables) {
    thread_plan thread = reader.read(table);
    if (!thread.actors.empty()) threads.push_back(std::move(thread));
  }
  return threads;
}

bool names_actor(const topology_table& thread, const std::string& name) {
  problem_list reported_elsewhere;
  const auto patterns =
      listed_names(thread, read_settings(thread, thread_specs(), reported_elsewhere), "actors");
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](const placed_text& pattern) { return matches(pattern.text, name); });
}

}  // namespace cep

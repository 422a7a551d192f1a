#include "libcep/topology/compile.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/placement/default_placement.hpp"
#include "libcep/plan/lower/lowering.hpp"
#include "libcep/plan/lower/plan_text.hpp"
#include "libcep/plan/query.hpp"
#include "libcep/plan/rewrite/rewrite.hpp"
#include "libcep/plan/rules/bind_rules.hpp"
#include "libcep/state/stable_hash.hpp"
#include "libcep/topology/document_file.hpp"
#include "libcep/topology/file_claims.hpp"
#include "libcep/topology/named_threads.hpp"
#include "libcep/topology/part_order.hpp"
#include "libcep/topology/partitioning.hpp"

namespace cep {
namespace {

/// The problems by document and place, the topology's files first. Several stages may find the same
/// mistake in what they share, and it is kept once.
problem_list in_reading_order(problem_list problems, std::vector<std::string> documents) {
  std::set<std::string> seen;
  std::erase_if(problems,
                [&](const diagnostic& each) { return !seen.insert(render(each)).second; });
  const auto document_of = [](const diagnostic& each) {
    return each.where.file ? each.where.file->name : std::string();
  };
  for (const diagnostic& each : problems) documents.push_back(document_of(each));
  const auto place = [&](const diagnostic& each) {
    return std::tuple(std::find(documents.begin(), documents.end(), document_of(each)),
                      each.where.line, each.where.column);
  };
  std::stable_sort(problems.begin(), problems.end(),
                   [&](const auto& left, const auto& right) { return place(left) < place(right); });
  return problems;
}

/// What any stage's state may depend on, besides what its own plan names.
std::string definition_of(const std::string& type, const std::vector<stage_input>& inputs,
                          const stage_plan& plan) {
  std::string text = type;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    text += is_broadcast(plan, i) ? "\nall of" : "\nfrom";
    for (const field& each : inputs[i].columns) {
      text += " " + each.name + ":" + std::string(to_string(each.type));
    }
    if (i >= plan.keys.size()) continue;
    for (const std::size_t key : plan.keys[i]) text += " by " + inputs[i].columns.at(key).name;
  }
  return text + "\n" + plan.definition;
}

std::uint64_t hash_setting(const setting_spec& spec, const settings& values) {
  switch (spec.type) {
    case setting_type::boolean: return stable_hash(values.get<bool>(spec.name));
    case setting_type::integer: return stable_hash(values.get<std::int64_t>(spec.name));
    case setting_type::real: return stable_hash(values.get<double>(spec.name));
    case setting_type::duration: return stable_hash(values.get<duration>(spec.name));
    case setting_type::text_list:
      return stable_hash(values.get<std::vector<std::string>>(spec.name));
    // The rest of it depends on the folder that the run is started in.
    case setting_type::path:
      return stable_hash(
          std::filesystem::path(values.get<std::string>(spec.name)).filename().string());
    case setting_type::text: break;
  }
  return stable_hash(values.get<std::string>(spec.name));
}

/// The stage_identity::logic of a registered type. A setting that has no value does not count, so
/// a type can gain one.
std::uint64_t logic_of(const stage_type& type, const settings& values, const stage_plan& plan) {
  std::map<std::string_view, std::uint64_t> given;
  for (const setting_spec& spec : type.accepts) {
    if (values.has(spec.name)) given.emplace(spec.name, hash_setting(spec, values));
  }
  return stable_hash("registered", type.name, given, plan.keys);
}

class compiler {
 public:
  compiler(const topology& written, const registry& types, const compile_options& options)
      : written_(written),
        types_(types),
        options_(options),
        rules_(options.rules ? options.rules : std::make_shared<rule_sets::rule_compiler>()),
        problems_(written.problems) {}

  compiled_topology compile() && {
    engine_ = read_engine_options(written_.engine, options_.defaults, problems_);
    if (engine_.threads == 0) engine_.threads = std::max<std::size_t>(options_.cores, 1);
    cluster_plan cluster = read_cluster(written_, problems_);
    auto checkpoints = read_checkpoint_settings(written_.checkpoints, problems_);
    engine_.checkpointed = checkpoints.has_value();
    found_ = read_parts(written_, types_, engine_, *rules_, problems_);
    const part_order order = order_parts(found_.parts, written_.lost_names, problems_);
    claim_inputs_by_name();
    refuse_shared_sessions();
    for (const std::size_t index : order.sequence) bind(index, order);
    rewrite(plan_);
    lower(order);
    claim_planned_files();

    wiring actors(std::move(graph_));
    placement named = read_threads(written_.threads, placeable(actors), problems_);
    if (problems_.empty()) check_everything_is_used(order);
    if (!problems_.empty()) throw user_error(in_reading_order(problems_, written_.files));
    warn_of_unused_nodes(cluster);
    warn_of_many_queries(order);
    placement threads = default_placement(actors, engine_.threads, std::move(named));
    return {std::move(actors), std::move(threads), engine_,
            std::move(plans_), std::move(cluster), std::move(checkpoints)};
  }

 private:
  /// Runs a step for a part, turning what it throws into problems of that part.
  template <class Step>
  void attempt(topology_part& part, const Step& step) {
    try {
      step();
    } catch (const user_error& error) {
      part.sound = false;
      for (diagnostic problem : error.problems()) {
        if (!problem.where.file) problem.where = part.where;
        problems_.push_back(std::move(problem));
      }
    } catch (const run_error&) {
      // An input that cannot be read has to wait until the topology itself is right.
      if (problems_.empty()) throw;
      part.sound = false;
    }
  }

  /// Planning a source takes from its input, so two on one pipe have to be found before that.
  void claim_inputs_by_name() {
    for (const std::string& path : written_.files) files_.read(path, {"the topology"});
    for (topology_part& part : found_.parts) {
      if (part.kind == part_kind::stage || part.kind == part_kind::sink) continue;
      const char* key = part.kind == part_kind::query ? "file" : "path";
      attempt(part, [&] { claim_input(part.description(), part.values, key); });
      if (part.rules) attempt(part, [&] { claim_rule_files(part); });
    }
  }

  /// A broker hangs up on a client when another gives the same name, so the two would take turns.
  void refuse_shared_sessions() {
    std::vector<const topology_part*> clients;
    for (topology_part& part : found_.parts) {
      if (!part.values.has("broker") || !part.values.has("client_id") ||
          *part.values.find("client_id") == setting_value(std::string())) {
        continue;
      }
      for (const topology_part* other : clients) {
        const auto shares = [&](const char* key) {
          return *part.values.find(key) == *other->values.find(key);
        };
        if (!shares("broker") || !shares("client_id")) continue;
        problems_.push_back({other->description() + " has the same 'client_id'",
                             part.values.where("client_id"), "give each a name of its own"});
        part.sound = false;
      }
      clients.push_back(&part);
    }
  }

  void claim_input(const std::string& user, const settings& values, const std::string& key) {
    if (values.has(key)) files_.read(values.get<std::string>(key), {user, values.where(key)});
  }

  void claim_rule_files(const topology_part& part) {
    const file_user user{part.description(), part.rules->where};
    std::vector<const std::string*> paths;
    paths.reserve(part.rules->files.size());
    for (const auto& file : part.rules->files) paths.push_back(&file.text->name);
    files_.read_all(paths, user, *rules_);
  }

  void claim_planned_files() {
    for (std::size_t i = 0; i < makers_.size(); ++i) {
      const graph_stage& each = graph_.stages()[i];
      topology_part& part = *makers_[i];
      const std::string_view owner = owner_name(each.name);
      const file_user user{owner == part.name ? part.description() : describe_table(owner),
                           part.where};
      for (const auto& path : each.plan.files_read) attempt(part, [&] { files_.read(path, user); });
    }
    for (std::size_t i = 0; i < makers_.size(); ++i) {
      topology_part& part = *makers_[i];
      for (const auto& path : graph_.stages()[i].plan.files_written) {
        attempt(part, [&] { files_.write(path, {part.description(), part.values.where("path")}); });
      }
    }
  }

  static std::string describe_table(std::string_view name) {
    return "the table " + in_quotes(name);
  }

  bool has_sound_inputs(std::size_t index, const part_order& order) const {
    return std::ranges::all_of(order.reads[index],
                               [&](std::size_t input) { return found_.parts[input].sound; });
  }

  void bind(std::size_t index, const part_order& order) {
    topology_part& part = found_.parts[index];
    part.sound = part.sound && has_sound_inputs(index, order);
    if (!part.sound) return;
    attempt(part, [&] {
      switch (part.kind) {
        case part_kind::source: bind_source(part); break;
        case part_kind::query: bind_query(part); break;
        case part_kind::stage:
        case part_kind::sink: bind_stage(part); break;
      }
    });
    binders_.resize(plan_.parts.size(), index);
  }

  /// What is sound is lowered even beside mistakes, since the stages may show more of them.
  void lower(const part_order& order) {
    lowering target(graph_, [this](const diagnostic& warning) { warn(warning); });
    std::set<std::size_t> failed;
    for (std::size_t i = 0; i < plan_.parts.size(); ++i) {
      const plan_part& planned = plan_.parts[i];
      topology_part& part = found_.parts[binders_[i]];
      bool added = false;
      if (has_sound_inputs(binders_[i], order) && !failed.contains(binders_[i])) {
        attempt(part, [&] {
          target.add(planned);
          added = true;
        });
      }
      makers_.resize(graph_.stages().size(), &part);
      if (!added) {
        part.sound = false;
        failed.insert(binders_[i]);
      } else if (part.kind == part_kind::query && planned.name == part.name) {
        plans_.push_back({part.name, plan_text(planned)});
      }
    }
  }

  stage_setup setup_for(const topology_part& part) {
    return {.name = part.name,
            .values = part.values,
            .options = engine_,
            .will_run = options_.will_run,
            .warn = [this](const diagnostic& warning) { warn(warning); },
            .bind_expression = expression_reader(options_.functions, engine_)};
  }

  void bind_source(topology_part& part) {
    // Mistakes that are already known must not wait for a pipe to speak.
    if (!problems_.empty() && part.values.has("path") &&
        part.values.get<std::string>("path") == "-") {
      part.sound = false;
      return;
    }
    graph stages;
    part.source->add(setup_for(part), stages);
    plan_.add_source(part.name, std::move(stages), part.values);
  }

  void bind_stage(const topology_part& part) {
    stage_setup setup = setup_for(part);
    std::vector<node_ptr> scans;
    for (const plan_stream* stream : find_streams(part)) {
      const placed_text& input = part.inputs[scans.size()];
      setup.inputs.push_back(
          {input.text, input.where,
           part.stage->takes_any_type ? stream->columns : plain_schema(stream->columns),
           stream->facts.timed});
      scans.push_back(make_scan(*stream, input.text));
    }
    registered_op added{.plan = part.stage->plan(setup),
                        .is_sink = part.kind == part_kind::sink,
                        .takes_any_type = part.stage->takes_any_type};
    apply_partitioning(part, setup.inputs, added.plan);
    added.plan.identity.logic = logic_of(*part.stage, part.values, added.plan);
    if (!added.is_sink) {
      added.plan.definition = definition_of(part.stage->name, setup.inputs, added.plan);
    }
    if (added.plan.spread != distribution::single) {
      added.instances = part.instances.value_or(static_cast<std::uint32_t>(engine_.threads));
    }
    plan_.add_registered(part.name, std::move(added), std::move(scans));
  }

  std::vector<const plan_stream*> find_streams(const topology_part& part) const {
    std::vector<const plan_stream*> streams;
    problem_list unknown;
    for (const placed_text& input : part.inputs) {
      if (streams.emplace_back(plan_.find_stream(input.text)) != nullptr) continue;
      std::vector<std::string> siblings = plan_.stream_names();
      std::erase_if(siblings, [&](const std::string& name) {
        return !same_name(owner_name(name), owner_name(input.text));
      });
      unknown.push_back(
          {"unknown input " + in_quotes(input.text), input.where, suggest(input.text, siblings)});
    }
    if (!unknown.empty()) throw user_error(std::move(unknown));
    return streams;
  }

  void bind_query(const topology_part& part) {
    const query_setup setup{
        .name = part.name,
        .types = &types_,
        .functions = options_.functions,
        .options = engine_,
        .instances = part.instances.value_or(0),
        .resolve_path =
            [&part](std::string path, const location& where) {
              return resolve_path(std::move(path), part.folder, where);
            },
        .adjust_table = [this](const std::string& name,
                               settings& values) { adjust_table(name, values); },
        .will_run = options_.will_run,
        .warn = [this](const diagnostic& warning) { warn(warning); },
        .emits_changes =
            part.values.has("emit") && part.values.get<std::string>("emit") == "changes",
        .state_ttl = part.values.has("state_ttl")
                         ? std::optional(part.values.get<duration>("state_ttl"))
                         : std::nullopt};
    if (!part.rules) return bind_script(plan_, *part.script, setup);
    if (part.rules->files.empty()) {
      warn({"no file fits this, so " + part.description() + " has no rules", part.rules->where});
    }
    rule_sets::bind_rules(plan_, *part.rules, setup, *rules_);
  }

  void adjust_table(const std::string& name, settings& values) {
    // `values` itself refuses a key that only another type has.
    std::vector<setting_spec> specs;
    for (const auto& each : types_.sources()) {
      specs.insert(specs.end(), each.second.accepts.begin(), each.second.accepts.end());
    }
    problem_list problems;
    for (const topology_table* change : found_.table_changes) {
      if (same_name(change->name, name)) set_from_table(values, specs, *change, problems);
    }
    if (!problems.empty()) throw user_error(std::move(problems));
    claim_input(describe_table(name), values, "path");
  }

  placeable_actors placeable(const wiring& actors) const {
    placeable_actors known{.actors = actors, .unplanned = written_.lost_names};
    for (const topology_part& part : found_.parts) {
      if (part.kind == part_kind::query) known.queries.push_back(part.name);
      if (part.sound) continue;
      for (const placed_text& name : part.names()) known.unplanned.push_back(name.text);
    }
    return known;
  }

  void check_everything_is_used(const part_order& order) {
    if (found_.parts.empty()) {
      const std::string name = written_.files.empty() ? "topology" : written_.files.back();
      const location whole_file{std::make_shared<const document>(document{name})};
      problems_.push_back({"there is nothing to run", whole_file,
                           "add a [sources.NAME] table, and a [sinks.NAME] table that reads it"});
    }
    std::set<std::size_t> read;
    for (const auto& inputs : order.reads) read.insert(inputs.begin(), inputs.end());
    for (std::size_t i = 0; i < found_.parts.size(); ++i) {
      const topology_part& part = found_.parts[i];
      if (part.kind == part_kind::sink || read.contains(i)) continue;
      warn({"nothing reads " + part.description(), part.where,
            "list it in the 'input' of a sink to see its rows"});
    }
  }

  void warn_of_many_queries(const part_order& order) {
    constexpr std::size_t many = 200;
    std::map<std::size_t, std::size_t> readers;
    for (std::size_t i = 0; i < found_.parts.size(); ++i) {
      if (found_.parts[i].kind != part_kind::query) continue;
      for (const std::size_t input : std::set(order.reads[i].begin(), order.reads[i].end()))
        ++readers[input];
    }
    for (const auto& [input, count] : readers) {
      if (count < many) continue;
      const topology_part& read = found_.parts[input];
      warn({std::to_string(count) + " queries read " + read.description() +
                ", and each of them sees every row",
            read.where,
            "in a rule set, a row goes only to the rules that it may pass: put each query in a "
            "file, and write [queries.NAME] files = \"rules/*.sql\""});
    }
  }

  void warn_of_unused_nodes(const cluster_plan& cluster) {
    for (const topology_table& table : written_.nodes) {
      const auto is_it = [&](const node_plan& used) { return used.name == table.name; };
      if (std::any_of(cluster.nodes.begin(), cluster.nodes.end(), is_it)) continue;
      warn({"no thread is on the node " + in_quotes(table.name), table.where,
            "name it as the 'node' of a thread to use it"});
    }
  }

  void warn(const diagnostic& warning) {
    if (options_.warn && warnings_.insert(render(warning)).second) options_.warn(warning);
  }

  const topology& written_;
  const registry& types_;
  const compile_options& options_;
  std::shared_ptr<rule_sets::rule_compiler> rules_;
  problem_list problems_;
  std::set<std::string> warnings_;
  engine_options engine_;
  topology_parts found_;
  file_claims files_;
  logical_plan plan_;
  /// For each part of the plan, the index of the topology's part that added it.
  std::vector<std::size_t> binders_;
  graph graph_;
  /// For each stage of the graph, the part that added it.
  std::vector<topology_part*> makers_;
  std::vector<query_plan_text> plans_;
};

}  // namespace

compiled_topology compile(const topology& written, const registry& types,
                          const compile_options& options) {
  return compiler(written, types, options).compile();
}

}  // namespace cep

#include "actors/cluster/node_compiler.hpp"

#include <exception>
#include <utility>

#include "actors/coordinator/cores.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/plan/rules/rule_compiler.hpp"
#include "libcep/topology/serialised_topology.hpp"
#include "libcep/topology/wrapped_types.hpp"

namespace cep {
namespace {

/// Ends a compile early. It holds what planning the source threw, if anything.
struct probe_is_over : std::exception, std::nested_exception {};

registry stopping_after(const std::string& source, const registry& types,
                        const std::function<void(const std::string&)>& warn) {
  const auto plan_and_stop = [warn](const source_type& type, stage_setup setup, graph& stages) {
    setup.warn = [warn](const diagnostic& said) { warn(in_one_line(said)); };
    try {
      type.add(setup, stages);
    } catch (const std::exception&) {
      throw probe_is_over();
    }
    throw probe_is_over();
  };
  return with_sources_planned_by(
      types,
      [source, plan_and_stop](const source_type& type, const stage_setup& setup, graph& stages) {
        setup.name == source ? plan_and_stop(type, setup, stages) : type.add(setup, stages);
      });
}

}  // namespace

node_compiler::node_compiler(std::string node, const registry& types, const catalog* functions,
                             std::function<void(const std::string&)> warn)
    : node_(std::move(node)),
      types_(types),
      functions_(functions),
      warn_(std::move(warn)),
      rules_(std::make_shared<rule_sets::rule_compiler>(spread_over_cores)) {}

std::string node_compiler::probe(std::string_view encoded, const std::string& source) {
  try {
    compile(encoded, &source);
  } catch (const probe_is_over& end) {
    if (end.nested_ptr()) end.rethrow_nested();
  }
  return sources_.inferred().at(source);
}

compiled_topology node_compiler::compile(std::string_view encoded) {
  return compile(encoded, nullptr);
}

compiled_topology node_compiler::compile(std::string_view encoded, const std::string* probed) {
  serialised_topology plan = decode_serialised_topology(encoded);
  const auto as_sent = [&](const stage_setup& source) -> std::optional<std::string> {
    if (probed != nullptr && source.name == *probed) return std::nullopt;
    if (plan.inferred.contains(source.name)) return plan.inferred.at(source.name);
    throw user_error("the columns of " + in_quotes(source.name) + " were not sent");
  };
  registry types = sources_.remembering(for_host(types_, plan.written, node_), as_sent);
  if (probed != nullptr) types = stopping_after(*probed, types, warn_);
  const document_copier copier(plan.documents);
  return cep::compile(plan.written, types,
                      {.cores = plan.cores, .functions = functions_, .rules = rules_});
}

}  // namespace cep

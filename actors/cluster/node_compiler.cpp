#include "actors/cluster/node_compiler.hpp"

#include <exception>
#include <utility>

#include "actors/coordinator/cores.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/operators/source/instances/source_instances.hpp"
#include "libcep/plan/rules/rule_compiler.hpp"

namespace cep {
namespace {

/// Ends a compile early. It holds what planning the source threw, if anything.
struct probe_is_over : std::exception, std::nested_exception {};

/// Ends the planning of a source.
struct question_is_answered : std::exception {};

}  // namespace

node_compiler::node_compiler(std::string node, const registry& types, const catalog* functions,
                             std::function<void(const std::string&)> warn)
    : node_(std::move(node)),
      types_(types),
      functions_(functions),
      warn_(std::move(warn)),
      rules_(std::make_shared<rule_sets::rule_compiler>(spread_over_cores)) {}

std::string node_compiler::probe(std::string_view encoded, const std::string& source) {
  compile_up_to(encoded, source, [this](const source_type& type, stage_setup setup, graph& stages) {
    setup.warn = [this](const diagnostic& said) { warn_(in_one_line(said)); };
    type.add(setup, stages);
  });
  return sources_.inferred().at(source);
}

std::string node_compiler::answer(std::string_view encoded, const std::string& source,
                                  const std::string& question) {
  std::string given;
  compile_up_to(encoded, source, [&](const source_type& type, stage_setup setup, graph& stages) {
    setup.learn = [&](const std::function<std::string()>& look) -> std::string {
      const auto* shared = look.target<shared_look>();
      decoder::expect(shared != nullptr);
      given = shared->answer(question);
      throw question_is_answered();
    };
    try {
      types_.sources().at(type.name).add(setup, stages);
    } catch (const question_is_answered&) {
      return;
    }
  });
  return given;
}

compiled_topology node_compiler::compile(std::string_view encoded) {
  serialised_topology sent = decode_serialised_topology(encoded);
  const document_copier copier(sent.documents);
  return cep::compile(sent.written, types_for(sent),
                      {.cores = sent.cores, .functions = functions_, .rules = rules_});
}

void node_compiler::compile_up_to(std::string_view encoded, const std::string& source,
                                  const source_planner& plan) {
  serialised_topology sent = decode_serialised_topology(encoded);
  const document_copier copier(sent.documents);
  const auto stop_there = [&](const source_type& type, const stage_setup& setup, graph& stages) {
    if (setup.name != source) return type.add(setup, stages);
    try {
      plan(type, setup, stages);
    } catch (const std::exception&) {
      throw probe_is_over();
    }
    throw probe_is_over();
  };
  try {
    cep::compile(sent.written, with_sources_planned_by(types_for(sent, source), stop_there),
                 {.cores = sent.cores, .functions = functions_, .rules = rules_});
  } catch (const probe_is_over& end) {
    if (end.nested_ptr()) end.rethrow_nested();
  }
}

registry node_compiler::types_for(const serialised_topology& sent, const std::string& probed) {
  const auto as_sent = [&sent, probed](const stage_setup& source) -> std::optional<std::string> {
    if (source.name == probed) return std::nullopt;
    if (sent.inferred.contains(source.name)) return sent.inferred.at(source.name);
    throw user_error("the columns of " + in_quotes(source.name) + " were not sent");
  };
  return sources_.remembering(for_host(types_, sent.written, node_), as_sent);
}

}  // namespace cep

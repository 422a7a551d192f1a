#include "libcep/flow/stage_spec.hpp"

#include <algorithm>

#include "libcep/state/batch_encoding.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

stage_role role_of(const graph_stage& each) {
  if (each.inputs.empty()) return stage_role::reader;
  return each.plan.outputs.empty() ? stage_role::sink : each.plan.identity.role;
}

stage_capabilities capabilities_of(const graph_stage& each, const graph& stages) {
  const stage_plan& plan = each.plan;
  stage_capabilities can{.holds_open = static_cast<bool>(plan.take_over),
                         .inherits = static_cast<bool>(plan.inherit)};
  // What a stage has read from a file is part of its logic, and no hash covers that.
  can.is_reusable = plan.files_read.empty() &&
                    (plan.identity.logic != 0 || plan.identity.role == stage_role::watermarker);
  if (!each.inputs.empty()) return can;
  // The only readers that may be left out of a run are the rows that are written in a query.
  const named_stream* rows =
      each.only_if_read ? nullptr : stages.find_stream(owner_name(each.name));
  const auto& files = plan.files_read;
  can.is_finite = each.only_if_read || (rows != nullptr && rows->finite);
  can.can_restart =
      each.only_if_read || (!files.empty() && files[0] != "-" && files[0] != "/dev/stdin");
  return can;
}

stage_spec spec_of(const wiring& actors, stage_id id) {
  const graph_stage& each = actors.stages().at(id);
  const stage_plan& plan = each.plan;
  stage_spec spec{.name = each.name,
                  .owner = std::string(owner_name(each.name)),
                  .identity = plan.identity,
                  .definition = plan.identity.state == 0 ? plan.definition : "",
                  .can = capabilities_of(each, actors.stages()),
                  .spread = plan.spread,
                  .inputs = each.inputs,
                  .reads = actors.reads(id),
                  .outputs = plan.outputs,
                  .wanted = actors.wanted(id),
                  .files_read = plan.files_read,
                  .files_written = plan.files_written};
  spec.identity.role = role_of(each);
  if (spec.identity.logic != 0) return spec;
  // A path depends on the folder that the run is started in.
  const bool names_a_file = !plan.files_read.empty() || !plan.files_written.empty();
  spec.identity.logic = stable_hash(std::string_view(names_a_file ? "" : plan.description));
  return spec;
}

void write_output(encoder& out, const output_plan& output) {
  out.write_text(output.name);
  write_schema(out, output.columns);
  out.write(output.ties);
}

void write_mask(encoder& out, const column_mask& mask) {
  out.write_count(mask.size());
  for (const bool is_set : mask) out.write(is_set);
}

void write_thread(encoder& out, const thread_plan& thread) {
  out.write_text(thread.name);
  out.write_text(thread.node);
  write_optional(out, thread.core);
}

void write_part(encoder& out, const state_part& part) {
  out.write(part.is);
  out.write(part.id);
  out.write_text(part.label);
}

state_part read_part(decoder& in) {
  return {in.read<state_part::kind>(), in.read<std::uint64_t>(), read_string(in)};
}

void write_spec(encoder& out, const stage_spec& spec) {
  out.write_text(spec.name);
  out.write_text(spec.owner);
  out.write(spec.identity.role);
  out.write(spec.identity.logic);
  out.write(spec.identity.state);
  out.write_array<std::uint64_t>(spec.identity.conditions);
  write_list(out, spec.identity.parts, write_part);
  out.write_text(spec.definition);
  const auto& [holds_open, inherits, is_reusable, is_finite, can_restart] = spec.can;
  for (const bool flag : {holds_open, inherits, is_reusable, is_finite, can_restart}) {
    out.write(flag);
  }
  out.write(spec.spread);
  out.write_array<stream_id>(spec.inputs);
  write_list(out, spec.reads, write_mask);
  write_list(out, spec.outputs, write_output);
  write_list(out, spec.wanted, write_mask);
  write_list(out, spec.files_read, write_string);
  write_list(out, spec.files_written, write_string);
  out.write(spec.instances);
  write_list(out, spec.threads, write_thread);
}

stage_spec read_spec(decoder& in) {
  return {
      .name = read_string(in),
      .owner = read_string(in),
      .identity = {in.read<stage_role>(), in.read<std::uint64_t>(), in.read<std::uint64_t>(),
                   in.read_array<std::uint64_t>(), read_list(in, read_part)},
      .definition = read_string(in),
      .can = {in.read<bool>(), in.read<bool>(), in.read<bool>(), in.read<bool>(), in.read<bool>()},
      .spread = in.read<distribution>(),
      .inputs = in.read_array<stream_id>(),
      .reads = read_list(in, read_mask),
      .outputs = read_list(in, read_output),
      .wanted = read_list(in, read_mask),
      .files_read = read_list(in, read_string),
      .files_written = read_list(in, read_string),
      .instances = in.read<std::uint32_t>(),
      .threads = read_list(in, read_thread)};
}

bool suits_its_role(const stage_spec& spec) {
  switch (spec.role()) {
    case stage_role::reader: return spec.inputs.empty();
    case stage_role::watermarker: return spec.inputs.size() == 1 && spec.outputs.size() == 4;
    case stage_role::replay: return spec.inputs.size() == 1 && spec.outputs.size() == 1;
    case stage_role::join:
    case stage_role::table_join: return spec.inputs.size() == 2;
    default: return spec.role() <= stage_role::sink && !spec.inputs.empty();
  }
}

void check_inputs(const graph_spec& specs, std::size_t index) {
  const stage_spec& spec = specs[index];
  decoder::expect(spec.reads.size() == spec.inputs.size());
  for (std::size_t i = 0; i < spec.inputs.size(); ++i) {
    const stream_id input = spec.inputs[i];
    decoder::expect(index_of(input.stage) < index);
    const stage_spec& from = specs[index_of(input.stage)];
    decoder::expect(input.output < from.outputs.size());
    if (spec.instances == 0) continue;
    const std::size_t width = from.outputs[input.output].columns.size();
    decoder::expect(from.instances > 0 && spec.reads[i].size() == width &&
                    from.wanted[input.output].size() >= width);
  }
}

}  // namespace

std::uint64_t stage_spec::state_identity() const {
  return identity.state != 0 ? identity.state : stable_hash(definition);
}

graph_spec specs_of(const wiring& actors, const placement& threads) {
  graph_spec specs;
  specs.reserve(actors.stages().stages().size());
  while (specs.size() < actors.stages().stages().size()) {
    specs.push_back(spec_of(actors, static_cast<stage_id>(specs.size())));
  }
  for (const wired_actor& each : actors.actors()) ++specs[index_of(each.stage)].instances;
  for (const thread_plan& thread : threads) {
    for (const actor_id id : thread.actors) {
      stage_spec& spec = specs[index_of(actors.at(id).stage)];
      spec.threads.resize(spec.instances);
      spec.threads[actors.at(id).instance] = {
          .name = thread.name, .core = thread.core, .node = thread.node};
    }
  }
  return specs;
}

void write_specs(encoder& out, const graph_spec& specs) { write_list(out, specs, write_spec); }

graph_spec read_specs(decoder& in) {
  graph_spec specs = read_list(in, read_spec);
  check_specs(specs);
  return specs;
}

void check_specs(const graph_spec& specs) {
  for (std::size_t i = 0; i < specs.size(); ++i) {
    const stage_spec& spec = specs[i];
    decoder::expect(suits_its_role(spec) && spec.spread <= distribution::any &&
                    spec.wanted.size() == spec.outputs.size() &&
                    spec.threads.size() == spec.instances);
    check_inputs(specs, i);
  }
}

output_plan read_output(decoder& in) {
  output_plan output{read_string(in), read_schema(in), in.read<tie_source>()};
  decoder::expect(output.ties <= tie_source::own);
  return output;
}

column_mask read_mask(decoder& in) {
  return read_list(in, [](decoder& from) { return from.read<bool>(); });
}

thread_plan read_thread(decoder& in) {
  thread_plan thread{.name = read_string(in), .node = read_string(in)};
  thread.core = read_optional<std::uint32_t>(in);
  return thread;
}

}  // namespace cep

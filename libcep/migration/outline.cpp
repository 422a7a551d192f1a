#include "libcep/migration/outline.hpp"

#include <algorithm>
#include <utility>

#include "libcep/diagnostics/error.hpp"
#include "libcep/state/batch_encoding.hpp"
#include "libcep/state/encoding.hpp"
#include "libcep/topology/table_settings.hpp"

namespace cep {
namespace {

void write_output(encoder& out, const output_plan& output) {
  out.write_text(output.name);
  write_schema(out, output.columns);
  out.write(output.ties);
}

output_plan read_output(decoder& in) {
  output_plan output{read_string(in), read_schema(in), in.read<tie_source>()};
  decoder::expect(output.ties <= tie_source::own);
  return output;
}

void write_mask(encoder& out, const column_mask& mask) {
  out.write_count(mask.size());
  for (const bool is_set : mask) out.write(is_set);
}

column_mask read_mask(decoder& in) {
  return read_list(in, [](decoder& from) { return from.read<bool>(); });
}

void write_thread(encoder& out, const thread_plan& thread) {
  out.write_text(thread.name);
  out.write_text(thread.node);
  write_optional(out, thread.core);
}

thread_plan read_thread(decoder& in) {
  thread_plan thread{.name = read_string(in), .node = read_string(in)};
  thread.core = read_optional<std::uint32_t>(in);
  return thread;
}

void write_stage_outline(encoder& out, const stage_outline& each) {
  const stage_plan& plan = each.stage.plan;
  out.write_text(each.stage.name);
  out.write_array<stream_id>(each.stage.inputs);
  write_list(out, plan.outputs, write_output);
  out.write(plan.spread);
  out.write_text(plan.description);
  write_list(out, plan.files_read, write_string);
  write_list(out, plan.files_written, write_string);
  out.write_text(plan.definition);
  out.write(static_cast<bool>(plan.take_over));
  write_list(out, each.wanted, write_mask);
  write_list(out, each.threads, write_thread);
}

stage_outline read_stage_outline(decoder& in) {
  stage_outline each{{read_string(in), in.read_array<stream_id>()}};
  each.stage.plan = {.outputs = read_list(in, read_output),
                     .spread = in.read<distribution>(),
                     .description = read_string(in),
                     .files_read = read_list(in, read_string),
                     .files_written = read_list(in, read_string),
                     .definition = read_string(in),
                     .take_over = in.read<bool>() ? carry_on : nullptr};
  each.wanted = read_list(in, read_mask);
  each.threads = read_list(in, read_thread);
  decoder::expect(each.stage.plan.spread <= distribution::any &&
                  each.wanted.size() == each.stage.plan.outputs.size() &&
                  each.threads.size() <= max_parallelism);
  return each;
}

/// The stage reads all that was filled of its inputs, so that the wiring finds the same columns.
graph_stage stage_from(const graph_outline& outline, std::size_t index) {
  graph_stage made = outline[index].stage;
  made.only_if_read = outline[index].threads.empty();
  made.instances = std::max(static_cast<std::uint32_t>(outline[index].threads.size()), 1U);
  std::vector<column_mask> read;
  for (const stream_id input : made.inputs) {
    decoder::expect(index_of(input.stage) < index);
    const stage_outline& from = outline[index_of(input.stage)];
    decoder::expect(input.output < from.wanted.size() &&
                    (made.only_if_read || !from.threads.empty()));
    decoder::expect(made.plan.spread == distribution::single ||
                    from.stage.plan.spread == distribution::single);
    read.push_back(from.wanted[input.output]);
    read.back().resize(from.stage.plan.outputs[input.output].columns.size());
  }
  made.plan.keys.resize(made.inputs.size());
  made.plan.reads = [read](std::size_t input, const auto& /*wanted*/) { return read[input]; };
  return made;
}

}  // namespace

graph_outline outline_of(const wiring& actors, const placement& threads) {
  graph_outline outline;
  for (const graph_stage& each : actors.stages().stages()) {
    const stage_plan& plan = each.plan;
    outline.push_back({{each.name,
                        each.inputs,
                        {.outputs = plan.outputs,
                         .spread = plan.spread,
                         .description = plan.description,
                         .files_read = plan.files_read,
                         .files_written = plan.files_written,
                         .definition = plan.definition,
                         .take_over = plan.take_over ? carry_on : nullptr}},
                       actors.wanted(static_cast<stage_id>(outline.size()))});
  }
  for (const thread_plan& thread : threads) {
    for (const actor_id id : thread.actors) {
      auto& instances = outline[index_of(actors.at(id).stage)].threads;
      instances.resize(actors.stage_of(id).instances);
      instances[actors.at(id).instance] = {
          .name = thread.name, .core = thread.core, .node = thread.node};
    }
  }
  return outline;
}

outlined_graph graph_of(const graph_outline& outline) {
  graph stages;
  placement threads;
  try {
    for (std::size_t i = 0; i < outline.size(); ++i) {
      stages.add(stage_from(outline, i));
      for (const thread_plan& thread : outline[i].threads) {
        const auto actor = static_cast<actor_id>(threads.size());
        threads.push_back(thread);
        threads.back().actors = {actor};
      }
    }
  } catch (const user_error& error) {
    throw run_error("its graph is unsound: " + error.problems().front().message);
  }
  return {wiring(std::move(stages)), std::move(threads)};
}

void write_outline(encoder& out, const graph_outline& outline) {
  write_list(out, outline, write_stage_outline);
}

graph_outline read_outline(decoder& in) { return read_list(in, read_stage_outline); }

}  // namespace cep

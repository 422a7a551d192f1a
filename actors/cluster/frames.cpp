#include "actors/cluster/frames.hpp"

#include <utility>
#include <vector>

#include "libcep/flow/snapshot_encoding.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {
namespace {

void write_thread(encoder& out, const thread_plan& thread) {
  out.write_text(thread.name);
  write_optional(out, thread.core);
  out.write(thread.wait);
  out.write_array<actor_id>(thread.actors);
  out.write_text(thread.node);
}

thread_plan read_thread(decoder& in) {
  return {read_string(in), read_optional<std::uint32_t>(in), in.read<wait_mode>(),
          in.read_array<actor_id>(), read_string(in)};
}

void write_actor_status(encoder& out, const actor_status& now) {
  for (const std::string* text : {&now.name, &now.thread, &now.node}) out.write_text(*text);
  out.write(now.doing);
  out.write(now.rows_in);
  out.write(now.rows_out);
  out.write(now.busy);
  out.write(now.queued_rows);
  out.write<std::uint64_t>(now.queued_bytes);
  out.write<std::uint64_t>(now.state_bytes);
  out.write(now.input_time);
  out.write(now.output_time);
  out.write_text(now.slowest_input);
  write_report(out, now.report);
  write_list(out, now.matches, [](encoder& to, const rule_matches& each) {
    to.write_text(each.rule);
    to.write(each.rows);
  });
}

actor_status read_actor_status(decoder& in) {
  actor_status now{.name = read_string(in),
                   .thread = read_string(in),
                   .node = read_string(in),
                   .doing = in.read<activity>(),
                   .rows_in = in.read<std::uint64_t>(),
                   .rows_out = in.read<std::uint64_t>(),
                   .busy = in.read<duration>(),
                   .queued_rows = in.read<std::uint64_t>(),
                   .queued_bytes = in.read<std::uint64_t>(),
                   .state_bytes = in.read<std::uint64_t>(),
                   .input_time = in.read<timestamp>(),
                   .output_time = in.read<timestamp>(),
                   .slowest_input = read_string(in),
                   .report = read_report(in)};
  now.matches = read_list(in, [](decoder& from) {
    return rule_matches{read_string(from), from.read<std::uint64_t>()};
  });
  decoder::expect(now.doing <= activity::finished);
  return now;
}

}  // namespace

encoder start_frame(node_frame kind, std::uint64_t number) {
  encoder out;
  out.write(kind);
  out.write(number);
  return out;
}

void write_generation_plan(encoder& out, const generation_plan& plan) {
  out.write(plan.id);
  out.write_text(plan.graph.serialised_topology);
  write_list(out, plan.graph.threads, write_thread);
  write_list(out, plan.hosts, [](encoder& to, const auto& each) {
    to.write_text(each.first);
    to.write(each.second);
  });
  out.write_array<stage_id>(std::vector(plan.unmade.begin(), plan.unmade.end()));
  write_list(out, plan.files_written, write_string);
}

generation_plan read_generation_plan(decoder& in) {
  generation_plan plan{in.read<generation_id>()};
  plan.graph.serialised_topology = in.read_text();
  plan.graph.threads = read_list(in, read_thread);
  for (std::size_t left = in.read_count(); left > 0; --left) {
    std::string node = read_string(in);
    plan.hosts.emplace(std::move(node), in.read<host_id>());
  }
  for (const stage_id id : in.read_array<stage_id>()) plan.unmade.insert(id);
  for (std::string& path : read_list(in, read_string)) plan.files_written.insert(std::move(path));
  return plan;
}

void write_changes(encoder& out, const reload_plan& changes) {
  write_list(out, changes, [](encoder& to, const stage_change& change) {
    to.write(change.kind);
    write_optional(to, change.before);
    write_optional(to, change.after);
    to.write(change.keeps_waiting_rows);
    to.write(change.transfer);
  });
}

reload_plan read_changes(decoder& in) {
  return read_list(in, [](decoder& from) {
    stage_change change{.kind = from.read<change_kind>(),
                        .before = read_optional<stage_id>(from),
                        .after = read_optional<stage_id>(from),
                        .keeps_waiting_rows = from.read<bool>(),
                        .transfer = from.read<state_transfer>()};
    decoder::expect(!change.keeps_state() || (change.before && change.after));
    return change;
  });
}

void write_host_status(encoder& out, const host_status& status) {
  out.write(status.id);
  write_list(out, status.actors, [](encoder& to, const auto& each) {
    to.write(each.first);
    write_actor_status(to, each.second);
  });
}

host_status read_host_status(decoder& in) {
  host_status status{in.read<generation_id>()};
  for (std::size_t left = in.read_count(); left > 0; --left) {
    const auto actor = in.read<actor_id>();
    status.actors.emplace(actor, read_actor_status(in));
  }
  return status;
}

}  // namespace cep

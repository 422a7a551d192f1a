#include "libcep/flow/snapshot_encoding.hpp"

#include <memory>
#include <utility>

#include "libcep/state/batch_encoding.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {
namespace {

void write_entry(encoder& out, const state_entry& entry) {
  write_optional(out, entry.key);
  out.write_text(entry.bytes);
}

state_entry read_entry(decoder& in) {
  state_entry entry;
  entry.key = read_optional<partition_key>(in);
  entry.bytes = in.read_text();
  return entry;
}

void write_waiting(encoder& out, const waiting_rows& rows) {
  out.write(rows.input);
  write_list(out, rows.batches, write_batch);
}

waiting_rows read_waiting(decoder& in) {
  return {in.read<std::uint32_t>(), read_list(in, read_batch)};
}

void write_saved_stage(encoder& out, const saved_stage& saved) {
  write_list(out, saved.entries, write_entry);
  write_list(out, saved.waiting, write_waiting);
  out.write(saved.time);
  out.write(saved.rows_behind);
  out.write_array<end_signal>(saved.outputs);
  out.write_array<std::uint64_t>(saved.numbered);
  write_report(out, saved.report);
  out.write(saved.finished);
}

saved_stage read_saved_stage(decoder& in, stage_report (&read_counts)(decoder&)) {
  return {.entries = read_list(in, read_entry),
          .waiting = read_list(in, read_waiting),
          .time = in.read<timestamp>(),
          .rows_behind = in.read<std::uint64_t>(),
          .outputs = in.read_array<end_signal>(),
          .numbered = in.read_array<std::uint64_t>(),
          .report = read_counts(in),
          .finished = in.read<bool>()};
}

void write_seen(encoder& out, const seen_rows& seen) {
  out.write(seen.input);
  out.write(seen.until);
  out.write_array<std::uint64_t>(seen.ties);
}

seen_rows read_seen(decoder& in) {
  return {in.read<std::uint32_t>(), in.read<timestamp>(), in.read_array<std::uint64_t>()};
}

void write_numbered(encoder& out, const numbered_input& numbered) {
  out.write_text(numbered.stage_name);
  out.write(numbered.input);
  out.write(numbered.rows);
  write_seen(out, numbered.seen);
}

numbered_input read_numbered(decoder& in) {
  return {read_string(in), in.read<std::uint32_t>(), in.read<std::uint64_t>(), read_seen(in)};
}

void write_log_growth(encoder& out, const state_log& log) {
  write_log_scope(out, log.scope);
  out.write(log.id);
  out.write(log.is_new);
  out.write(log.has_grown);
}

state_log read_log_growth(decoder& in) {
  return {read_log_scope(in), {}, in.read<log_id>(), in.read<bool>(), in.read<bool>()};
}

void write_whole_log(encoder& out, const state_log& log) {
  write_log_scope(out, log.scope);
  for (std::size_t index = 0;; ++index) {
    const std::string block = log.blocks(index).value();
    out.write_text(block);
    if (block.empty()) return;
  }
}

state_log read_whole_log(decoder& in) {
  const log_scope scope = read_log_scope(in);
  const auto blocks = std::make_shared<std::vector<std::string>>();
  while (!blocks->emplace_back(in.read_text()).empty()) continue;
  return {scope, [blocks](std::size_t index) { return blocks->at(index); }};
}

snapshot read_stages(decoder& in, stage_report (&read_counts)(decoder&)) {
  snapshot saved;
  for (std::size_t left = in.read_count(); left > 0; --left) {
    std::string name = read_string(in);
    decoder::expect(saved.emplace(std::move(name), read_saved_stage(in, read_counts)).second);
  }
  return saved;
}

}  // namespace

void write_report(encoder& out, const stage_report& report) {
  out.write(report.rows_read);
  out.write(report.rows_late);
  out.write(report.rows_rejected);
  write_list(out, report.notes, write_string);
  out.write_text(report.failure);
  out.write(report.rows_dropped);
  out.write(report.rows_held);
}

stage_report read_report(decoder& in) {
  stage_report report = read_report_of_format_1(in);
  report.rows_dropped = in.read<std::uint64_t>();
  report.rows_held = in.read<std::uint64_t>();
  return report;
}

stage_report read_report_of_format_1(decoder& in) {
  return {in.read<std::uint64_t>(), in.read<std::uint64_t>(), in.read<std::uint64_t>(),
          read_list(in, read_string), read_string(in)};
}

void write_log_scope(encoder& out, const log_scope& scope) {
  out.write(scope.instance);
  out.write(scope.instances);
  out.write(scope.is_shared);
}

log_scope read_log_scope(decoder& in) {
  const log_scope scope{in.read<std::uint32_t>(), in.read<std::uint32_t>(), in.read<bool>()};
  decoder::expect(scope.instance < scope.instances);
  return scope;
}

void write_saved_actor(encoder& out, const saved_actor& saved) {
  write_saved_stage(out, saved.own);
  write_list(out, saved.numbered, write_numbered);
  write_list(out, saved.own.logs, write_log_growth);
}

saved_actor read_saved_actor(decoder& in) {
  saved_actor saved{read_saved_stage(in, read_report), read_list(in, read_numbered)};
  saved.own.logs = read_list(in, read_log_growth);
  return saved;
}

void write_snapshot(encoder& out, const snapshot& saved) {
  write_snapshot_without_logs(out, saved);
  for (const auto& each : saved) write_list(out, each.second.logs, write_whole_log);
}

snapshot read_snapshot(decoder& in) {
  snapshot saved = read_snapshot_without_logs(in);
  for (auto& each : saved) each.second.logs = read_list(in, read_whole_log);
  return saved;
}

void write_snapshot_without_logs(encoder& out, const snapshot& saved) {
  out.write_count(saved.size());
  for (const auto& [name, state] : saved) {
    out.write_text(name);
    write_saved_stage(out, state);
  }
  for (const auto& each : saved) write_list(out, each.second.seen, write_seen);
}

snapshot read_snapshot_without_logs(decoder& in) {
  snapshot saved = read_stages(in, read_report);
  for (auto& each : saved) each.second.seen = read_list(in, read_seen);
  return saved;
}

snapshot read_snapshot_of_format_1(decoder& in) { return read_stages(in, read_report_of_format_1); }

}  // namespace cep

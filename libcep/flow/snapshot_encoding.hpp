// The byte form of what stages save. Each reader throws run_error if the bytes are damaged.
#pragma once

#include "libcep/flow/snapshot.hpp"

namespace cep {

void write_report(encoder& out, const stage_report& report);
stage_report read_report(decoder& in);
/// It ends before the counts of dropped and held rows.
stage_report read_report_of_format_1(decoder& in);

void write_log_scope(encoder& out, const log_scope& scope);
log_scope read_log_scope(decoder& in);

/// Leaves out `to_settle` and the blocks of logs, which have to be called where they were made.
void write_saved_actor(encoder& out, const saved_actor& saved);
saved_actor read_saved_actor(decoder& in);

/// With all the blocks of its logs.
void write_snapshot(encoder& out, const snapshot& saved);
snapshot read_snapshot(decoder& in);
/// For a checkpoint, whose logs are files of their own.
void write_snapshot_without_logs(encoder& out, const snapshot& saved);
snapshot read_snapshot_without_logs(decoder& in);
/// It ends before the lists of seen rows.
snapshot read_snapshot_of_format_1(decoder& in);

}  // namespace cep

#include "libcep/migration/checkpoint.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <functional>
#include <utility>

#include <fmt/core.h>
#include <xxhash.h>

#include "libcep/flow/snapshot_encoding.hpp"
#include "libcep/migration/format1.hpp"
#include "libcep/state/batch_encoding.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {
namespace {

constexpr std::string_view checkpoint_mark = "cep checkpoint ";
constexpr std::uint64_t first_version_with_logs = 3;
constexpr std::size_t checksum_bytes = sizeof(std::uint64_t);

std::uint64_t checksum_of(std::string_view sealed) {
  return XXH3_64bits(sealed.data(), sealed.size() - checksum_bytes);
}

template <class Value, class Write>
void write_by_name(encoder& out, const std::map<std::string, Value>& items, const Write& write) {
  out.write_count(items.size());
  for (const auto& [name, item] : items) {
    out.write_text(name);
    write(out, item);
  }
}

template <class Read>
auto read_by_name(decoder& in, const Read& read) {
  auto items = read_list(in, [&](decoder& from) {
    return std::pair{read_string(from), read(from)};
  });
  return std::map(std::make_move_iterator(items.begin()), std::make_move_iterator(items.end()));
}

void write_source_record(encoder& out, const source_record& source) {
  out.write_text(source.type);
  write_by_name(out, source.settings, write_string);
  out.write(source.inferred.has_value());
  if (source.inferred) out.write_text(*source.inferred);
}

source_record read_source_record(decoder& in) {
  source_record source{read_string(in), read_by_name(in, read_string)};
  if (in.read<bool>()) source.inferred = read_string(in);
  return source;
}

void write_file_record(encoder& out, const file_record& file) {
  out.write_text(file.place);
  out.write(file.was_written);
  out.write(file.is_local);
  write_optional(out, file.length);
  out.write(file.digest);
}

file_record read_file_record(decoder& in) {
  file_record file{read_string(in), in.read<bool>(), in.read<bool>()};
  file.length = read_optional<std::uint64_t>(in);
  file.digest = in.read<std::uint64_t>();
  return file;
}

void write_owner(encoder& out, const owner_report& owner) {
  out.write_text(owner.name);
  out.write(owner.is_source);
  write_report(out, owner.report);
}

owner_report read_owner(std::uint64_t version, decoder& in) {
  return {read_string(in), in.read<bool>(),
          version == 1 ? read_report_of_format_1(in) : read_report(in)};
}

void write_arrival(encoder& out, const forwarded_rows::arrival& each) {
  out.write(each.at);
  write_list(out, each.batches, write_batch);
}

forwarded_rows::arrival read_arrival(decoder& in) {
  return {in.read<edge>(), read_list(in, read_batch)};
}

void write_forwarded(encoder& out, const forwarded_by_stage::value_type& each) {
  out.write(each.first);
  write_list(out, each.second.arrivals, write_arrival);
  out.write(each.second.rejected);
}

std::pair<stage_id, forwarded_rows> read_forwarded(decoder& in) {
  return {in.read<stage_id>(), {read_list(in, read_arrival), in.read<std::uint64_t>()}};
}

void write_log_records(encoder& out, const std::vector<log_record>& logs) {
  write_list(out, logs, [](encoder& to, const log_record& log) {
    write_log_scope(to, log.scope);
    for (const std::uint64_t number : {log.file, log.length, log.checksum}) to.write(number);
  });
}

std::vector<log_record> read_log_records(decoder& in) {
  return read_list(in, [](decoder& from) {
    return log_record{read_log_scope(from), from.read<std::uint64_t>(), from.read<std::uint64_t>(),
                      from.read<std::uint64_t>()};
  });
}

/// Gives the version, and the length of the first line.
std::pair<std::uint64_t, std::size_t> check_version(std::string_view bytes) {
  std::uint64_t version = 0;
  const char* const end = bytes.data() + bytes.size();
  const char* after = end;
  if (bytes.starts_with(checkpoint_mark)) {
    after = std::from_chars(bytes.data() + checkpoint_mark.size(), end, version).ptr;
  }
  if (version == 0 || after == end || *after != '\n') {
    throw run_error("it does not begin as a checkpoint does");
  }
  if (version > checkpoint_version) {
    throw newer_checkpoint(fmt::format("its format is version {}, and this cep reads up to {}",
                                       version, checkpoint_version));
  }
  return {version, static_cast<std::size_t>(after + 1 - bytes.data())};
}

bool has_columns(const batch& rows, const schema& columns) {
  return std::equal(rows.columns().begin(), rows.columns().end(), columns.begin(), columns.end(),
                    [](const column& values, const field& named) {
                      return !values.present() || values.type() == named.type;
                    });
}

void check_rows_fit(const graph_spec& stages, edge at, const std::vector<batch>& batches) {
  decoder::expect(index_of(at.reader) < stages.size());
  const stage_spec& reader = stages[index_of(at.reader)];
  decoder::expect(reader.instances > 0 && at.input < reader.inputs.size());
  const stream_id from = reader.inputs[at.input];
  for (const batch& rows : batches) {
    decoder::expect(has_columns(rows, stages[index_of(from.stage)].outputs[from.output].columns));
  }
}

void check_state_fits_graph(const checkpoint& whole) {
  for (std::size_t i = 0; i < whole.stages.size(); ++i) {
    const stage_spec& spec = whole.stages[i];
    if (spec.instances == 0) continue;
    decoder::expect(whole.saved.contains(spec.name));
    const saved_stage& state = whole.saved.at(spec.name);
    decoder::expect(state.numbered.size() == spec.inputs.size());
    for (const waiting_rows& waiting : state.waiting) {
      check_rows_fit(whole.stages, {static_cast<stage_id>(i), waiting.input}, waiting.batches);
    }
  }
  for (const auto& each : whole.logs) decoder::expect(whole.saved.contains(each.first));
  for (const auto& each : whole.forwarded) {
    for (const auto& [at, batches] : each.second.arrivals)
      check_rows_fit(whole.stages, at, batches);
  }
}

}  // namespace

bool checkpoint::has_finished() const {
  return std::all_of(saved.begin(), saved.end(),
                     [](const auto& each) { return each.second.finished; });
}

std::string encode_checkpoint(const checkpoint& whole) {
  encoder out;
  for (const char letter : fmt::format("{}{}\n", checkpoint_mark, checkpoint_version)) {
    out.write(letter);
  }
  CEP_ASSERT(whole.descriptions.empty());
  write_specs(out, whole.stages);
  write_by_name(out, whole.sources, write_source_record);
  write_by_name(out, whole.files, write_file_record);
  write_list(out, whole.departed.reports, write_owner);
  write_snapshot_without_logs(out, whole.saved);
  write_list(out, whole.forwarded, write_forwarded);
  write_by_name(out, whole.logs, write_log_records);
  if (whole.has_inexact_decimals) out.write(true);
  out.write<std::uint64_t>(0);
  std::string bytes = out.finish();
  seal_checkpoint(bytes);
  return bytes;
}

void seal_checkpoint(std::string& bytes) {
  if (bytes.size() < checksum_bytes) return;
  const std::uint64_t checksum = checksum_of(bytes);
  std::memcpy(bytes.data() + bytes.size() - checksum_bytes, &checksum, checksum_bytes);
}

checkpoint decode_checkpoint(std::string_view bytes) {
  const auto [version, start] = check_version(bytes);
  if (bytes.size() < start + checksum_bytes ||
      decoder(bytes.substr(bytes.size() - checksum_bytes)).read<std::uint64_t>() !=
          checksum_of(bytes)) {
    throw run_error("its checksum does not match, so it is torn or corrupt");
  }
  decoder in(bytes.substr(start, bytes.size() - start - checksum_bytes));
  checkpoint whole;
  if (version == 1) {
    read_stages_of_format_1(in, whole);
  } else {
    whole.stages = read_specs(in);
  }
  whole.sources = read_by_name(in, read_source_record);
  whole.files = read_by_name(in, read_file_record);
  whole.departed.reports = read_list(in, std::bind_front(read_owner, version));
  if (version == 1) {
    whole.saved = read_snapshot_of_format_1(in);
  } else {
    whole.saved = read_snapshot_without_logs(in);
    for (auto& each : read_list(in, read_forwarded)) whole.forwarded.insert(std::move(each));
  }
  if (version >= first_version_with_logs) whole.logs = read_by_name(in, read_log_records);
  whole.has_inexact_decimals = version == 1 || (!in.at_end() && in.read<bool>());
  decoder::expect(in.at_end());
  check_state_fits_graph(whole);
  return whole;
}

log_records decode_log_records(std::string_view bytes) {
  return check_version(bytes).first < first_version_with_logs ? log_records()
                                                              : decode_checkpoint(bytes).logs;
}

}  // namespace cep

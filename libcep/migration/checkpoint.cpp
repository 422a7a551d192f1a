#include "libcep/migration/checkpoint.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

#include <fmt/core.h>
#include <xxhash.h>

#include "libcep/flow/snapshot_encoding.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {
namespace {

constexpr std::string_view checkpoint_mark = "cep checkpoint ";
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

owner_report read_owner(decoder& in) { return {read_string(in), in.read<bool>(), read_report(in)}; }

/// Gives the length of the first line.
std::size_t check_version(std::string_view bytes) {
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
  return static_cast<std::size_t>(after + 1 - bytes.data());
}

bool has_columns(const batch& rows, const schema& columns) {
  return std::equal(rows.columns().begin(), rows.columns().end(), columns.begin(), columns.end(),
                    [](const column& values, const field& named) {
                      return !values.present() || values.type() == named.type;
                    });
}

void check_state_fits_graph(const checkpoint& whole) {
  const wiring actors = graph_of(whole.stages).actors;
  for (const wired_actor& actor : actors.actors()) {
    if (actor.instance > 0) continue;
    const graph_stage& described = actors.stages().at(actor.stage);
    decoder::expect(whole.saved.contains(described.name));
    for (const waiting_rows& waiting : whole.saved.at(described.name).waiting) {
      decoder::expect(waiting.input < described.inputs.size());
      const schema& columns = actors.stages().columns(described.inputs[waiting.input]);
      for (const batch& rows : waiting.batches) decoder::expect(has_columns(rows, columns));
    }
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
  write_outline(out, whole.stages);
  write_by_name(out, whole.sources, write_source_record);
  write_by_name(out, whole.files, write_file_record);
  write_list(out, whole.departed.reports, write_owner);
  write_snapshot(out, whole.saved);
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
  const std::size_t start = check_version(bytes);
  if (bytes.size() < start + checksum_bytes ||
      decoder(bytes.substr(bytes.size() - checksum_bytes)).read<std::uint64_t>() !=
          checksum_of(bytes)) {
    throw run_error("its checksum does not match, so it is torn or corrupt");
  }
  decoder in(bytes.substr(start, bytes.size() - start - checksum_bytes));
  checkpoint whole{read_outline(in), read_by_name(in, read_source_record),
                   read_by_name(in, read_file_record)};
  whole.departed.reports = read_list(in, read_owner);
  whole.saved = read_snapshot(in);
  decoder::expect(in.at_end());
  check_state_fits_graph(whole);
  return whole;
}

}  // namespace cep

#include "actors/coordinator/checkpoints/file_ledger.hpp"

#include <algorithm>
#include <fstream>
#include <map>
#include <optional>
#include <vector>

#include "actors/connectors/file/output_file.hpp"
#include "actors/connectors/file/read_stage.hpp"
#include "libcep/formats/text_digest.hpp"
#include "libcep/migration/resume_plan.hpp"

namespace cep {
namespace {

/// Standard streams and devices are no files to keep a record of.
bool is_named_file(const std::string& path) {
  return path != "-" && (!path.starts_with("/dev/") || path.starts_with("/dev/shm/"));
}

std::optional<std::uint64_t> regular_length(const std::string& path) {
  std::error_code irregular;
  const std::uint64_t length = std::filesystem::file_size(path, irregular);
  return irregular ? std::nullopt : std::optional(length);
}

/// Of the whole file up to 16 MiB, and beyond that of so much, spread from its start to its end.
std::uint64_t sampled_digest(const std::string& path, std::uint64_t length) {
  constexpr std::uint64_t samples = 64;
  constexpr std::uint64_t sample_bytes = std::uint64_t{256} << 10U;
  std::ifstream file(path, std::ios::binary);
  std::string sample(sample_bytes, '\0');
  const std::uint64_t spare = length - std::min(length, samples * sample_bytes);
  std::uint64_t digest = 0;
  for (std::uint64_t i = 0; i < samples && file; ++i) {
    file.seekg(static_cast<std::streamoff>(i * sample_bytes + spare * i / (samples - 1)));
    file.read(sample.data(), sample_bytes);
    digest = extend_digest(digest, {sample.data(), static_cast<std::size_t>(file.gcount())});
  }
  return digest;
}

struct used_file {
  const std::string& path;
  const std::string& stage_name;
  bool is_written = false;
  bool is_local = true;
};

/// The files that the sources which run read, and those that any stage writes.
std::vector<used_file> files_used_by(const wiring& actors, const placement& threads = {}) {
  std::set<stage_id> on_nodes;
  for (const thread_plan& thread : threads) {
    if (thread.node.empty()) continue;
    for (const actor_id id : thread.actors) on_nodes.insert(actors.at(id).stage);
  }
  std::vector<used_file> used;
  for (const wired_actor& actor : actors.actors()) {
    const graph_stage& each = actors.stages().at(actor.stage);
    if (actor.instance > 0) continue;
    const bool is_local = !on_nodes.contains(actor.stage);
    for (const std::string& path : each.plan.files_read) {
      if (each.inputs.empty() && is_named_file(path))
        used.push_back({path, each.name, false, is_local});
    }
    for (const std::string& path : each.plan.files_written) {
      if (is_named_file(path)) used.push_back({path, each.name, true, is_local});
    }
  }
  return used;
}

}  // namespace

file_ledger::file_ledger(const std::filesystem::path& folder)
    : folder_(std::filesystem::canonical(folder)) {}

std::string file_ledger::place_of(const std::string& path) const {
  std::error_code unknown;
  const auto whole = std::filesystem::weakly_canonical(std::filesystem::absolute(path), unknown);
  return unknown ? path : whole.lexically_relative(folder_).string();
}

file_record& file_ledger::record_of(const std::string& path) {
  const auto [record, is_new] = records_.try_emplace(path);
  if (is_new) record->second.place = place_of(path);
  return record->second;
}

void file_ledger::adopt(checkpoint& from, const wiring& actors) {
  for (const used_file& file : files_used_by(actors)) {
    const std::string place = place_of(file.path);
    if (!from.files.contains(file.path)) {
      const auto known = std::find_if(from.files.begin(), from.files.end(),
                                      [&](const auto& each) { return each.second.place == place; });
      if (known == from.files.end()) continue;
      const std::string earlier = known->first;
      rename_file(from, earlier, file.path);
    }
    from.files[file.path].place = place;
  }
  records_ = from.files;
}

std::set<std::string> file_ledger::prepare(const wiring& actors, const placement& threads,
                                           const snapshot& saved,
                                           const std::set<std::string>& excused,
                                           const location& where) const {
  std::set<std::string> continued;
  std::map<std::string, std::uint64_t> cuts;
  for (const used_file& file : files_used_by(actors, threads)) {
    if (!records_.contains(file.path) || excused.contains(file.stage_name)) continue;
    const file_record& record = records_.at(file.path);
    if (file.is_written && record.was_written && !saved.contains(file.stage_name)) {
      continued.insert(file.path);
    }
    if (!record.length || !file.is_local) continue;
    const auto length = regular_length(file.path);
    if (continued.contains(file.path) && length > record.length) cuts[file.path] = *record.length;
    if (file.is_written && record.was_written && length.value_or(0) < *record.length) {
      throw shortened_output(file.path, length.value_or(0), *record.length, where);
    }
    if (!file.is_written && length && saved_of(saved, file.stage_name).finished &&
        (length != record.length || sampled_digest(file.path, *length) != record.digest)) {
      throw replaced_input(file.path, where);
    }
  }
  for (const auto& [path, length] : cuts) std::filesystem::resize_file(path, length);
  return continued;
}

void file_ledger::add(const wiring& actors) {
  for (const used_file& file : files_used_by(actors)) {
    file_record& record = record_of(file.path);
    record.was_written = record.was_written || file.is_written;
    record.length.reset();
  }
}

const file_records& file_ledger::update(const wiring& actors, const placement& threads,
                                        const snapshot& saved) {
  std::set<std::string> open;
  for (const used_file& file : files_used_by(actors, threads)) {
    file_record& record = record_of(file.path);
    record.is_local = file.is_local;
    if (!saved_of(saved, file.stage_name).finished || !file.is_local) {
      open.insert(file.path);
      record.length.reset();
    } else if (!file.is_written && !record.length) {
      record.length = regular_length(file.path);
      if (record.length) record.digest = sampled_digest(file.path, *record.length);
    }
  }
  for (auto& [path, record] : records_) {
    if (record.was_written && record.is_local && !open.contains(path))
      record.length = regular_length(path);
  }
  return records_;
}

}  // namespace cep

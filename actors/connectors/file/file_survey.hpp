// Lists and samples the files of a source, each on the host of the instance that will read it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "actors/connectors/file/file_list.hpp"
#include "actors/connectors/file/stored_file.hpp"
#include "libcep/formats/type_evidence.hpp"
#include "libcep/operators/source/instances/source_instances.hpp"

namespace cep {

/// If a list has an item for each instance, it is the items that they take in turn, and otherwise
/// the files.
inline bool shares_out_items(const file_list& files, std::uint32_t instances) {
  return files.items().size() >= instances;
}

struct found_file {
  listed_file listed;
  file_facts facts;
};

struct sample_request {
  listed_file listed;
  /// See read_options.
  std::string format;
  bool knows_types = false;
};

/// Its members throw what answer_survey does.
class file_survey {
 public:
  /// Each of the asker's answers is one of answer_survey. The files must outlive it.
  file_survey(const file_list& files, std::uint32_t instances, instance_asker ask)
      : files_(files), instances_(instances), ask_(std::move(ask)) {}

  /// As file_list::list. Throws user_error, at `where`, if hosts that have to see the same files do
  /// not.
  std::vector<found_file> list(const location& where) const;
  /// Nothing for a file that is blank.
  std::vector<std::optional<inferred_schema>> sample(std::span<const sample_request> asked) const;

 private:
  std::vector<found_file> list_on(std::uint32_t instance) const;

  const file_list& files_;
  std::uint32_t instances_;
  instance_asker ask_;
};

/// Throws user_error, at `where`, if an item names no file, and otherwise as
/// schema_sampler::conclude does.
std::string answer_survey(const file_list& files, const read_options& options,
                          const location& where, const std::string& question);

}  // namespace cep

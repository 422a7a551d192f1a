// What planning learns of the files of a source that has several, or a columnar one.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "actors/connectors/file/file_list.hpp"
#include "libcep/formats/type_evidence.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

class file_survey;

struct file_set {
  struct member {
    listed_file listed;
    /// Its place among the layouts.
    std::size_t layout = 0;
    std::size_t preamble_bytes = 0;
    timestamp written_at = start_of_time;
  };

  /// With the layout of the first of them.
  inferred_schema inferred;
  std::vector<member> members;
  /// Encoded, and each once.
  std::vector<std::string> layouts;

  /// Whether the path is simply the name of the one member, which is then columnar. It does not
  /// look at the disk, and so is the same on every host.
  bool is_lone_file(const file_list& files) const;
  /// The instance of the source that reads this member.
  std::uint32_t instance_of(std::size_t index, const file_list& files,
                            std::uint32_t instances) const;
};

/// Leaves out the files that are empty. Throws user_error, at `where`, if an item names no file,
/// and otherwise as schema_sampler::conclude does.
file_set sample_file_set(const file_list& files, const read_options& options,
                         const location& where);
/// The same for files that may be on other hosts.
file_set sample_file_set(const file_list& files, const read_options& options, const location& where,
                         const file_survey& survey);

void write_file_set(encoder& out, const file_set& set);
file_set read_file_set(decoder& in);

}  // namespace cep

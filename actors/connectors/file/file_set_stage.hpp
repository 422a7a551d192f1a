// The first stage of a source of several files, or of a columnar one. If their order in time
// matters, it always takes its next chunk from the file that is furthest behind; otherwise it reads
// one after another.
#pragma once

#include <memory>

#include "actors/connectors/file/file_set.hpp"
#include "libcep/operators/source/source_stages.hpp"

namespace cep {

struct file_set_setup {
  file_list files;
  std::shared_ptr<const file_set> set;
  std::shared_ptr<const read_options> options;
  location named_at;
  /// Whether a feed follows. Its stages take even one file for a set, and do not say which columns
  /// they read.
  bool is_history = false;
  /// It reads only the files of this instance of the source.
  std::uint32_t instance = 0;
  std::uint32_t instances = 1;
};

std::unique_ptr<stage> make_file_set_stage(file_set_setup setup, const reader_timing& timing,
                                           const stage_context& context);

/// After a reload, which may change the columns that are read. Any other stage is left as it is.
void follow_wanted_columns(stage& reader, const stage_context& context);

}  // namespace cep

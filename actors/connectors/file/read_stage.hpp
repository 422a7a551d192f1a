// The first stage of a file source. It reads only what is there at once, and leaves the waiting to
// another thread, so that neither a slow disk nor a silent pipe blocks the other actors.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "actors/connectors/file/input_file.hpp"
#include "actors/connectors/sampled_input.hpp"
#include "libcep/flow/stage_plan.hpp"
#include "libcep/formats/chunk_reader.hpp"
#include "libcep/operators/source/source_stages.hpp"

namespace cep {

/// A file, and what has been read of it.
struct open_input final : sampled_input {
  open_input(const std::string& path, const location& where,
             std::shared_ptr<const read_options> options)
      : file(path, where),
        name(options->file),
        named_at(where),
        reader(file.bytes(), std::move(options)) {}

  /// Has the reader begin, unless it has. False while a pipe has not sent enough to show its
  /// layout, and if it is blank.
  bool start(const std::function<void(const std::string&)>& warn);
  bool has_ended() const { return has_started ? reader.ended() : if_blank && reader.is_blank(); }

  input_file file;
  std::string name;
  location named_at;
  chunk_reader reader;
  /// If it is not known yet, the stage finds it from the first lines that come.
  std::optional<inferred_schema> inferred;
  /// What a pipe shows if it ends with nothing in it. Without this, that is an error.
  std::optional<inferred_schema> if_blank;
  bool has_started = false;

 private:
  bool wait(duration timeout) override { return input_file::wait_for(&file, timeout); }
  std::optional<inferred_schema> sample(bool hurried) override;
  bool is_stored() const override { return file.size().has_value(); }
};

/// The error for an input that no longer holds what a checkpoint has read of it.
user_error replaced_input(const std::string& name, const location& where);

/// A chunk arrives when it is read. A regular file gives no idle ticks.
std::unique_ptr<stage> make_read_stage(std::unique_ptr<open_input> input,
                                       const reader_timing& timing, const stage_context& context);

}  // namespace cep

// What is known of a stage before it runs: its outputs, how it may be spread, how to make it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "libcep/data/schema.hpp"
#include "libcep/flow/engine_options.hpp"
#include "libcep/flow/stage.hpp"
#include "libcep/flow/stage_identity.hpp"

namespace cep {

/// Where the ties of an output's rows come from.
enum class tie_source : std::uint8_t {
  /// They are ignored: rows of equal time keep the order in which they were emitted. This is enough
  /// for a stage that runs as one instance.
  none,
  /// Each row has the position of the input row that it came from, as in a filter.
  inherited,
  /// The stage takes them from the data: a row number, a key. Two instances never emit the same
  /// time, tie and tie key.
  own,
};

struct output_plan {
  /// The stream is known as STAGE.NAME, and the first output also as STAGE.
  std::string name;
  schema columns;
  tie_source ties = tie_source::none;
};

/// How rows are shared among a stage's instances. For `keyed` and `any`, the engine gives each row
/// a new tie, (input << tie_input_shift) + the count of earlier rows on that input: unique among
/// all instances, and with its top four bits left clear for the stage's own use.
enum class distribution : std::uint8_t {
  /// There is one instance.
  single,
  /// Rows with equal keys go to the same instance.
  keyed,
  /// Each batch goes to whichever instance is least busy. For a stage with one input and no state,
  /// whose outputs inherit ties.
  any,
};

inline constexpr unsigned tie_input_shift = 56;

/// What one instance of a stage is made with.
struct stage_context {
  /// The actor's name, such as "tracker.3".
  std::string name;
  std::uint32_t instance = 0;
  std::uint32_t instances = 1;
  engine_options options;
  /// For each output, the columns that anything reads; the others may be left absent. The mask is
  /// empty when nothing reads that output at all.
  std::vector<column_mask> wanted;
  /// Shows the user a line at once. Call it a few times at most, and count the rest.
  std::function<void(const std::string&)> warn;
  /// Has the engine ask pending() again. Any thread may call it until the stage is destroyed.
  std::function<void()> wake;
  /// Tells how much of a finite input has been read, in any unit. Any thread may call it.
  std::function<void(std::uint64_t done, std::uint64_t total)> progress;
  /// Asks the whole run to drain and end, as when the reader of a pipe has gone.
  std::function<void()> stop_run;
  /// An earlier stage of this run wrote the files in stage_plan::files_written, so this one adds to
  /// them.
  bool appends = false;
  /// For each output, those of the wanted columns that may be deferred. It may be empty.
  std::vector<column_mask> deferrable;
};

struct stage_plan {
  /// None for a sink.
  std::vector<output_plan> outputs;
  /// Makes one instance. Files are opened here and not while planning. Throws user_error if the run
  /// cannot start.
  std::function<std::unique_ptr<stage>(const stage_context&)> make;

  distribution spread = distribution::single;
  /// For `keyed`: each input's key columns, of the same types in all of them.
  std::vector<std::vector<std::size_t>> keys;
  /// For each input, whether every instance gets all of its rows, as with a look-up table. Empty
  /// means none.
  std::vector<bool> broadcast;

  /// The columns of an input that the stage reads in order to give those that are wanted of its
  /// outputs (see stage_context::wanted). If unset, it reads them all.
  std::function<column_mask(std::size_t input, const std::vector<column_mask>& wanted)> reads;

  /// One line on what the stage does, for `cep explain`.
  std::string description;
  /// A guess at the nanoseconds that all instances together take for each row that the sources
  /// read. It guides the default placement.
  double cost = 2;
  /// No sink may write a file that the run reads, or one that another sink writes.
  std::vector<std::string> files_read;
  std::vector<std::string> files_written;

  /// What the saved state depends on, in words that do not change with layout or position: a
  /// window's size and keys, say. A reload keeps the state of a stage whose owner had one of the
  /// same definition. Leave it empty if the state is no more than counts.
  std::string definition;
  /// For a stage that holds something open, such as a file or a socket. At a reload that keeps its
  /// definition, this makes its successor from it, in place of `make`, save and load; the callbacks
  /// of its first context stay valid. It must not fail. So that a reload need not wait for the
  /// outside world, such a stage may be given more rows then even while it is `blocked`.
  std::function<std::unique_ptr<stage>(const stage_context&, std::unique_ptr<stage>)> take_over;
  /// False for a source that must not be paused when it runs ahead of another, because one thread
  /// of the user's may be feeding both.
  bool may_pause = true;

  stage_identity identity;
  /// If set, this does what saving the predecessor and loading the successor would, by moving the
  /// state and not encoding it. The successor is newly made. The predecessor is the instance of the
  /// same number, among as many, of a stage with the same stage_identity::state; it has no pending
  /// work, and is fit only to be destroyed afterwards.
  std::function<void(stage& successor, stage& predecessor)> inherit;

  /// For those of the engine's own stages that can be given deferred columns. As `reads`, for the
  /// columns that are needed in every row.
  std::function<column_mask(std::size_t input, const std::vector<column_mask>& eager)>
      reads_eagerly;
};

/// The stage_plan::take_over of a stage that simply carries on.
inline std::unique_ptr<stage> carry_on(const stage_context& /*context*/,
                                       std::unique_ptr<stage> previous) {
  return previous;
}

inline bool is_broadcast(const stage_plan& plan, std::size_t input) {
  return input < plan.broadcast.size() && plan.broadcast[input];
}

}  // namespace cep

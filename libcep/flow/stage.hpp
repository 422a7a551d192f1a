// The interface of everything that handles rows: sources, operators, users' stages and sinks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "libcep/data/batch.hpp"
#include "libcep/state/state_writer.hpp"

namespace cep {

/// Takes a stage's rows. Each output's rows go out in ascending position.
class emitter {
 public:
  virtual ~emitter() = default;

  /// An empty batch is ignored, and a large one is cut to size.
  virtual void emit(std::size_t output, batch rows) = 0;

  /// About how many rows one call of the stage should emit. A stage that has many more keeps them
  /// and says so through stage::pending, so that a slow reader can hold it back.
  virtual std::size_t budget() const = 0;
};

enum class pending_work : std::uint8_t {
  /// The stage can take input.
  none,
  /// The stage has more to emit: call resume.
  ready,
  /// The stage waits for the outside world, and will call stage_context::wake.
  blocked,
};

/// What a stage has to tell the user when the run ends. The counts of a source or query are summed
/// over its stages.
struct stage_report {
  std::uint64_t rows_read = 0;
  std::uint64_t rows_late = 0;
  std::uint64_t rows_rejected = 0;
  /// Lines for the closing summary.
  std::vector<std::string> notes;
  /// If not empty, the run fails with this message once the rows before it have been handled.
  std::string failure;
  /// Rows that are lost for good, and are in no other stream.
  std::uint64_t rows_dropped = 0;
  /// Rows that a sink's saved state holds for a peer that has not taken them.
  std::uint64_t rows_held = 0;
};

/// A plain synchronous object, with no clock, thread or socket. It sees the rows of all its inputs
/// in one order that the data fixes; how they are cut into batches, and when on_time is called, is
/// up to the engine. So that its output does not depend on those, a stage fires whatever is due by
/// a row's time before it handles that row.
///
/// While pending() is not `none`, the engine gives the stage no input and, unless it is a source,
/// does not save it. A stage that throws fails the run.
class stage {
 public:
  virtual ~stage() = default;

  /// The next rows, never none. Between inputs, rows of equal time come in the order of the inputs,
  /// unless both descend row for row from one source, whose order they then keep.
  virtual void on_batch(std::size_t input, const batch& rows, emitter& out) = 0;

  /// No row below `frontier` follows on any input. After a load it may repeat an earlier call.
  virtual void on_time(position /*frontier*/, emitter& /*out*/) {}

  /// Every input has ended, and on_time has had its final frontier. `last` is the highest event
  /// time that was seen anywhere upstream, counting rows that were filtered out or went to another
  /// instance.
  virtual void on_end(timestamp /*last*/, emitter& /*out*/) {}

  /// A source is a stage with no inputs: it has pending work until it ends.
  virtual pending_work pending() const { return pending_work::none; }
  virtual void resume(emitter& /*out*/) {}

  /// The position below which this output will have no more rows, given that of the inputs. A stage
  /// that holds rows back answers lower. One that knows of no output before its next timer may
  /// answer higher, which lets others go ahead. `input.tie` is 0 unless the output inherits ties.
  virtual position frontier(std::size_t /*output*/, position input) const { return input; }

  /// Whether the stage wants no more input, as after a LIMIT. It then gets on_end, and the sources
  /// that feed nothing else stop.
  virtual bool satisfied() const { return false; }

  /// The run is to drain: a source reads no more, and a stage that paces rows lets them go.
  virtual void on_stop() {}

  /// The run has failed, so on_end will not come. A sink writes out what it has been given.
  virtual void on_halt() {}

  /// Saves everything but settings. load is then called on a new stage once for each entry that it
  /// owns, shared entries first, and reads that entry whole.
  virtual void save(state_writer& /*out*/) const {}
  virtual void load(decoder& /*entry*/) {}

  /// What the stage last saved is in a checkpoint that has been committed. A checkpoint may go
  /// untold, and the next notice then covers it.
  virtual void on_committed() {}

  /// For a sink: the run has to end, and can wait for the destination no longer. Gives how many
  /// rows the stage has taken and will never deliver. It is destroyed next, which must not block.
  virtual std::uint64_t abandon_output() { return 0; }

  /// About how much memory the state takes. It is asked often, so keep a running figure.
  virtual std::size_t state_bytes() const { return 0; }

  /// May be asked at any time between other calls.
  virtual stage_report report() const { return {}; }
};

/// A stage whose inputs alternate so often that a call for each stretch would cost too much, as a
/// join's do. It is given a batch of each input at once, and the order of their rows.
class interleaved_stage : public stage {
 public:
  /// `inputs[i]` holds input i's rows, possibly none; `runs` covers all of them.
  virtual void on_batches(std::span<const batch> inputs, std::span<const row_run> runs,
                          emitter& out) = 0;

 private:
  void on_batch(std::size_t /*input*/, const batch& /*rows*/, emitter& /*out*/) final {
    CEP_UNREACHABLE();
  }
};

}  // namespace cep

// The stage that writes rows as text to a destination which never makes it wait.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "libcep/flow/registry.hpp"
#include "libcep/formats/row_writer.hpp"

namespace cep {

enum class output_state : std::uint8_t {
  ready,
  /// Enough is queued, or it is still closing.
  busy,
  /// Everything was delivered.
  closed,
  /// Nobody reads any more, as after `| head`.
  abandoned,
  failed,
};

/// Where a sink's bytes go. No call blocks. It calls stage_context::wake whenever its state changes
/// on its own, and delivers what it is given without being asked to flush.
class byte_output {
 public:
  virtual ~byte_output() = default;

  /// Comes first, but for load.
  virtual void start() = 0;
  /// Takes all the bytes, in any state, and leaves the buffer empty.
  virtual void write(buffer<char>& bytes) = 0;
  /// The same for the text, maybe none, that goes before rows: at the start, and after a reload
  /// that changes their form.
  virtual void write_heading(buffer<char>& bytes) {
    if (!bytes.empty()) write(bytes);
  }
  virtual void close() = 0;
  /// The run is to end, so a destination that is not there need not be waited for.
  virtual void hurry() {}
  /// Stops delivering at once, and gives how many lines have not left whole. It is destroyed next.
  virtual std::uint64_t abandon() { return 0; }

  /// Writes to `entry` how far it has come, and has `out` wait until those bytes are safe.
  virtual void save(encoder& entry, state_writer& out) = 0;
  /// Goes on from there. Throws user_error if the destination does not hold what was saved.
  virtual void load(decoder& /*entry*/) {}
  /// Whether load takes back what was written after the save.
  virtual bool can_go_back() const { return false; }

  virtual bool is_terminal() const { return false; }
  virtual output_state state() const = 0;
  /// Once it has failed: a message that names the destination and the cause.
  virtual std::string failure() const = 0;
};

/// For formats with a header. Throws user_error unless all the inputs have the same columns.
void require_same_columns(const std::vector<stage_input>& inputs, const std::string& format);

struct sink_parts {
  /// Names where the bytes go. A reload keeps the output open for as long as this stays the same.
  std::string destination;
  /// May throw user_error.
  std::function<std::unique_ptr<byte_output>(const stage_context&)> open;
  std::function<std::unique_ptr<row_writer>(bool on_terminal)> make_writer;
  /// If set, a reload that keeps the output open first gives it to this, for its new settings.
  std::function<void(byte_output&)> adjust;
};

/// A line takes some 40 ns, and most runs write far fewer rows than they read.
inline constexpr double sink_cost = 8;

/// The stage's state is how far its output has come, and what its writer has settled.
stage_plan plan_sink(const sink_parts& parts);

}  // namespace cep

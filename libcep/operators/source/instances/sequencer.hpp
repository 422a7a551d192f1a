// The last stage of one instance of a source. It completes the parsed rows, gives each the position
// at which one reader of all the splits would have read it, and keeps a row's text only if the row
// may yet be rejected.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "libcep/operators/source/row_completer.hpp"
#include "libcep/operators/source/watermarking.hpp"

namespace cep {

struct sequencing {
  std::uint32_t instance = 0;
  /// The source's own. Its input is the instance's parser.
  ordering_setup source;
  /// The columns of the source's rows. plan_sequencing fills this in.
  schema values;
};

/// All of the plan but its `make`. The output is like a parser's, with the added columns.
stage_plan plan_sequencing(sequencing& rules, const schema& parsed);

class sequencer : public stage {
 public:
  void on_batch(std::size_t input, const batch& given, emitter& out) final;
  void on_end(timestamp /*last*/, emitter& out) final { send({}, {}, out); }
  void save(state_writer& out) const final;
  void load(decoder& entry) final;

 protected:
  sequencer(const sequencing& rules, const stage_context& context);

  /// These two queue up what is to go out, at `place_`.
  void add_control(const control_record& control);
  void add_row(row_index row) { picks_.push_back(row); }
  /// Control records may wait for a later call, but rows have to go with their own batch.
  bool has_rows() const { return !picks_.empty(); }
  void send(const batch& rows, std::span<const timestamp> times, emitter& out);

  const column& controls_of(const batch& rows) const {
    return rows.column_at(rules_.values.size() + 1);
  }

  sequencing rules_;
  position place_;

 private:
  struct queued_control {
    position place;
    std::string encoded;
    /// How many of the queued rows come before it.
    std::size_t after_rows = 0;
  };

  /// A record about splits or silence, which goes on only if this adds it.
  virtual void steer(const control_record& control, timestamp arrival, emitter& out) = 0;
  /// Rows that arrived together from one split, and are all that their batch stores. Their event
  /// times are start_of_time where they have none, or nothing reads them.
  virtual void take(const batch& rows, const shared_span<timestamp>& times, emitter& out) = 0;
  virtual void save_own(encoder& out) const = 0;
  virtual void load_own(decoder& in) = 0;

  void take_completed(const batch& parsed, emitter& out);
  void count_lines(const batch& rows);

  std::size_t parsed_controls_;
  bool reads_time_;
  std::optional<row_completer> completer_;
  std::set<std::string> notices_;
  file_places places_;
  std::vector<queued_control> controls_;
  buffer<row_index> picks_;
};

}  // namespace cep

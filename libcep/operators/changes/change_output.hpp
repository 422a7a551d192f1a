// Turns the changes of a program's last step into the rows that users see.
#pragma once

#include "libcep/flow/stage.hpp"
#include "libcep/operators/changes/change_program.hpp"
#include "libcep/operators/changes/change_rows.hpp"

namespace cep {

class change_output {
 public:
  change_output(change_rules rules, schema columns)
      : rules_(std::move(rules)), columns_(std::move(columns)) {}

  /// The changes of the input rows from `first` on, whose positions are `places`, by cause. For
  /// `is_net`, see change_netter.
  void add(const batch& changes, bool is_net, cause first, std::span<const position> places,
           emitter& out);
  /// Emits the changes of a tick that time has passed.
  void advance(timestamp now, emitter& out);
  /// Emits what these changes and those that wait for a tick come to, at once.
  void flush(const batch& changes, position place, emitter& out);

  /// Every instance loads these, and first.
  void save_columns(encoder& out) const;
  void load_columns(decoder& in);
  /// The changes that wait for a tick, which only one instance may load.
  void save_waiting(encoder& out) const;
  void load_waiting(decoder& in);
  const schema& saved_columns() const { return saved_columns_; }
  /// Changes that were saved with those columns, with this result's columns in place of those that
  /// it had then. They are paired by name, and a new one is NULL.
  batch with_own_columns(const batch& rows) const;
  std::size_t memory_bytes() const { return waiting_bytes_; }

 private:
  void wait(const batch& changes);
  void begin_tick(timestamp now);
  void emit_each_cause(const batch& changes, bool is_net, std::span<const position> places,
                       emitter& out) const;

  change_rules rules_;
  schema columns_;
  schema saved_columns_;

  /// The changes since the last tick, which are netted each time that their number has doubled.
  std::vector<batch> waiting_;
  std::size_t waiting_rows_ = 0;
  std::size_t waiting_bytes_ = 0;
  std::size_t netted_rows_ = 0;
  std::optional<timestamp> next_tick_;
};

}  // namespace cep

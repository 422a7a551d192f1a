// The sending end of all of one actor's channels. It checks what the stage emits against what the
// stage has promised.
#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "libcep/flow/route.hpp"
#include "libcep/flow/snapshot.hpp"

namespace cep {

class outbox final : public emitter {
 public:
  outbox(const wiring& actors, actor_id self, const engine_options& options, transport& post,
         const snapshot& saved);

  /// Throws run_error for rows that are out of order or do not have the output's columns.
  void emit(std::size_t output, batch rows) override;
  std::size_t budget() const override { return budget_; }

  /// Asks the stage for the frontier of each output, given that of its inputs.
  void advance(const stage& producer, position input);

  void send_barrier(barrier_id id);
  /// `last` is that of the inputs.
  void send_end(timestamp last);
  void send_halt();

  /// Posts what the credits allow, and tells whether that was everything.
  bool flush();

  void receive(const credit& granted);
  void receive(const cancellation& cancelled);
  /// Whether there were readers and all have cancelled.
  bool unwanted() const;

  void save(saved_actor& out) const;

  bool backed_up() const;
  std::uint64_t rows_emitted() const { return rows_emitted_; }
  timestamp highest_frontier() const;

 private:
  struct output_state {
    const output_plan* plan = nullptr;
    bool has_ties = false;
    /// No later row may lie below this.
    position promised;
    end_signal end;
    column_mask deferrable;
  };

  static void check_columns(const output_plan& plan, const batch& rows);
  void promise(std::size_t output, position frontier);

  const wiring& actors_;
  transport& post_;
  std::size_t budget_;
  std::uint64_t rows_emitted_ = 0;
  std::vector<output_state> outputs_;
  std::vector<route> routes_;
  std::map<channel_id, std::size_t> route_of_;
};

}  // namespace cep

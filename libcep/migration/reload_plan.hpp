// The difference between a running graph and the one that is to replace it. All of it is pure.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "libcep/flow/placement.hpp"
#include "libcep/flow/snapshot.hpp"

namespace cep {

enum class change_kind : std::uint8_t {
  kept,
  /// It keeps what state it has, and does something else: another filter, one more aggregate.
  changed,
  /// It keeps its state, on other threads or as another number of instances.
  moved,
  /// Its state does not suit its new definition, and it starts afresh.
  reset,
  added,
  removed,
};

/// Its name in release 0.1.
using stage_fate = change_kind;

std::string_view to_string(change_kind kind);

/// What is done with the old stage at a reload's barrier.
enum class state_transfer : std::uint8_t {
  /// Nothing needs its state, so it is not saved.
  none,
  /// It is saved. Its successor, if it has one, is made anew and loads that.
  encoded,
  /// It is not saved: each instance goes on as it is, or through stage_plan::take_over if it has
  /// one.
  handed_over,
};

struct stage_change {
  /// In the new graph, unless it is removed.
  std::string name;
  union {
    change_kind kind = change_kind::kept;
    /// Its name in release 0.1.
    change_kind fate;
  };
  /// Such as "ingest -> players".
  std::string detail;
  std::optional<stage_id> before;
  std::optional<stage_id> after;
  /// Whether rows that wait at its inputs go on waiting. If not, the old stage gets them.
  bool keeps_waiting_rows = false;
  state_transfer transfer = state_transfer::none;

  bool keeps_state() const { return kind <= change_kind::moved; }
};

/// One change for each stage that runs in either graph: the new graph's in order, then the removed.
using reload_plan = std::vector<stage_change>;

/// A stage's predecessor is one of the same owner, state identity and lineage. A sink also succeeds
/// one of another name that wrote the same file.
reload_plan plan_reload(const wiring& before, const placement& threads_before, const wiring& after,
                        const placement& threads_after);

/// What the new graph loads, from what the old one saved. A stage that had finished starts afresh
/// if it can get more rows and something new may want them.
snapshot carry_over(snapshot saved, const reload_plan& plan, const wiring& before,
                    const wiring& after);

struct migrated_state {
  snapshot saved;
  /// What the user has to know of the rows that were on their way.
  std::vector<std::string> warnings;
  /// Those that have no place any more, by the name of the stage that they were waiting for.
  std::map<std::string, std::uint64_t> dropped;
};

/// As carry_over, with its warnings. Of a stage that is handed over, `saved` has all but entries.
migrated_state migrate(snapshot saved, const reload_plan& plan, const wiring& before,
                       const wiring& after);

/// How the plan may change results in ways that the user does not expect. It needs no state.
std::vector<std::string> reload_warnings(const reload_plan& plan, const wiring& before,
                                         const wiring& after);

/// A message for each stage that would have to build its state from a source that has ended, such
/// as a look-up table. `finished` names the old stages that have.
std::vector<std::string> starved_stages(const reload_plan& plan, const wiring& before,
                                        const wiring& after, const std::set<std::string>& finished);

struct switch_point {
  std::string source;
  /// The old graph handled this many of the source's rows, and the new one gets the rest.
  std::uint64_t rows = 0;
};

struct reload_report {
  reload_plan changes;
  /// Empty for a dry run.
  std::vector<switch_point> switched_at;
  std::vector<std::string> warnings;
};

/// A line for each change kind that some stage meets, then where the stream was switched.
std::vector<std::string> describe(const reload_report& report);

}  // namespace cep

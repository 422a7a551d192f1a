// The stages between the parsers of a source's instances and its NAME.order.
#pragma once

#include <chrono>

#include "libcep/operators/source/watermarking.hpp"

namespace cep {

/// For files. A row's position is the time at which its chunk was due, and then its file's number.
///
/// If it `may_divert`, it has the second output diverted_output.
stage_plan plan_file_sequencer(std::uint32_t instance, const ordering_setup& source,
                               const schema& parsed, bool may_divert);

/// The source's columns, and then each row's event time. The rows are in no order of time, and
/// their positions lie at or before their own times. It has none unless `divert` is called.
inline constexpr std::uint32_t diverted_output = 1;
inline constexpr const char* diverted_output_name = "diverted";
bool can_divert(const stage_plan& plan);
/// Has the rows that cannot be late go out there, and not to NAME.order.
void divert(stage_plan& sequencer);

/// How often a silent instance of a feed says that it has nothing, which the others' rows wait for.
inline duration instance_beat(duration idle_step) {
  constexpr duration longest = std::chrono::milliseconds(100);
  return idle_step > duration(0) ? std::min(idle_step, longest) : longest;
}

/// For a feed of partitions, of which the instance has at least the one of its own number. A row's
/// position is its arrival, and then that number. The reader gives an idle tick at each beat.
stage_plan plan_partition_sequencer(std::uint32_t instance, const ordering_setup& source,
                                    const schema& parsed);

/// Of the sequencers' first outputs.
stage_plan plan_instance_merge(const schema& sequenced, bool may_merge);

}  // namespace cep

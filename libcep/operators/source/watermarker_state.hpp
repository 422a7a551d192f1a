// What the last stage of a source saves. A reload looks inside, for the rows that wait there.
#pragma once

#include <cstdint>

#include "libcep/operators/source/file_places.hpp"
#include "libcep/operators/source/jump_vote.hpp"
#include "libcep/operators/source/partition_times.hpp"
#include "libcep/operators/source/reorder_buffer.hpp"

namespace cep {

enum watermarker_output : std::uint32_t { sorted_rows, arrived_rows, late_rows, rejected_rows };

/// Its bytes are part of the stored format.
struct source_counts {
  /// Only stored: see file_place.
  std::uint64_t lines = 0;
  std::uint64_t read = 0;
  std::uint64_t late = 0;
  std::uint64_t rejected = 0;
  timestamp highest = start_of_time;
  /// Kept apart from `highest`, so that it stays put if the delay is raised at a restore.
  timestamp watermark = start_of_time;
  duration worst_lateness{0};
};

struct watermarker_state {
  source_counts count;
  partition_times partitions;
  /// Rows that have gone out in order of arrival, and not yet by event time.
  reorder_buffer waiting;
  jump_vote jumps;
  /// The longest that the source has had. No accepted row was further ahead of its watermark.
  duration longest_delay{0};
  /// The lines that were neither rows, nor blank, nor a header.
  std::uint64_t skipped = 0;
  file_places places;

  void save(encoder& out) const {
    source_counts stored = count;
    stored.lines = places.current().lines;
    out.write(stored);
    partitions.save(out);
    waiting.save(out);
    out.write(jumps);
    out.write(longest_delay);
    out.write(skipped);
    places.save(out);
  }

  void load(decoder& in) {
    count = in.read<source_counts>();
    partitions.load(in);
    waiting.load(in);
    // Release 0.1 saved no more.
    jumps = in.at_end() ? jump_vote() : in.read<jump_vote>();
    longest_delay = in.at_end() ? duration::max() : in.read<duration>();
    places.current().lines = count.lines;
    if (in.at_end()) return;
    skipped = in.read<std::uint64_t>();
    places.load(in);
  }
};

}  // namespace cep

// The rows that a source has read at a barrier and not yet given to the readers of one of its two
// streams: those that wait for the watermark, and those that a replay holds.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "libcep/migration/graph_change.hpp"
#include "libcep/operators/source/watermarker_state.hpp"

namespace cep {

class source_backlog {
 public:
  /// For a watermarker of the new graph that keeps its state. It and its replays have been saved.
  source_backlog(const graph_change& change, stage_id watermarker, const snapshot& old);

  /// Whether rows were going out on that stream.
  bool was_flowing(bool by_time) const { return streams_.at(by_time ? 1 : 0).was_flowing; }
  /// They are in no order. For a stream that begins now, they are those of the other one.
  const std::vector<batch>& rows(bool by_time) const { return streams_.at(by_time ? 1 : 0).rows; }

  /// Rows of the other stream as one batch of this one, which may be empty. By time, that leaves
  /// out the late ones. The needed columns are made NULL where they are absent.
  batch converted(std::vector<batch> parts, bool by_time, const column_mask& needed);

  /// Gives the source's stages in the new graph their part of the backlog.
  void store(migrated_state& into) const;

 private:
  struct stream {
    bool was_flowing = false;
    std::vector<batch> rows;
    /// For a replay that begins now.
    batch seed;
  };

  void load(bool by_time, const snapshot& old);
  void seed(bool by_time);
  batch by_event_time(const batch& rows) const;
  batch by_arrival(const batch& rows) const;

  const graph_change& change_;
  stage_id id_;
  stage_id old_id_;
  const schema& columns_;
  bool has_ended_;
  watermarker_state state_;
  std::array<stream, 2> streams_;
  /// The rows that a new replay by time could not take, and that nothing has counted.
  std::uint64_t late_ = 0;
  bool has_gaps_ = false;
};

}  // namespace cep

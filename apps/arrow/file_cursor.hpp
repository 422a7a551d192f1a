// Reads a file as frames, in order, while other threads decode the splits ahead.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "actors/connectors/columnar/helper_protocol.hpp"
#include "apps/arrow/frame_heap.hpp"
#include "apps/arrow/table_file.hpp"

namespace cep {

/// See columnar_file::signature.
std::string signature_of(const schema& columns);

class file_cursor {
 public:
  /// Starts at the request's `first_row`.
  file_cursor(const helper_request& request, frame_heap& heap);

  std::uint64_t next_row() const { return next_row_; }
  /// Answers helper_task::read. At a fault, it first gives the frames before it.
  void write_next(encoder& reply);
  bool has_ended() const { return has_ended_; }

 private:
  struct frame {
    std::uint64_t rows = 0;
    double share_read = 0;
    std::size_t size = 0;
    frame_heap::block shared;
    /// Only if the shared memory had no room.
    std::string bytes;
  };

  /// What one turn of a thread decodes.
  struct slab {
    std::vector<frame> frames;
    bool ends_split = false;
    std::exception_ptr failure;
  };

  /// A split that is being decoded.
  struct lane {
    std::size_t split = 0;
    std::uint64_t next_row = 0;
    split_reader reader;
    file_rows rest;
    /// Last, so that its thread ends before the rest is destroyed.
    std::future<slab> decoded;
  };

  void add_lanes();
  void launch(lane& each);
  void decode(lane& each, std::size_t most_frames, slab& made) const;
  frame frame_of(const file_rows& from, std::uint64_t reached) const;

  frame_heap& heap_;
  std::unique_ptr<table_file> file_;
  std::vector<std::size_t> fields_;
  std::vector<std::uint64_t> split_starts_;
  std::uint64_t first_row_;
  std::size_t frame_rows_;

  std::uint64_t next_row_;
  std::size_t next_split_ = 0;
  std::size_t frames_given_ = 0;
  bool has_ended_ = false;
  slab current_;
  std::deque<lane> lanes_;
};

}  // namespace cep

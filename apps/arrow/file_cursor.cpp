#include "apps/arrow/file_cursor.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "libcep/arrow/file_frame.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

constexpr std::size_t most_lanes = 4;
constexpr std::size_t most_slab_frames = 32;
constexpr std::size_t most_slab_bytes = std::size_t{16} << 20U;

}  // namespace

std::string signature_of(const schema& columns) {
  encoder out;
  for (const field& each : columns) {
    out.write_text(each.name);
    out.write(each.type);
  }
  return std::to_string(stable_hash(out.bytes()));
}

file_cursor::file_cursor(const helper_request& request, frame_heap& heap)
    : heap_(heap),
      file_(open_table_file(request.format, request.path, request.frame_rows)),
      fields_(request.fields),
      split_starts_(file_->split_starts()),
      first_row_(request.first_row),
      frame_rows_(request.frame_rows),
      next_row_(request.first_row) {
  const arrow_importer all = file_->describe();
  if (signature_of(all.columns()) != request.signature)
    throw run_error("its columns have changed since the run began");
  std::erase_if(fields_, [&](std::size_t each) { return !all.refusal(each).empty(); });
  while (next_split_ + 1 < split_starts_.size() && split_starts_[next_split_ + 1] <= first_row_)
    ++next_split_;
}

/// Reading ahead grows with what has been read, since many a file is opened for one frame only.
void file_cursor::add_lanes() {
  const std::size_t cores =
      std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, most_lanes);
  const std::size_t wanted = frames_given_ < most_slab_frames ? 1 : cores;
  for (; lanes_.size() < wanted && next_split_ < split_starts_.size(); ++next_split_)
    launch(lanes_.emplace_back(lane{next_split_, split_starts_[next_split_]}));
}

void file_cursor::launch(lane& each) {
  const std::size_t most_frames = std::min(frames_given_ + 1, most_slab_frames);
  each.decoded = std::async(std::launch::async, [this, &each, most_frames] {
    slab made;
    try {
      decode(each, most_frames, made);
    } catch (...) {
      made.failure = std::current_exception();
    }
    return made;
  });
}

void file_cursor::decode(lane& each, std::size_t most_frames, slab& made) const {
  if (!each.reader) each.reader = file_->read(each.split, fields_);
  for (std::size_t bytes = 0; made.frames.size() < most_frames && bytes < most_slab_bytes;) {
    arrow_rows& rest = each.rest.rows;
    if (rest.count == 0) each.rest = each.reader();
    made.ends_split = rest.count == 0;
    if (made.ends_split) return;
    const bool is_passed = each.next_row < first_row_;
    const std::size_t count =
        std::min<std::size_t>(rest.count, is_passed ? first_row_ - each.next_row : frame_rows_);
    each.next_row += count;
    if (!is_passed) {
      made.frames.push_back(
          frame_of({each.rest.importer, {rest.record, rest.first, count}}, each.next_row));
      bytes += made.frames.back().size;
    }
    rest.first += count;
    rest.count -= count;
  }
}

file_cursor::frame file_cursor::frame_of(const file_rows& from, std::uint64_t reached) const {
  const frame_writer writer(*from.importer, from.rows, fields_);
  frame made{from.rows.count, std::min(file_->share_read(reached), 1.0), writer.size(),
             heap_.allocate(writer.size())};
  if (!made.shared) made.bytes.resize(made.size);
  writer.write(made.shared ? made.shared.get() : made.bytes.data());
  return made;
}

void file_cursor::write_next(encoder& reply) {
  while (current_.frames.empty()) {
    if (current_.failure) std::rethrow_exception(current_.failure);
    add_lanes();
    has_ended_ = lanes_.empty();
    if (has_ended_) break;
    current_ = lanes_.front().decoded.get();
    frames_given_ += current_.frames.size();
    if (current_.failure) continue;
    current_.ends_split ? lanes_.pop_front() : launch(lanes_.front());
    add_lanes();
  }
  reply.write_count(current_.frames.size());
  for (frame& each : current_.frames) {
    next_row_ += each.rows;
    reply.write(each.rows);
    reply.write(each.share_read);
    reply.write(each.shared != nullptr);
    if (each.shared) {
      reply.write_count(each.size);
      reply.write(heap_.lend(std::move(each.shared)));
    } else {
      reply.write_text(each.bytes);
    }
  }
  current_.frames.clear();
}

}  // namespace cep

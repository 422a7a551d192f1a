#include "libcep/formats/chunk_reader.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <utility>

#include "libcep/data/column_builder.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/format_choice.hpp"
#include "libcep/formats/text_digest.hpp"
#include "libcep/formats/unfolding.hpp"

namespace cep {
namespace {

constexpr std::size_t max_pooled_buffers = 32;

column one_text(std::string_view text) {
  column_builder builder(data_type::varchar);
  builder.append(text);
  return builder.finish();
}

}  // namespace

chunk_reader::chunk_reader(std::unique_ptr<byte_source> source,
                           std::shared_ptr<const read_options> options)
    : options_(std::move(options)),
      source_(file_contents(std::move(source), options_)),
      sampler_(options_, split_count::one),
      framer_(options_, split_count::one),
      // With the default batch_rows, a chunk and its columns fit the second-level cache.
      chunk_bytes_(std::min<std::size_t>(options_->limits.batch_rows, 1U << 16U) * 64) {
  current_ = free_buffer();
}

std::size_t chunk_reader::read_source(std::span<char> into) {
  if (source_ended_ || stopped_) return 0;
  try {
    if (const auto count = source_->read(into)) return *count;
  } catch (const run_error& error) {
    failure_ = error.what();
  }
  source_ended_ = true;
  return 0;
}

bool chunk_reader::grow_sample() {
  std::array<char, std::size_t{64} << 10U> block;
  const std::size_t count = read_source(block);
  sampler_.add_bytes(0, {block.data(), count});
  if (sampler_.has_long_line()) {
    failure_ = long_record_message(*options_);
    source_ended_ = true;
  }
  return count > 0;
}

std::optional<inferred_schema> chunk_reader::sample(bool hurried) {
  while (true) {
    while (!sampler_.is_full() && grow_sample()) continue;
    const bool was_full = sampler_.is_full();
    auto inferred = sampler_.conclude(hurried, {source_ended_, failure_});
    if (inferred || !was_full) return inferred;
  }
}

bool chunk_reader::is_blank() const {
  return source_ended_ && failure_.empty() && trimmed(sampler_.bytes()).empty();
}

void chunk_reader::start(const inferred_schema& inferred, std::uint64_t offset) {
  sample_ = sampler_.release();
  framer_.settle(inferred);
  layout_ = one_text(framer_.usual().layout);
  split_.offset = offset_ = to_skip_ = offset;
}

/// Reads until the current buffer holds `target` bytes, and says whether it does.
bool chunk_reader::fill(std::size_t target) {
  current_->resize(std::max(current_->size(), target));
  while (filled_ < target) {
    const std::span<char> room(current_->data() + filled_, target - filled_);
    const std::size_t replayed = std::min(room.size(), sample_.size() - sample_taken_);
    if (replayed > 0) std::memcpy(room.data(), sample_.data() + sample_taken_, replayed);
    sample_taken_ += replayed;
    if (sample_taken_ == sample_.size())
      std::tie(sample_, sample_taken_) = std::pair(buffer<char>(), 0);
    const std::size_t count = replayed > 0 ? replayed : read_source(room);
    if (count == 0) return false;
    filled_ += count;
  }
  return true;
}

void chunk_reader::assume_digest(std::uint64_t digest) {
  digest_ = digest;
  may_seek_ = true;
}

bool chunk_reader::skip_to_offset() {
  while (to_skip_ > 0) {
    if (may_seek_ && sample_.empty() && source_->seek_ahead(to_skip_)) to_skip_ = 0;
    const bool has_more = fill(std::min<std::uint64_t>(to_skip_, 1U << 18U));
    if (!may_seek_ && options_->limits.checkpointed) digest_ = extend_digest(digest_, text());
    to_skip_ -= std::exchange(filled_, 0);
    if (has_more) continue;
    if (source_ended_ && failure_.empty()) failure_ = "it is shorter than when its state was saved";
    return false;
  }
  return true;
}

std::optional<batch> chunk_reader::next() {
  if (!skip_to_offset()) return std::nullopt;
  while (!pieces_.empty() || frame_more()) {
    const piece& first = pieces_.front();
    pieces_ = pieces_.subspan(1);
    // A run that resumes has to meet a fault again, and not start in the middle of its record.
    const bool is_fault =
        !failure_.empty() && (first.arranged == nullptr ||
                              (first.control && first.control->kind == control_kind::rejected));
    if (!is_fault) count_as_read(first.size);
    const shared_span<char> records = cut(first.size);
    if (first.arranged != nullptr) return make_chunk(records, first.control);
  }
  return std::nullopt;
}

/// Says whether there are pieces to hand out.
bool chunk_reader::frame_more() {
  for (std::size_t target = chunk_bytes_;; target = 2 * filled_) {
    const bool is_full = fill(std::max(target, filled_));
    const bool is_last = source_ended_ && sample_.empty();
    const bool ends_record =
        (std::exchange(was_silent_, false) || stopped_) && !is_last && !is_full;
    pieces_ = ends_record && framer_.usual().records->ends_records_at_silence()
                  ? framer_.frame(split_, whole_lines(text()), {true})
                  : framer_.frame(split_, text(), {is_last, failure_});
    if (!split_.failure.empty()) end_at_fault();
    if (!pieces_.empty()) return true;
    if (is_drained()) filled_ = 0;
    if (!is_full || filled_ == 0) return false;
  }
}

/// Drops all that follows the rejected record.
void chunk_reader::end_at_fault() {
  failure_ = split_.failure;
  source_ended_ = true;
  sample_.clear();
  sample_taken_ = 0;
  filled_ = 0;
  for (const piece& each : pieces_) filled_ += each.size;
}

void chunk_reader::count_as_read(std::size_t size) {
  if (options_->limits.checkpointed) digest_ = extend_digest(digest_, text().substr(0, size));
  offset_ += size;
}

shared_span<char> chunk_reader::cut(std::size_t size) {
  const std::string_view rest = text().substr(size);
  shared_span<char> taken;
  if (size < chunk_bytes_ / 4) {
    // A live feed's few lines are not worth a whole buffer.
    buffer<char> copy;
    copy.append(text().substr(0, size));
    taken = copy.share();
  } else {
    taken = {current_, {current_->data(), size}};
    current_ = free_buffer();
    current_->resize(std::max(chunk_bytes_, rest.size()));
  }
  std::memmove(current_->data(), rest.data(), rest.size());
  filled_ = rest.size();
  return taken;
}

batch chunk_reader::make_chunk(const shared_span<char>& text,
                               const std::optional<control_record>& control) const {
  buffer<std::uint32_t> offsets(2, 0);
  offsets[1] = static_cast<std::uint32_t>(text.size());
  return {{{data_type::varchar, text, offsets.share()},
           one_text(control ? encode_control(*control) : ""),
           layout_},
          {buffer<timestamp>(1, start_of_time).share()}};
}

std::shared_ptr<buffer<char>> chunk_reader::free_buffer() {
  std::erase_if(pool_, [&](const auto& each) { return each->size() > chunk_bytes_; });
  for (const auto& each : pool_) {
    if (each.use_count() > 1) continue;
    // The last reader's loads come before our stores.
    std::atomic_thread_fence(std::memory_order_acquire);
    return each;
  }
  auto added = std::make_shared<buffer<char>>();
  if (pool_.size() < max_pooled_buffers) pool_.push_back(added);
  return added;
}

}  // namespace cep

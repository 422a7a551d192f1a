#include "libcep/formats/chunk_reader.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include <fmt/core.h>

#include "libcep/data/column_builder.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/chunk_parser.hpp"
#include "libcep/formats/compression/decompressor.hpp"
#include "libcep/formats/inference.hpp"
#include "libcep/formats/text_digest.hpp"

namespace cep {
namespace {

constexpr std::size_t rows_to_infer_types = 20'000;
constexpr std::size_t rows_to_find_table = 200;
constexpr std::size_t max_sample_bytes = std::size_t{256} << 20U;
constexpr std::size_t max_sample_lines = 1'000'000;
/// A live feed that has sent this many lines and no row is not waited for.
constexpr std::size_t max_lines_before_row = 50;
constexpr std::size_t max_pooled_buffers = 32;
/// Offsets within a chunk have 32 bits.
constexpr std::size_t max_record_bytes = std::size_t{1} << 29U;
constexpr std::size_t shown_bytes_of_long_line = 200;

std::size_t rows_to_sample(const read_options& options) {
  // How dates and decimals are written has to be inferred even where their types are declared.
  const auto has_forms = [](const field& each) {
    return each.type == data_type::timestamp || each.type == data_type::real;
  };
  const bool infers = !options.declares_all ||
                      std::any_of(options.declared.begin(), options.declared.end(), has_forms);
  return infers ? rows_to_infer_types : rows_to_find_table;
}

std::size_t line_limit(const read_options& options) {
  return std::min(options.limits.max_line_bytes, max_record_bytes);
}

std::string long_line_message(const read_options& options) {
  return fmt::format("a line is longer than {} bytes; raise engine.max_line_bytes",
                     line_limit(options));
}

column one_text(std::string_view text) {
  column_builder builder(data_type::varchar);
  builder.append(text);
  return builder.finish();
}

std::string why_no_columns(const inferred_schema& form, std::string_view sample) {
  if (trimmed(sample).empty()) return "is empty";
  if (form.layout.format == text_format::csv) return "has no row that can be read";
  return "has no line that is a JSON object with a value in it; JSON Lines has one object on each "
         "line, and `jq -c '.[]'` makes that of an array";
}

}  // namespace

schema chunk_schema() {
  return {
      {"text", data_type::varchar}, {"note", data_type::varchar}, {"layout", data_type::varchar}};
}

chunk_reader::chunk_reader(std::unique_ptr<byte_source> source,
                           std::shared_ptr<const read_options> options)
    : options_(std::move(options)),
      source_(decoded(decompressed(std::move(source)), options_->encoding)),
      wanted_rows_(rows_to_sample(*options_)),
      wanted_lines_(options_->skip_lines + wanted_rows_ + max_lines_before_row),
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
  constexpr std::size_t step = std::size_t{64} << 10U;
  const std::size_t count = read_source({sample_.extend(step), step});
  sample_.resize(sample_.size() - step + count);
  const std::size_t lines = count_line_ends({sample_.end() - count, count});
  sample_lines_ += lines;
  const std::string_view all(sample_.data(), sample_.size());
  if (lines == 0 && all.size() > line_limit(*options_) &&
      all.size() - whole_lines(all).size() > line_limit(*options_)) {
    failure_ = long_line_message(*options_);
    source_ended_ = true;
  }
  return count > 0;
}

std::optional<inferred_schema> chunk_reader::sample(bool hurried) {
  const auto has_enough = [&] {
    return sample_lines_ >= wanted_lines_ || sample_.size() >= max_sample_bytes;
  };
  while (true) {
    while (!has_enough() && grow_sample()) continue;
    if (!has_enough() && !source_ended_ && !hurried) return std::nullopt;
    std::string_view lines(sample_.data(), sample_.size());
    if (!source_ended_ || !failure_.empty()) lines = whole_lines(lines);
    // The sample is a fixed number of lines, so that it does not depend on how the bytes came.
    for (std::size_t extra = sample_lines_; extra > wanted_lines_; --extra) {
      lines = whole_lines(lines.substr(0, whole_lines(lines).size() - 1));
    }
    inferred_schema form = infer_schema(lines, *options_);
    if (has_enough() && form.rows < wanted_rows_ && wanted_lines_ < max_sample_lines &&
        sample_.size() < max_sample_bytes) {
      wanted_lines_ *= 2;
      continue;
    }
    const bool is_final = has_enough() || source_ended_;
    if (!is_final && form.rows == 0 &&
        (form.columns.empty() || sample_lines_ < options_->skip_lines + max_lines_before_row)) {
      return std::nullopt;
    }
    if (!form.columns.empty() && !trimmed(lines).empty()) return form;
    if (!is_final) return std::nullopt;
    const std::string file = in_quotes(options_->file);
    throw run_error(failure_.empty() ? file + " " + why_no_columns(form, lines)
                                     : "cannot read " + file + ": " + failure_);
  }
}

void chunk_reader::start(const inferred_schema& form, std::uint64_t offset) {
  layout_ = one_text(encode_layout(form.layout));
  if (form.layout.format == text_format::csv) {
    splitter_.emplace(form.layout.dialect, options_->limits);
  }
  preamble_bytes_ = form.preamble_bytes;
  offset_ = to_skip_ = offset;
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

/// Ends the input at the start of a line that is too long.
void chunk_reader::refuse_long_line() {
  const std::size_t limit = line_limit(*options_);
  for (std::size_t start = 0; filled_ - start > limit;) {
    const std::size_t lines = whole_lines(text().substr(start, limit + 1)).size();
    start += lines;
    if (lines > 0) continue;
    filled_ = start + std::min(limit, shown_bytes_of_long_line);
    failure_ = long_line_message(*options_);
    source_ended_ = true;
    sample_.clear();
    sample_taken_ = 0;
  }
}

std::optional<batch> chunk_reader::next() {
  if (!skip_to_offset()) return std::nullopt;
  if (offset_ < preamble_bytes_) {
    fill(preamble_bytes_);
    return cut(preamble_bytes_, make_note(note_kind::skipped));
  }
  for (std::size_t target = chunk_bytes_;; target = 2 * filled_) {
    const bool is_full = fill(std::max(target, filled_));
    refuse_long_line();
    if (is_drained() && (source_ended_ || filled_ == 0)) return last_chunk();
    const std::string_view lines = whole_lines(text());
    const std::size_t size = splitter_ ? splitter_->whole_records(lines) : lines.size();
    if (size > 0) return cut(size);
    if (is_drained()) filled_ = 0;
    if (!is_full || filled_ == 0) return std::nullopt;
  }
}

std::optional<batch> chunk_reader::last_chunk() {
  if (filled_ == 0) return std::nullopt;
  if (failure_.empty()) return cut(filled_);
  if (const std::size_t size = whole_lines(text()).size(); size > 0) return cut(size);
  // What there is of the last line may well look like a row.
  filled_ = std::min(filled_, shown_bytes_of_long_line);
  return cut(filled_, make_note(note_kind::rejected, failure_));
}

batch chunk_reader::cut(std::size_t size, const std::string& note) {
  if (options_->limits.checkpointed) digest_ = extend_digest(digest_, text().substr(0, size));
  const std::string_view rest = text().substr(size);
  shared_span<char> piece;
  if (size < chunk_bytes_ / 4) {
    // A live feed's few lines are not worth a whole buffer.
    buffer<char> copy;
    copy.append(text().substr(0, size));
    piece = copy.share();
  } else {
    piece = {current_, {current_->data(), size}};
    current_ = free_buffer();
    current_->resize(std::max(chunk_bytes_, rest.size()));
  }
  std::memmove(current_->data(), rest.data(), rest.size());
  filled_ = rest.size();
  offset_ += size;
  return make_chunk(piece, note);
}

batch chunk_reader::make_chunk(const shared_span<char>& text, const std::string& note) const {
  buffer<std::uint32_t> offsets(2, 0);
  offsets[1] = static_cast<std::uint32_t>(text.size());
  return {{{data_type::varchar, text, offsets.share()}, one_text(note), layout_},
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

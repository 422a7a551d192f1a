#include "apps/tuning/throttle.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "apps/tuning/forwarding_stage.hpp"
#include "libcep/formats/source_framer.hpp"
#include "libcep/operators/source/source_stages.hpp"

namespace cep {
namespace {

/// A header, or anything else that is set aside whole.
bool is_set_aside(const batch& chunk) {
  return !chunk.column_at(chunk_control).text(chunk.rows().front()).empty();
}

batch part_of_chunk(const batch& chunk, std::size_t first, std::size_t size) {
  const row_index row = chunk.rows().front();
  const column& text = chunk.column_at(chunk_text);
  if (size == text.text(row).size()) return chunk;
  std::vector<column> columns = chunk.columns();
  buffer<std::uint32_t> offsets(chunk.stored_rows() + 1, 0);
  std::fill(offsets.begin() + row + 1, offsets.end(), static_cast<std::uint32_t>(size));
  columns[chunk_text] = {data_type::varchar, text.bytes().slice(text.offsets()[row] + first, size),
                         offsets.share()};
  return chunk.with_columns(std::move(columns));
}

class throttle_stage final : public forwarding_stage<stage>, private emitter {
 public:
  throttle_stage(std::unique_ptr<stage> reader, std::shared_ptr<throttle> control)
      : forwarding_stage(std::move(reader)), throttle_(std::move(control)) {}

  void on_batch(std::size_t /*input*/, const batch& /*rows*/, emitter& /*out*/) override {
    CEP_UNREACHABLE();
  }

  pending_work pending() const override {
    if (throttle_->is_shut()) return pending_work::none;
    if (held_.empty()) return inner().pending();
    return throttle_->is_open() || is_set_aside(held_.front()) ? pending_work::ready
                                                               : pending_work::blocked;
  }

  void resume(emitter& out) override {
    if (held_.empty()) return inner().resume(*this);
    const batch& chunk = held_.front();
    const std::string_view rest =
        chunk.column_at(chunk_text).text(chunk.rows().front()).substr(sent_);
    const std::size_t size = throttle_->pass(inner(), chunk, rest);
    if (size > 0 || rest.empty()) out.emit(0, part_of_chunk(chunk, sent_, size));
    sent_ = size == rest.size() ? 0 : sent_ + size;
    if (size == rest.size()) held_.pop_front();
  }

 private:
  void emit(std::size_t /*output*/, batch chunks) override {
    for (std::size_t i = 0; i < chunks.size(); ++i) held_.push_back(chunks.slice(i, 1));
  }

  std::size_t budget() const override { return 1; }

  std::shared_ptr<throttle> throttle_;
  std::deque<batch> held_;
  /// Of the first chunk that is held.
  std::size_t sent_ = 0;
};

}  // namespace

std::size_t throttle::pass(const stage& reader, const batch& chunk, std::string_view text) {
  std::size_t size = text.size();
  if (!is_set_aside(chunk)) {
    size = admit(reader, text.substr(0, end_ - passed_));
    has_passed_records_ = has_passed_records_ || size > 0;
  }
  passed_ += size;
  return size;
}

std::size_t stepped_throttle::admit(const stage& reader, std::string_view text) {
  std::size_t size = 0;
  for (auto left = std::max<std::size_t>(std::exchange(allowed_, 0), 1);
       left > 0 && size < text.size(); --left, ++records_) {
    size += dynamic_cast<const source_reader&>(reader).first_record(text.substr(size));
  }
  return size;
}

duration starting_gun::elapsed() {
  std::call_once(loaded_, [&] { start_ = std::chrono::steady_clock::now() + lead_; });
  return std::chrono::steady_clock::now() - start_;
}

std::size_t timed_throttle::admit(const stage& /*reader*/, std::string_view text) {
  const duration now = gun_.elapsed();
  while (next_ < releases_.size() && releases_[next_].due <= now) ++next_;
  if (next_ == releases_.size()) return text.size();
  const std::uint64_t due = next_ == 0 ? 0 : releases_[next_ - 1].bytes;
  const std::uint64_t allowed = due > passed() ? due - passed() : 0;
  if (allowed > text.size()) return text.size();
  waiter_.start(nullptr, releases_[next_].due - now);
  return allowed;
}

std::unique_ptr<stage> behind_throttle(std::unique_ptr<stage> reader,
                                       std::shared_ptr<throttle> control) {
  return std::make_unique<throttle_stage>(std::move(reader), std::move(control));
}

}  // namespace cep

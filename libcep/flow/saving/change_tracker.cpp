#include "libcep/flow/saving/change_tracker.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace cep {
namespace {

/// A block takes a millisecond or two to write, which is how long rows wait for one.
constexpr std::size_t full_block_bytes = std::size_t{1} << 20U;
/// A block counts as a page at least, which bounds how many a log has.
constexpr std::size_t least_block_bytes = 4096;
constexpr std::size_t records_at_once = 256;
constexpr std::size_t records_in_word = 64;

std::size_t words_for(std::size_t records) {
  return (records + records_in_word - 1) / records_in_word;
}

std::uint64_t bit_of(record_id id) { return std::uint64_t{1} << (id % records_in_word); }

}  // namespace

void change_tracker::note(std::span<const record_id> ids, bool existed) {
  if (ids.empty()) return;
  log_.recent.resize(words_for(record_limit()));
  for (const record_id id : ids) log_.recent[id / records_in_word] |= bit_of(id);
  if (!writing_) return;
  record_set& due = writing_->due;
  std::vector<record_id> first;
  for (const record_id id : ids) {
    const std::size_t word = id / records_in_word;
    if (word >= due.size() || (due[word] & bit_of(id)) == 0) continue;
    due[word] &= ~bit_of(id);
    first.push_back(id);
    if (first.size() == records_at_once) write(*writing_, first, existed);
  }
  write(*writing_, first, existed);
}

/// Leaves `ids` empty.
void change_tracker::write(write_progress& to, std::vector<record_id>& ids, bool may_exist) {
  std::erase_if(ids, [&](record_id id) {
    if (may_exist && has_record(id)) return false;
    if (!to.is_new_log) to.open.erase(id);
    return true;
  });
  if (!ids.empty()) write_records(ids, to.open);
  ids.clear();
  if (to.open.size() >= full_block_bytes) end_block(to);
}

void change_tracker::end_block(write_progress& to) {
  const std::size_t size = to.full.emplace_back(to.open.finish()).size();
  to.bytes += size;
  log_.bytes += std::max(size, least_block_bytes);
  if (to.is_new_log) log_.first_bytes = log_.bytes;
}

void change_tracker::take_over(change_tracker& previous) { log_ = std::move(previous.log_); }

state_log change_tracker::begin(log_id fresh) {
  writing_.reset();
  const record_set recent = std::exchange(log_.recent, {});
  log_.changed.resize(std::max(log_.changed.size(), recent.size()));
  for (std::size_t i = 0; i < recent.size(); ++i) log_.changed[i] |= recent[i];
  if (log_.is_committed && log_.changed.empty()) return {.id = log_.id.value()};

  for (const std::uint64_t word : log_.changed) {
    log_.records += static_cast<std::uint64_t>(std::popcount(word));
  }
  const bool is_new = !log_.is_committed || log_.records >= 2 * record_count() ||
                      log_.bytes >= 2 * log_.first_bytes;
  if (is_new) log_ = {.id = fresh, .records = record_count()};
  writing_ = write_progress{
      is_new ? record_set(words_for(record_limit()), ~std::uint64_t{0}) : log_.changed, is_new};
  return {.id = log_.id.value(), .is_new = is_new, .has_grown = true};
}

std::string change_tracker::next_block() {
  if (!writing_) return {};
  write_progress& to = *writing_;
  to.is_read = true;
  std::vector<record_id> ids;
  for (; to.full.empty() && to.next_word < to.due.size(); ++to.next_word) {
    for (std::uint64_t& word = to.due[to.next_word]; word != 0; word &= word - 1) {
      ids.push_back(static_cast<record_id>(to.next_word * records_in_word) +
                    static_cast<record_id>(std::countr_zero(word)));
    }
    if (ids.size() >= records_at_once || to.next_word + 1 == to.due.size()) write(to, ids, true);
  }
  if (to.full.empty() && to.open.size() > 0) end_block(to);
  if (to.full.empty()) {
    writing_.reset();
    return {};
  }
  std::string block = std::move(to.full.front());
  to.full.pop_front();
  to.bytes -= block.size();
  return block;
}

void change_tracker::note_commit() {
  CEP_ASSERT(is_tracking() && !is_writing());
  log_.is_committed = true;
  log_.changed.clear();
}

void change_tracker::reset() {
  log_ = {};
  writing_.reset();
}

}  // namespace cep

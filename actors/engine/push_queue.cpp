#include "actors/engine/push_queue.hpp"

#include <cmath>
#include <cstring>
#include <utility>

#include "libcep/arrow/arrow_import.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/flow/engine_options.hpp"

namespace cep {
namespace {

/// A slot keeps no more memory than this once its row has been taken.
constexpr std::size_t max_kept_bytes = 1024;

/// A row's bytes are, for each column, whether it has a value and then one word: the value, or the
/// length of the text that follows.
template <class Word>
void append_cell(buffer<char>& bytes, Word word) {
  static_assert(sizeof word == sizeof(std::int64_t));
  char* out = bytes.extend(1 + sizeof word);
  *out = 1;
  std::memcpy(out + 1, &word, sizeof word);
}

bool is_exact_double(std::int64_t number) {
  const auto real = static_cast<double>(number);
  return real < 0x1p63 && static_cast<std::int64_t>(real) == number;
}

}  // namespace

push_queue::push_queue(std::string name, schema columns, std::size_t capacity)
    : ring_(capacity),
      name_(std::move(name)),
      columns_(std::move(columns)),
      capacity_(capacity),
      taken_(columns_) {}

void push_queue::check_width(std::size_t width) const {
  if (width == columns_.size()) return;
  throw user_error("the stream " + in_quotes(name_) + " has " + std::to_string(columns_.size()) +
                   " columns, and was given " + std::to_string(width));
}

void push_queue::refuse(std::size_t column_index, const std::string& given) const {
  const field& wanted = columns_[column_index];
  throw user_error("the column " + in_quotes(wanted.name) + " of " + in_quotes(name_) + " is " +
                   std::string(to_string(wanted.type)) + ", and was given " + given);
}

void push_queue::encode(std::span<const value_view> row, buffer<char>& bytes) const {
  check_width(row.size());
  bytes.clear();
  for (std::size_t i = 0; i < row.size(); ++i) {
    const value_view& item = row[i];
    const auto* whole = std::get_if<std::int64_t>(&item);
    if (item.index() == 0) {
      bytes.push_back(0);
    } else if (whole != nullptr && columns_[i].type == data_type::real) {
      if (!is_exact_double(*whole)) refuse(i, std::to_string(*whole) + ", which it would round");
      append_cell(bytes, static_cast<double>(*whole));
    } else if (const auto type = static_cast<data_type>(item.index() - 1);
               type != columns_[i].type) {
      refuse(i, "a value of type " + std::string(to_string(type)));
    } else {
      std::visit(
          [&]<class T>(const T& held) {
            if constexpr (std::is_same_v<T, std::string_view>) {
              append_cell(bytes, held.size());
              bytes.append(held);
            } else if constexpr (std::is_same_v<T, bool>) {
              append_cell(bytes, std::int64_t{held});
            } else if constexpr (!std::is_same_v<T, std::monostate>) {
              append_cell(bytes, held);
            }
          },
          item);
    }
  }
}

void push_queue::decode(buffer<char>& bytes) {
  const char* next = bytes.data();
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    column_builder& values = taken_.column_at(i);
    if (*next++ == 0) {
      values.append_null();
      continue;
    }
    std::int64_t word = 0;
    std::memcpy(&word, next, sizeof word);
    next += sizeof word;
    if (values.type() == data_type::varchar) {
      values.append(std::string_view(next, static_cast<std::size_t>(word)));
      next += word;
    } else if (values.type() == data_type::real) {
      values.append(std::bit_cast<double>(word));
    } else if (values.type() == data_type::boolean) {
      values.append(word != 0);
    } else {
      values.append(word);
    }
  }
  taken_.end_row({});
  if (bytes.capacity() > max_kept_bytes) bytes = buffer<char>();
}

push_result push_queue::offer(std::span<const value_view> row, bool wait) {
  // A row is encoded before it has a slot, so that nothing can fail while it holds one.
  thread_local entry next;
  encode(row, next.row);
  return enqueue(next, wait);
}

push_result push_queue::offer(const batch& rows, bool wait) {
  if (rows.empty()) return ring_.closed() ? push_result::closed : push_result::accepted;
  check_width(rows.columns().size());
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const column& values = rows.column_at(i);
    if (!values.present()) refuse(i, "no values");
    if (values.type() != columns_[i].type) {
      refuse(i, "a column of type " + std::string(to_string(values.type())));
    }
  }
  entry next{.rows = std::make_unique<batch>(rows)};
  if (wait) emptied_.wait([this] { return has_room_for_batch(); });
  if (!wait && !has_room_for_batch()) return push_result::full;
  return enqueue(next, wait);
}

push_result push_queue::enqueue(entry& next, bool wait) {
  if (!opened_) {
    throw user_error("a row was pushed into " + in_quotes(name_) + " before it has started", {},
                     "call start() or reload() first");
  }
  const std::size_t batch_rows = next.rows ? next.rows->size() : 0;
  if (batch_rows > 0) batched_rows_ += batch_rows;
  push_result result = ring_.try_push(next);
  for (; wait && result == push_result::full; result = ring_.try_push(next)) {
    emptied_.wait([this] { return !ring_.full(); });
  }
  if (result == push_result::accepted) {
    filled_.ring();
  } else if (batch_rows > 0) {
    batched_rows_ -= batch_rows;
    emptied_.ring();
  }
  return result;
}

void push_queue::close() {
  ring_.close();
  filled_.ring();
  emptied_.ring();
}

void push_queue::note_checkpoint(std::uint64_t rows) {
  std::uint64_t known = checkpointed_rows_;
  while (known < rows && !checkpointed_rows_.compare_exchange_weak(known, rows)) continue;
}

bool push_queue::has_news() {
  return filled_.holds_or_arm([this] { return ring_.has_item() || ring_.drained(); });
}

batch push_queue::take(std::size_t most) {
  for (; taken_.size() < most && ring_.has_item() && !ring_.front().rows; ring_.pop()) {
    decode(ring_.front().row);
  }
  batch rows;
  if (!taken_.empty()) {
    rows = taken_.finish();
  } else if (ring_.has_item() && ring_.front().rows) {
    rows = *std::exchange(ring_.front().rows, nullptr);
    batched_rows_ -= rows.size();
    ring_.pop();
  }
  emptied_.ring();
  return rows;
}

const schema& input_stream::columns() const { return queue_->columns(); }

bool input_stream::push_arrow(ArrowArrayStream* stream) const {
  arrow_stream_reader reader(stream);
  for (arrow_rows rows; (rows = reader.next(engine_options().batch_rows)).count > 0;) {
    if (!push_batch(reader.importer().read_as(rows, columns()))) return false;
  }
  return true;
}

void input_stream::close() const { queue_->close(); }

push_result input_stream::offer(std::span<const value_view> row, bool wait) const {
  return queue_->offer(row, wait);
}

push_result input_stream::offer(const batch& rows, bool wait) const {
  return queue_->offer(rows, wait);
}

}  // namespace cep

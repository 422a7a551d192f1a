// Carries rows from a program's threads to the actor of a source.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "actors/engine/bounded_ring.hpp"
#include "actors/engine/doorbell.hpp"
#include "cep/input_stream.hpp"
#include "libcep/data/batch_builder.hpp"

namespace cep {

class push_queue {
 public:
  push_queue(std::string name, schema columns, std::size_t capacity);

  const std::string& name() const { return name_; }
  const schema& columns() const { return columns_; }

  /// For producers, on any thread. See input_stream.
  push_result offer(std::span<const value_view> row, bool wait);
  push_result offer(const batch& rows, bool wait);
  /// Lets rows in.
  void open() { opened_ = true; }
  void close();

  /// See engine::checkpointed_rows. The count never falls. Any thread may call these.
  std::uint64_t checkpointed_rows() const { return checkpointed_rows_; }
  void note_checkpoint(std::uint64_t rows);
  /// Whether a stage has ever been made to read it.
  bool has_had_consumer() const { return has_had_consumer_; }

  /// The rest is for the one consumer. `wake` is called when there is news, until it is replaced.
  void connect(std::function<void()> wake) {
    has_had_consumer_ = true;
    filled_.connect(std::move(wake));
  }
  /// Whether there are rows, or the stream has ended. If not, `wake` will be called.
  bool has_news();
  bool drained() const { return ring_.drained(); }
  /// One pushed batch, or up to `most` single rows as a batch. Its order means nothing.
  batch take(std::size_t most);

 private:
  /// A batch, or else one row's bytes. The bytes' memory goes round the ring and is used again.
  struct entry {
    buffer<char> row;
    std::unique_ptr<batch> rows;
  };

  void encode(std::span<const value_view> row, buffer<char>& bytes) const;
  void check_width(std::size_t width) const;
  [[noreturn]] void refuse(std::size_t column_index, const std::string& given) const;
  push_result enqueue(entry& next, bool wait);
  bool has_room_for_batch() const { return batched_rows_ < capacity_ || ring_.closed(); }
  void decode(buffer<char>& bytes);

  bounded_ring<entry> ring_;
  std::string name_;
  schema columns_;
  std::size_t capacity_;
  std::atomic<bool> opened_ = false;
  std::atomic<bool> has_had_consumer_ = false;
  std::atomic<std::uint64_t> checkpointed_rows_ = 0;
  /// The rows of the batches in the ring, each of which takes only one slot.
  std::atomic<std::size_t> batched_rows_ = 0;
  doorbell filled_;
  doorbell emptied_;
  batch_builder taken_;
};

}  // namespace cep

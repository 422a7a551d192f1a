// The structures of Arrow's C data and stream interfaces, and a holder that releases one. Their
// names, members and guards are fixed by Arrow, so that any other definition of them can stand in.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

#endif
}
// NOLINTEND(readability-identifier-naming)

namespace cep {

/// Holds one of the three, and releases it unless it has been given away.
template <class Struct>
class arrow_owned {
 public:
  arrow_owned() = default;
  /// Takes it, and marks the original as released.
  explicit arrow_owned(Struct* given) : held_(std::exchange(*given, {})) {}
  arrow_owned(arrow_owned&& other) noexcept : arrow_owned(other.get()) {}
  arrow_owned& operator=(arrow_owned&& other) noexcept {
    std::swap(held_, other.held_);
    return *this;
  }
  ~arrow_owned() {
    if (!empty()) held_.release(&held_);
  }

  bool empty() const { return held_.release == nullptr; }
  Struct* get() { return &held_; }
  const Struct& operator*() const { return held_; }
  void move_to(Struct* out) { *out = std::exchange(held_, {}); }

 private:
  Struct held_{};
};

/// It is released when the last column that shares its memory goes, on whichever thread that is.
using shared_arrow_array = std::shared_ptr<const ArrowArray>;

inline shared_arrow_array share(arrow_owned<ArrowArray> array) {
  const auto owner = std::make_shared<arrow_owned<ArrowArray>>(std::move(array));
  return {owner, owner->get()};
}

}  // namespace cep

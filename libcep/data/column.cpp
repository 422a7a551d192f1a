#include "libcep/data/column.hpp"

#include <cstdlib>
#include <new>

#include "libcep/data/buffer.hpp"
#include "libcep/data/column_builder.hpp"
#include "libcep/data/column_parts.hpp"

namespace cep {
namespace detail {

void* reallocate_padded(void* memory, std::size_t bytes) {
  for (;;) {
    // g++ 12 takes a second try after a failed realloc for a use after free.
    void* volatile const old = memory;
    if (void* grown = std::realloc(old, bytes + buffer_padding)) return grown;
    // As operator new does, so that a program hears of every failure in one place.
    const std::new_handler handler = std::get_new_handler();
    if (handler == nullptr) throw std::bad_alloc();
    handler();
  }
}

std::shared_ptr<const void> share_memory(void* memory) {
  return {memory, [](void* owned) { std::free(owned); }};
}

}  // namespace detail

column::column(data_type type, std::size_t size, shared_span<char> values,
               shared_span<std::uint32_t> offsets, validity_bitmap validity)
    : present_(true),
      type_(type),
      size_(size),
      values_(std::move(values)),
      offsets_(std::move(offsets)),
      validity_(std::move(validity)) {
  CEP_ASSERT(has_offsets(type) != offsets_.empty());
  const std::size_t elements = has_offsets(type) ? offsets_.back() : size;
  CEP_ASSERT(elements * element_bytes(type) <= values_.size());
  CEP_ASSERT(validity_.empty() || validity_.size() * 64 >= size);
}

column::column(data_type type, std::size_t size, std::shared_ptr<const deferred_values> deferred,
               validity_bitmap validity)
    : present_(true),
      type_(type),
      size_(size),
      validity_(std::move(validity)),
      deferred_(std::move(deferred)) {}

std::string_view column::raw(std::size_t row) const {
  const std::size_t width = element_bytes(type_);
  if (offsets_.empty()) return {values_.data() + row * width, width};
  return {values_.data() + offsets_[row] * width, (offsets_[row + 1] - offsets_[row]) * width};
}

column null_column(data_type type, std::size_t rows) {
  column_builder nulls(type);
  while (nulls.size() < rows) nulls.append_null();
  return nulls.finish();
}

column take(const column& source, std::span<const row_index> rows) {
  if (!source.present()) return {};
  CEP_ASSERT(source.deferred() == nullptr || rows.empty());
  column_builder builder(source.type());
  if (source.deferred() == nullptr) builder.append_rows(source, rows);
  return builder.finish();
}

}  // namespace cep

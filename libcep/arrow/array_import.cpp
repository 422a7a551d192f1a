// Each layout can be read a value at a time. The usual ones also have a loop of their own, which
// gives up if it meets a value that may not fit.

#include "libcep/arrow/array_import.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
#include <utility>

#include "libcep/data/column_builder.hpp"
#include "libcep/data/decimal.hpp"
#include "libcep/data/nested.hpp"
#include "libcep/diagnostics/error.hpp"

namespace cep {
namespace {

struct unfit_value : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct text_view {
  static constexpr std::int32_t longest_inline = 12;

  std::int32_t size;
  /// The text, or else its first four bytes, the number of its buffer and its offset there.
  std::array<std::int32_t, 3> rest;
};

struct month_day_nano {
  std::int32_t months;
  std::int32_t days;
  std::int64_t nanos;
};

const char* bytes_of(const ArrowArray& array, std::int64_t buffer_index) {
  return static_cast<const char*>(array.buffers[buffer_index]);
}

/// Arrow only recommends that buffers be aligned.
template <class T>
T element_at(const char* elements, std::int64_t index) {
  T item;
  std::memcpy(&item, elements + index * std::int64_t{sizeof item}, sizeof item);
  return item;
}

bool bit_at(const char* bits, std::int64_t index) {
  return (bits[index / 8] >> index % 8 & 1) != 0;
}

bool has_null_bits(const ArrowArray& array) {
  return array.null_count != 0 && array.buffers[0] != nullptr;
}

/// Gives `use` a value of the type of the array's integers.
template <class Use>
auto with_integer_type(const arrow_type& type, const Use& use) {
  switch (type.width) {
    case 1: return type.is_signed ? use(std::int8_t{}) : use(std::uint8_t{});
    case 2: return type.is_signed ? use(std::int16_t{}) : use(std::uint16_t{});
    case 4: return type.is_signed ? use(std::int32_t{}) : use(std::uint32_t{});
    default: return use(std::int64_t{});
  }
}

/// A uint64 comes as the int64 of the same bits.
std::int64_t integer_at(const arrow_type& type, const char* elements, std::int64_t index) {
  return with_integer_type(
      type, [&]<class T>(T) { return std::int64_t{element_at<T>(elements, index)}; });
}

/// The least and the most that an integer may be, before it is multiplied by its step.
std::pair<std::int64_t, std::int64_t> range_of(const arrow_type& type) {
  using limits = std::numeric_limits<std::int64_t>;
  const std::int64_t margin = type.type == data_type::timestamp ? 1 : 0;
  return {type.is_signed ? (limits::min() + margin) / type.step : 0,
          (limits::max() - margin) / type.step};
}

const char* beyond_range(data_type type) {
  if (type == data_type::timestamp) return "a time outside the years 1678 to 2261";
  return type == data_type::interval ? "an interval of over 292 years"
                                     : "a number that is too large for a BIGINT";
}

double half_to_double(std::uint16_t bits) {
  const int exponent = bits >> 10U & 0x1F;
  const int fraction = bits & 0x3FF;
  double size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 0x400, exponent - 25);
  if (exponent == 0x1F) size = fraction == 0 ? INFINITY : NAN;
  return bits >= 0x8000 ? -size : size;
}

double real_at(const arrow_type& type, const char* elements, std::int64_t index) {
  if (type.width == 2) return half_to_double(element_at<std::uint16_t>(elements, index));
  return type.width == 4 ? element_at<float>(elements, index) : element_at<double>(elements, index);
}

unscaled digits_at(const arrow_type& type, const char* elements, std::int64_t index) {
  const unscaled digits = type.width <= 8
                              ? integer_at(type, elements, index)
                              : element_at<unscaled>(elements, index * (type.width / 16));
  const bool is_wider =
      type.width == 32 && element_at<unscaled>(elements, 2 * index + 1) != (digits < 0 ? -1 : 0);
  if (is_wider || !fits_decimal(digits, type.type))
    throw unfit_value("a number with more digits than its type has");
  return digits;
}

std::int64_t interval_of(std::int64_t days, std::int64_t nanos) {
  const unscaled total = unscaled{days} * 86'400'000'000'000 + nanos;
  if (total != static_cast<std::int64_t>(total))
    throw unfit_value(beyond_range(data_type::interval));
  return static_cast<std::int64_t>(total);
}

std::string_view viewed_text(const ArrowArray& array, std::int64_t index) {
  const auto view = element_at<text_view>(bytes_of(array, 1), index);
  const char* start =
      view.size <= text_view::longest_inline
          ? bytes_of(array, 1) + index * std::int64_t{sizeof view} + sizeof view.size
          : bytes_of(array, 2 + view.rest[1]) + view.rest[2];
  return {start, static_cast<std::size_t>(view.size)};
}

/// The run that holds a row.
std::int64_t run_at(const arrow_type& type, const ArrowArray& ends, std::int64_t index) {
  std::int64_t low = 0;
  for (std::int64_t high = ends.length; low < high;) {
    const std::int64_t middle = (low + high) / 2;
    if (integer_at(type, bytes_of(ends, 1), ends.offset + middle) <= index) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

bool append_arrow_value(const arrow_type& type, const ArrowArray& array, std::int64_t row,
                        std::string& out);

void append_arrow_item(const arrow_type& type, const ArrowArray& array, std::int64_t row,
                       std::string& out) {
  std::string item;
  const bool has_value = append_arrow_value(type, array, row, item);
  append_item(out, type.type, has_value ? raw_value(item) : std::nullopt);
}

void append_arrow_fields(const arrow_type& type, const ArrowArray& array, std::int64_t index,
                         std::string& out) {
  for (std::size_t i = 0; i < type.children.size(); ++i)
    append_arrow_item(type.children[i], *array.children[i], index, out);
}

void append_arrow_list(const arrow_type& type, const ArrowArray& array, std::int64_t index,
                       std::string& out) {
  std::int64_t first = index * type.width;
  std::int64_t count = type.width;
  if (type.layout != arrow_layout::fixed_list) {
    first = integer_at(type, bytes_of(array, 1), index);
    count = type.layout == arrow_layout::list
                ? integer_at(type, bytes_of(array, 1), index + 1) - first
                : integer_at(type, bytes_of(array, 2), index);
  }
  if (count > std::int64_t{max_nested_items}) throw unfit_value(too_many_items);
  const ArrowArray& items = *array.children[0];
  for (std::int64_t i = first; i < first + count; ++i) {
    if (family_of(type.type) == type_family::map) {
      append_arrow_fields(type.children[0], items, items.offset + i, out);
    } else {
      append_arrow_item(type.children[0], items, i, out);
    }
  }
}

/// Appends it as column::raw gives it, unless it is NULL.
bool append_arrow_value(const arrow_type& type, const ArrowArray& array, std::int64_t row,
                        std::string& out) {
  const std::int64_t index = array.offset + row;
  if (type.layout == arrow_layout::null) return false;
  if (type.layout == arrow_layout::runs) {
    return append_arrow_value(type.children[1], *array.children[1],
                              run_at(type.children[0], *array.children[0], index), out);
  }
  if (has_null_bits(array) && !bit_at(bytes_of(array, 0), index)) return false;
  const char* const elements = array.n_buffers > 1 ? bytes_of(array, 1) : nullptr;
  switch (type.layout) {
    case arrow_layout::boolean: append_raw(out, bit_at(elements, index)); break;
    case arrow_layout::integer: {
      const std::int64_t number = integer_at(type, elements, index);
      const auto [least, most] = range_of(type);
      if (number < least || number > most) throw unfit_value(beyond_range(type.type));
      append_raw(out, number * type.step);
      break;
    }
    case arrow_layout::floating: append_raw(out, real_at(type, elements, index)); break;
    case arrow_layout::decimal:
      append_unscaled(out, digits_at(type, elements, index), type.type);
      break;
    case arrow_layout::day_time: {
      const auto [days, millis] = element_at<std::array<std::int32_t, 2>>(elements, index);
      append_raw(out, interval_of(days, std::int64_t{millis} * 1'000'000));
      break;
    }
    case arrow_layout::month_day_nano: {
      const auto length = element_at<month_day_nano>(elements, index);
      if (length.months != 0) throw unfit_value("an interval of months, which has no fixed length");
      append_raw(out, interval_of(length.days, length.nanos));
      break;
    }
    case arrow_layout::text:
      out.append(bytes_of(array, 2) + integer_at(type, elements, index),
                 bytes_of(array, 2) + integer_at(type, elements, index + 1));
      break;
    case arrow_layout::text_view: out += viewed_text(array, index); break;
    case arrow_layout::record: append_arrow_fields(type, array, index, out); break;
    case arrow_layout::dictionary:
      return append_arrow_value(type.children[0], *array.dictionary,
                                integer_at(type, elements, index), out);
    default: append_arrow_list(type, array, index, out);
  }
  return true;
}

/// Reads rows of an array whose values need no second look.
class whole_import {
 public:
  whole_import(const arrow_type& type, const shared_arrow_array& array, std::int64_t first,
               std::size_t count)
      : type_(type),
        array_(array),
        first_(array->offset + first),
        end_(first_ + static_cast<std::int64_t>(count)),
        count_(count) {}

  /// Absent if they have to be read one by one.
  column read() const {
    switch (type_.layout) {
      case arrow_layout::boolean: return booleans();
      case arrow_layout::integer:
        return with_integer_type(type_, [this]<class T>(T) { return integers<T>(); });
      case arrow_layout::floating: return reals();
      case arrow_layout::text:
        return type_.width == 4 ? texts<std::int32_t>() : texts<std::int64_t>();
      case arrow_layout::text_view: return viewed_texts();
      case arrow_layout::dictionary: return looked_up();
      default: return {};
    }
  }

 private:
  const char* elements() const { return bytes_of(*array_, 1); }
  bool is_null(std::int64_t index) const {
    return has_null_bits(*array_) && !bit_at(bytes_of(*array_, 0), index);
  }

  template <class T>
  bool is_aligned() const {
    return reinterpret_cast<std::uintptr_t>(elements()) % alignof(T) == 0;
  }
  template <class T>
  shared_span<T> shared(std::size_t count) const {
    return {array_, {reinterpret_cast<const T*>(elements()) + first_, count}};
  }

  /// The value of each row, by its index in the buffers.
  template <class T, class Read>
  shared_span<T> converted(std::size_t count, const Read& value_at) const {
    buffer<T> values(count);
    T* out = values.data();
    for (std::int64_t i = first_, end = i + static_cast<std::int64_t>(count); i < end; ++i)
      *out++ = value_at(i);
    return values.share();
  }

  validity_bitmap validity() const {
    if (!has_null_bits(*array_)) return {};
    buffer<std::uint64_t> words((count_ + 63) / 64, ~std::uint64_t{0});
    if (first_ % 8 == 0) std::memcpy(words.data(), bytes_of(*array_, 0) + first_ / 8, count_ / 8);
    for (std::size_t row = first_ % 8 == 0 ? count_ / 8 * 8 : 0; row < count_; ++row) {
      if (is_null(first_ + static_cast<std::int64_t>(row)))
        words[row / 64] &= ~(std::uint64_t{1} << row % 64);
    }
    const bool has_null = std::ranges::any_of(words, [](std::uint64_t word) { return ~word != 0; });
    return has_null ? words.share() : validity_bitmap();
  }

  column booleans() const {
    const auto bit = [bits = elements()](std::int64_t i) { return bit_at(bits, i); };
    return {type_.type, converted<std::uint8_t>(count_, bit), validity()};
  }

  template <class T>
  column integers() const {
    const auto [least, most] = range_of(type_);
    const char* const from = elements();
    const bool all_fit = type_.type == data_type::bigint && (type_.is_signed || sizeof(T) < 8);
    for (std::int64_t i = all_fit ? end_ : first_; i < end_; ++i) {
      const std::int64_t number{element_at<T>(from, i)};
      if ((number < least || number > most) && !is_null(i)) return {};
    }
    if (sizeof(T) == 8 && type_.step == 1 && is_aligned<T>())
      return {type_.type, shared<std::int64_t>(count_), validity()};
    // A NULL may hold any number, so the product has to be free to wrap.
    const auto scaled = [from, step = static_cast<std::uint64_t>(type_.step)](std::int64_t i) {
      return static_cast<std::uint64_t>(std::int64_t{element_at<T>(from, i)}) * step;
    };
    return {type_.type, converted<std::uint64_t>(count_, scaled), validity()};
  }

  column reals() const {
    if (type_.width == 8 && is_aligned<double>())
      return {type_.type, shared<double>(count_), validity()};
    const auto real = [this](std::int64_t i) { return real_at(type_, elements(), i); };
    return {type_.type, converted<double>(count_, real), validity()};
  }

  template <class Offset>
  column texts() const {
    const char* const from = elements();
    const Offset start = element_at<Offset>(from, first_);
    const auto size = static_cast<std::size_t>(element_at<Offset>(from, end_) - start);
    if (size > UINT32_MAX) return {};
    const auto rebased = [&](std::int64_t i) {
      return static_cast<std::uint32_t>(element_at<Offset>(from, i) - start);
    };
    return {type_.type, shared_span<char>(array_, {bytes_of(*array_, 2) + start, size}),
            sizeof(Offset) == 4 && start == 0 && is_aligned<Offset>()
                ? shared<std::uint32_t>(count_ + 1)
                : converted<std::uint32_t>(count_ + 1, rebased),
            validity()};
  }

  column viewed_texts() const {
    buffer<char> bytes;
    bytes.reserve(count_ * text_view::longest_inline);
    buffer<std::uint32_t> offsets(count_ + 1);
    std::uint32_t* end = offsets.data();
    *end++ = 0;
    for (std::int64_t i = first_; i < end_; ++i) {
      if (!is_null(i)) {
        const std::string_view text = viewed_text(*array_, i);
        char* const to = bytes.extend(text.size());
        // A copy of a fixed size is much faster, and the buffer's padding has room for it.
        if (text.size() <= text_view::longest_inline) {
          std::memcpy(to, text.data(), text_view::longest_inline);
        } else {
          std::memcpy(to, text.data(), text.size());
        }
      }
      *end++ = static_cast<std::uint32_t>(bytes.size());
    }
    if (bytes.size() > UINT32_MAX) return {};
    return {type_.type, bytes.share(), offsets.share(), validity()};
  }

  column looked_up() const {
    const auto entries = static_cast<std::size_t>(array_->dictionary->length);
    if (entries > count_ || has_null_bits(*array_)) return {};
    std::vector<arrow_misfit> misfits;
    const column values =
        import_array(type_.children[0], {array_, array_->dictionary}, 0, entries, misfits);
    if (!misfits.empty()) return {};
    const auto entry = [this](std::int64_t i) {
      return static_cast<row_index>(integer_at(type_, elements(), i));
    };
    return take(values, converted<row_index>(count_, entry));
  }

  const arrow_type& type_;
  const shared_arrow_array& array_;
  std::int64_t first_;
  std::int64_t end_;
  std::size_t count_;
};

}  // namespace

column import_array(const arrow_type& type, const shared_arrow_array& array, std::int64_t first,
                    std::size_t count, std::vector<arrow_misfit>& misfits) {
  // An empty array need have no buffers.
  if (count > 0) {
    if (column whole = whole_import(type, array, first, count).read(); whole.present())
      return whole;
  }
  column_builder values(type.type);
  values.reserve(count);
  std::string raw;
  for (row_index row = 0; row < count; ++row) {
    raw.clear();
    bool has_value = false;
    try {
      has_value = append_arrow_value(type, *array, first + row, raw);
    } catch (const unfit_value& unfit) {
      misfits.push_back({row, unfit.what()});
    }
    has_value ? values.append_raw(raw) : values.append_null();
  }
  return values.finish();
}

}  // namespace cep

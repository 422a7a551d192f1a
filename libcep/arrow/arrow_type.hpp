// What an ArrowSchema says of one array: how its buffers are laid out, and which type of ours holds
// its values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "libcep/arrow/c_interface.hpp"
#include "libcep/data/data_type.hpp"

namespace cep {

enum class arrow_layout : std::uint8_t {
  null,
  boolean,
  /// Timestamps, dates and durations too.
  integer,
  floating,
  decimal,
  day_time,
  month_day_nano,
  text,
  text_view,
  /// A map too, whose child holds its entries.
  list,
  list_view,
  fixed_list,
  record,
  /// Its one child stands for the values, and it is itself laid out as their indexes.
  dictionary,
  runs,
};

struct arrow_type {
  arrow_layout layout = arrow_layout::null;
  data_type type = data_type::varchar;
  /// The bytes of a value, an index or an offset; or the items of a fixed_list.
  std::int64_t width = 0;
  bool is_signed = true;
  /// The nanoseconds in a step of a time.
  std::int64_t step = 1;
  /// A timestamp or a date with no zone.
  bool is_local = false;
  std::vector<arrow_type> children;
};

/// Throws user_error, with Arrow's name for the type, if none of ours can hold it.
arrow_type read_arrow_type(const ArrowSchema& described, std::size_t depth = 0);

}  // namespace cep

#include "libcep/operators/source/event_times.hpp"

namespace cep {
namespace {

void convert(std::span<const double> counts, time_unit unit, timestamp* times) {
  for (const double count : counts) *times++ = to_timestamp(count, unit).value_or(start_of_time);
}

/// The same as to_timestamp, with the unit looked at once and not for each row.
void convert(std::span<const std::int64_t> counts, time_unit unit, timestamp* times) {
  const std::int64_t step = nanos_per(unit);
  if (step == 0) {
    for (const std::int64_t count : counts) {
      // Without a sign, the division takes half the instructions.
      *times++ = from_nanos(
          count < 0 ? floor_divide(count, 1'000)
                    : static_cast<std::int64_t>(static_cast<std::uint64_t>(count) / 1'000));
    }
    return;
  }
  const std::int64_t lowest = (to_nanos(start_of_time) + 1) / step;
  const std::int64_t highest = (to_nanos(end_of_time) - 1) / step;
  for (const std::int64_t count : counts) {
    *times++ = count < lowest || count > highest ? start_of_time : from_nanos(count * step);
  }
}

}  // namespace

shared_span<timestamp> event_times(const column& values, time_unit unit) {
  if (values.type() == data_type::timestamp && !values.may_have_nulls()) {
    return values.bytes().as<timestamp>().slice(0, values.size());
  }
  buffer<timestamp> times(values.size());
  if (values.type() == data_type::real) {
    convert(values.reals(), unit, times.data());
  } else {
    convert(values.integers(), unit, times.data());
  }
  for (std::size_t i = 0; values.may_have_nulls() && i < values.size(); ++i) {
    if (values.is_null(i)) times[i] = start_of_time;
  }
  return times.share();
}

}  // namespace cep

// Reads a column of timestamps. Those of a stream mostly differ from the one before only in their
// seconds, so it remembers the minute and reads no more than that.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "libcep/formats/text_layout.hpp"

namespace cep {

class timestamp_reader {
 public:
  /// The options outlive it.
  timestamp_reader(date_order dates, const read_options& options)
      : dates_(dates), options_(&options) {}

  /// The same as read_timestamp, but start_of_time if the text does not fit.
  timestamp read(std::string_view text);
  /// Whether the last was a local time that the clocks showed twice.
  bool was_repeated() const { return was_repeated_; }

 private:
  bool is_repeated(std::string_view text, timestamp time) const;

  date_order dates_;
  const read_options* options_;
  /// What stood before the seconds and after their fraction, and the time that they make.
  std::string prefix_;
  std::string suffix_;
  timestamp minute_;
  /// The last of any other form, which the next rows of a log often share.
  std::string latest_;
  timestamp latest_time_ = start_of_time;
  bool was_repeated_ = false;
};

}  // namespace cep

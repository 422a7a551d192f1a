// What the formats of logs share. Each only cuts a record into named fields; a record is a line, or
// with `record_start` all the lines up to the next that begins one.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/formats/format.hpp"

namespace cep {

struct log_field {
  /// Its place in log_splitter::names.
  std::size_t index = 0;
  std::string_view text;
};

/// One thread uses it at a time.
class log_splitter {
 public:
  virtual ~log_splitter() = default;

  /// Adds the fields that have a value, which last until the next call. Gives why the record is
  /// rejected, or null. It is UTF-8, without its last line end.
  virtual const char* split(std::string_view record, std::vector<log_field>& fields) = 0;

  /// Filled in from the format's fixed columns. A splitter may add to them at any time.
  std::vector<std::string> names;
};

struct log_format {
  std::string name;
  std::string title;
  /// Empty if they are inferred.
  schema fixed_columns;
  std::vector<setting_spec> accepts;
  std::vector<std::string> aliases;
  /// Throws user_error if the settings do not suit.
  std::function<std::unique_ptr<log_splitter>(const settings&)> make;
  /// Whether a record is all one field, so that a blank one is a row too.
  bool is_whole = false;
  /// See format_reader::likeness.
  int (*likeness)(std::string_view text, const read_options& options) = nullptr;
};

format_type make_log_format(log_format described);

/// Takes a word, and the spaces after it, off the front.
inline std::string_view take_log_word(std::string_view& text) {
  // The words are too short for memchr to pay.
  const char* const end = std::find(text.begin(), text.end(), ' ');
  const std::string_view word(text.begin(), end);
  text = {std::find_if(end, text.end(), [](char each) { return each != ' '; }), text.end()};
  return word;
}

/// Takes a text in double quotes off the front, in which a backslash escapes a quote or itself. The
/// result may lie in `scratch`. Nothing if the quotes are not there.
std::optional<std::string_view> take_log_string(std::string_view& text, std::string& scratch);

}  // namespace cep

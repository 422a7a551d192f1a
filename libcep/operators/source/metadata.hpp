// Columns that hold what the transport knows of a message, such as its topic.
#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/data/column.hpp"
#include "libcep/data/schema.hpp"
#include "libcep/flow/settings.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

setting_spec metadata_setting();
data_type metadata_type(std::string_view key);

/// An item of the setting: `topic`, or `topic AS name`.
struct metadata_request {
  std::string key;
  /// Empty if it has none of its own.
  std::string name;

  const std::string& shown() const { return name.empty() ? key : name; }
  /// Whether the source itself keeps track of it, and no message carries it.
  bool is_place() const { return key == "file" || key == "line"; }
};

metadata_request parse_metadata_request(std::string_view text);
std::vector<metadata_request> metadata_requests(const settings& values);

/// What the setting asks of the messages, by key. Throws user_error for a key that is not offered.
schema metadata_columns(const settings& values, std::initializer_list<std::string_view> offered);

/// Encodes the values of one message after another. They go by name, so that a feed log can be read
/// with other columns than it was written with. One that is not set is NULL.
class metadata_writer {
 public:
  explicit metadata_writer(schema columns) : columns_(std::move(columns)) {}

  bool wants(std::string_view name) const {
    return std::ranges::count(columns_, name, &field::name) > 0;
  }
  /// Each does nothing for a column that is not wanted.
  void set_text(std::string_view name, std::string_view text);
  template <class T>
  void set(std::string_view name, const T& item) {
    if (wants(name)) add(name, {reinterpret_cast<const char*>(&item), sizeof item});
  }
  /// Empty if nothing was set.
  std::string take();

 private:
  void add(std::string_view name, std::string_view bytes);

  schema columns_;
  encoder out_;
};

/// One of a message's values, for each of its rows.
column metadata_column(std::string_view encoded, const field& named, std::size_t rows);

}  // namespace cep

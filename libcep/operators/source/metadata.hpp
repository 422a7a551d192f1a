// Columns that hold what the transport knows of a message, such as its topic.
#pragma once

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
data_type metadata_type(std::string_view name);

/// Those that the setting asks for. Throws user_error for one that is not offered, or comes twice.
schema metadata_columns(const settings& values, std::initializer_list<std::string_view> offered);

/// Encodes the values of one message after another. They go by name, so that a feed log can be read
/// with other columns than it was written with. One that is not set is NULL.
class metadata_writer {
 public:
  explicit metadata_writer(schema columns) : columns_(std::move(columns)) {}

  bool wants(std::string_view name) const { return find_column(columns_, name).has_value(); }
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

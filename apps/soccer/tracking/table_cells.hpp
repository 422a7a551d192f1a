// Reads a column of a tracking table, whatever type the source has given it.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include <cep/stage.hpp>

namespace cep::soccer {

/// A column that the table may lack. That of a substitute is text, if the source's sample ended
/// before he came on.
class cells {
 public:
  cells() = default;
  /// The first of these names that the table has.
  cells(const schema& columns, std::initializer_list<std::string_view> names);

  explicit operator bool() const { return index_.has_value(); }
  void add_to(column_mask& mask) const {
    if (index_) mask[*index_] = true;
  }

  /// A time is in seconds, and an empty cell is `unmeasured`. Throws bad_row for any other text.
  double number(const batch& rows, row_index row) const;
  /// Empty for an empty cell. It lasts until the next call.
  std::string_view text(const batch& rows, row_index row);

 private:
  double number_in(std::string_view text) const;

  std::optional<std::size_t> index_;
  std::string name_;
  std::string spelled_;
};

}  // namespace cep::soccer

// Rows that are held one by one, each as a string of its values.
#pragma once

#include <functional>
#include <string>

#include "libcep/data/batch.hpp"
#include "libcep/operators/column_ids.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

class row_packer {
 public:
  /// Only the `held` columns are packed.
  row_packer(schema columns, const column_ids& ids, const column_mask& held);

  /// Appends the row.
  void pack(const batch& rows, row_index row, std::string& out) const;
  /// A row of NULLs.
  std::string_view nulls() const { return nulls_; }
  /// All the columns, of which those are present that are both held and wanted. It uses the views
  /// up.
  std::vector<column> unpack(std::span<std::string_view> rows, const column_mask& wanted) const;

  /// Rows that were saved after a layout are loaded after it. A column that was not held then is
  /// NULL in them, with a warning.
  void save_layout(encoder& out) const { write_ids(out, held_ids_); }
  void load_layout(decoder& in, const std::function<void(const std::string&)>& warn);
  /// Appends a row that was saved as a text.
  void load(decoder& in, std::string& out) const;

 private:
  schema columns_;
  std::vector<std::size_t> held_;
  column_ids held_ids_;
  std::string nulls_;
  /// For each held column, its place among so many that were saved.
  std::vector<std::optional<std::size_t>> saved_places_;
  std::size_t saved_count_ = 0;
};

}  // namespace cep

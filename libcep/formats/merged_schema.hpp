// One schema for several files, whose columns are matched by name.
#pragma once

#include <cstddef>
#include <vector>

#include "libcep/formats/type_evidence.hpp"

namespace cep {

class merged_schema {
 public:
  /// Gains the file's new columns, and widens the types of those that it has.
  void add(const inferred_schema& file);

  /// Its layout is the first file's, and serves only to name the format.
  const inferred_schema& all() const { return all_; }

  /// Where a file that has been added has each of all the columns.
  text_layout layout_of(const inferred_schema& file, bool finds_columns_by_name) const;

 private:
  void widen(std::size_t index, const inferred_schema& file, std::size_t own);

  inferred_schema all_;
};

}  // namespace cep

// Decides, chunk by chunk, whether a parser leaves the columns that only filtered rows need in the
// text. A row that is converted later is scanned twice, so that pays only while few of them are.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "libcep/formats/chunk_parser.hpp"

namespace cep {

class deferral {
 public:
  deferral(const schema& columns, column_mask deferrable,
           std::shared_ptr<const read_options> options);

  /// The columns to defer in the next chunk, which has so many bytes. It is empty for none.
  const column_mask& choose(std::size_t bytes);
  /// Fills in the columns that the parser has deferred. The layout is encoded.
  void complete(parsed_chunk& parsed, std::string_view layout) const;

  /// Outlives the parser for as long as any of its chunks does.
  struct converter;

 private:
  column_mask deferrable_;
  column_mask none_;
  std::shared_ptr<converter> converter_;
  std::size_t chunks_ = 0;
};

}  // namespace cep

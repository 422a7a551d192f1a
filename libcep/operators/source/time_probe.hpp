// Tells a reader of several files how far on in event time a chunk is, so that it can merge them.
#pragma once

#include <memory>

#include "libcep/formats/chunk_decoder.hpp"
#include "libcep/operators/source/row_completer.hpp"
#include "libcep/operators/source/watermarking.hpp"

namespace cep {

class time_probe {
 public:
  /// `columns` are those of the records. The time rules have a column.
  time_probe(const schema& columns, const std::shared_ptr<const completion_rules>& rules,
             const time_rules& time);

  /// The lowest time in so many bytes of whole records at the start of the chunk, or start_of_time
  /// if they have none. `place` is kept from one chunk of a file to the next.
  timestamp lowest(const batch& chunk, std::size_t bytes, file_place& place);

 private:
  time_rules time_;
  chunk_decoder decoder_;
  row_completer completer_;
};

}  // namespace cep

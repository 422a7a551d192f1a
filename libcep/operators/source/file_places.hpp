// Which file a source's rows are coming from, and how far each of its files has got.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "libcep/formats/control_record.hpp"
#include "libcep/operators/source/time_sequence.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

struct file_place {
  /// Blank if the source does not tell its files apart.
  file_turn file;
  std::uint64_t lines = 0;
  /// By column.
  std::vector<time_sequence> times;
};

class file_places {
 public:
  file_place& current() { return current_; }
  const file_place& current() const { return current_; }

  void turn_to(std::uint64_t split, file_turn file);
  void forget(std::uint64_t split);

  void save(encoder& out) const;
  void load(decoder& in);

 private:
  static constexpr std::uint64_t no_split = UINT64_MAX;

  std::uint64_t split_ = no_split;
  file_place current_;
  std::map<std::uint64_t, file_place> others_;
};

}  // namespace cep

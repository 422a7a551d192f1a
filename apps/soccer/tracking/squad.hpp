// The players whom an input has named so far.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "apps/soccer/tracking/venue.hpp"

namespace cep::soccer {

class squad_list {
 public:
  /// Gives his index among the members. One who is new is described from the match file or the
  /// metadata. Throws run_error if there are too many.
  std::size_t enrol(std::size_t side, std::string_view label, const venue& place);
  const std::vector<squad_member>& members() const { return members_; }

  void save(encoder& out) const;
  void load(decoder& in);

 private:
  struct label_hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::size_t find_or_add(std::size_t side, std::string_view label, const venue& place);

  std::vector<squad_member> members_;
  /// Frames list the players in one order, so who followed the last one saves a look-up.
  std::vector<std::size_t> followers_;
  std::size_t last_ = 0;
  /// By side and label.
  std::array<std::unordered_map<std::string, std::size_t, label_hash, std::equal_to<>>, 2> indexes_;
};

}  // namespace cep::soccer

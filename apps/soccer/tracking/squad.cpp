#include "apps/soccer/tracking/squad.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "apps/soccer/fields.hpp"

namespace cep::soccer {
namespace {

constexpr std::size_t most_players = 1000;
/// A longer number at the end of a label is a provider's id.
constexpr std::size_t most_shirt_digits = 3;

squad_member wearer_of_sensors(const match& game, const std::string& label) {
  const player& who = game.players[game.player_index(std::stoll(label))];
  return {who.id, who.side, label, who.name, label};
}

squad_member tracked_player(const venue& place, std::size_t side, const std::string& label) {
  if (const auto& facts = place.metadata) {
    const auto listed = std::ranges::find(facts->players, label, &squad_member::label);
    if (listed != facts->players.end() && listed->side == side) return *listed;
  }
  const std::string number = label.substr(label.find_last_not_of("0123456789") + 1);
  return {0, side, label, "", number.size() > most_shirt_digits ? "" : number};
}

}  // namespace

std::size_t squad_list::enrol(std::size_t side, std::string_view label, const venue& place) {
  if (last_ >= followers_.size()) followers_.resize(last_ + 1);
  std::size_t& next = followers_[last_];
  if (next >= members_.size() || members_[next].side != side || members_[next].label != label) {
    next = find_or_add(side, label, place);
  }
  return last_ = next;
}

std::size_t squad_list::find_or_add(std::size_t side, std::string_view label, const venue& place) {
  if (const auto found = indexes_[side].find(label); found != indexes_[side].end()) {
    return found->second;
  }
  if (members_.size() == most_players) {
    throw run_error(
        fmt::format("the input names over {} players; each has to keep one name", most_players));
  }
  const std::string name(label);
  members_.push_back(place.game ? wearer_of_sensors(*place.game, name)
                                : tracked_player(place, side, name));
  if (!place.game) members_.back().id = std::ssize(members_);
  return indexes_[side][name] = members_.size() - 1;
}

void squad_list::save(encoder& out) const { save_state(out, members_); }

void squad_list::load(decoder& in) {
  load_state(in, members_);
  for (std::size_t index = 0; index < members_.size(); ++index) {
    indexes_.at(members_[index].side).emplace(members_[index].label, index);
  }
}

}  // namespace cep::soccer

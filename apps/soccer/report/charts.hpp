// The pictures of the HTML report, as inline SVG. Their colours come from report.css.
#pragma once

#include <string>
#include <string_view>

#include "apps/soccer/report/figures.hpp"

namespace cep::soccer {

/// Text as it has to be written within an element or an attribute.
std::string escaped(std::string_view text);

/// "1st half", "Period 3".
std::string period_name(std::int64_t number);

/// Each team's expected goals so far, with the goals.
std::string timeline_chart(const match_figures& figures);
/// Home attacks to the right, and away to the left.
std::string shot_map(const match_figures& figures);
/// In these two, play is to the right. The cells are those of territory.hpp.
std::string pass_network(const match_figures& figures, std::size_t side);
std::string territory_map(pitch_size pitch, const std::map<std::int64_t, std::int64_t>& millis,
                          std::string_view label);

}  // namespace cep::soccer

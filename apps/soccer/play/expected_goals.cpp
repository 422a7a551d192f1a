#include "apps/soccer/play/expected_goals.hpp"

#include <algorithm>

namespace cep::soccer {
namespace {

// As fit_expected_goals.py prints them.
constexpr double constant = -1.1332;
constexpr double per_metre = -0.1056;
constexpr double per_radian = 1.6637;
constexpr double for_header = -1.0129;
constexpr double for_free_kick = 0.9459;
constexpr double penalty_chance = 0.7311;

}  // namespace

double expected_goals(point from, shot_kind kind) {
  if (kind == shot_kind::penalty) return penalty_chance;
  from.x = std::max(from.x, 0.0);
  const double between_posts =
      std::atan2(2 * half_goal_width * from.x, dot(from, from) - half_goal_width * half_goal_width);
  double log_odds = constant + per_metre * norm(from) + per_radian * between_posts;
  if (kind == shot_kind::header) log_odds += for_header;
  if (kind == shot_kind::free_kick) log_odds += for_free_kick;
  return rounded_to(1 / (1 + std::exp(-log_odds)), 1e4);
}

}  // namespace cep::soccer

#include "apps/tuning/figures.hpp"

#include <fmt/core.h>

namespace cep {
namespace {

std::string three_digits(double value) {
  return fmt::format("{:.{}f}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

}  // namespace

std::string rate_text(double per_second) {
  if (per_second >= 999'500) return three_digits(per_second / 1e6) + " M";
  if (per_second >= 999.5) return three_digits(per_second / 1e3) + " k";
  return fmt::format("{:.0f}", per_second);
}

std::string nanos_text(double nanos) {
  if (nanos >= 999.5e6) return three_digits(nanos / 1e9) + " s";
  if (nanos >= 999.5e3) return three_digits(nanos / 1e6) + " ms";
  if (nanos >= 999.5) return three_digits(nanos / 1e3) + " us";
  return three_digits(nanos) + " ns";
}

std::string megabytes_text(double bytes) { return fmt::format("{:.0f} MB", bytes / 1e6); }

}  // namespace cep

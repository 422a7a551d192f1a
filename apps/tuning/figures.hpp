// Measured figures as people read them.
#pragma once

#include <string>

namespace cep {

/// "12.3 M", "456 k" or "789".
std::string rate_text(double per_second);

/// "850 ns", "12.3 us", "4.56 ms" or "1.23 s".
std::string nanos_text(double nanos);

std::string megabytes_text(double bytes);

}  // namespace cep

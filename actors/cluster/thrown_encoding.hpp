// Carries an exception from one process of this program to another.
#pragma once

#include <exception>
#include <string>

#include "libcep/state/encoding.hpp"

namespace cep {

void write_thrown(encoder& out, const std::exception& thrown);

/// Throws a user_error or a link_error as it was written, and any other as run_error. `place` goes
/// before each message, unless it is a link's.
[[noreturn]] void rethrow_from(decoder& in, const std::string& place = {});

}  // namespace cep

// How a program adds a format of its own, which then works over every connector:
//
//     engine.types().add_format(cep::make_format({.name = "pairs", .make = make_my_codec}));
#pragma once

#include "libcep/data/format_value.hpp"
#include "libcep/formats/record_format.hpp"

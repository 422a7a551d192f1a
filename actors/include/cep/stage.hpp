// What a type of stage is written with, for a file that has no need of the engine.
#pragma once

#include "libcep/data/batch_builder.hpp"
#include "libcep/data/parse_value.hpp"
#include "libcep/flow/registry.hpp"
#include "libcep/state/encoding.hpp"

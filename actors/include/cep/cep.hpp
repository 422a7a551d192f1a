// All that a program needs to embed the engine, build queries and write stages of its own.
#pragma once

#include "cep/engine.hpp"
#include "libcep/data/batch_builder.hpp"
#include "libcep/data/format_value.hpp"
#include "libcep/data/parse_value.hpp"
#include "libcep/operators/sink/sink_stage.hpp"
#include "libcep/operators/source/watermarking.hpp"

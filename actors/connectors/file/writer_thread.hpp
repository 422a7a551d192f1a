// Writes a sink's bytes on a thread of its own, so that a slow disk or a full pipe stalls no actor.
#pragma once

#include <memory>

#include "actors/connectors/file/output_file.hpp"
#include "libcep/formats/compression/compressor.hpp"
#include "libcep/operators/sink/sink_stage.hpp"

namespace cep {

/// With `compress`, each mebibyte of text becomes a frame of its own, so that the file can
/// be cut there and continued with the same bytes. Bytes that come after a pause are written at
/// once; under load they are gathered for up to two milliseconds.
std::unique_ptr<byte_output> make_writer_thread(output_file file, compressor compress,
                                                const location& where,
                                                const stage_context& context);

}  // namespace cep

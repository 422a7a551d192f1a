// The source behind engine::add_stream: it empties a push_queue into the ordering that every source
// ends with.
#pragma once

#include <memory>
#include <string>

#include "actors/engine/push_queue.hpp"
#include "libcep/flow/registry.hpp"
#include "libcep/operators/source/watermarking.hpp"

namespace cep {

/// The one setting of a pushed stream, by which a resume notices that it has changed.
inline constexpr const char* stream_shape_key = "columns";

struct pushed_source {
  std::shared_ptr<push_queue> queue;
  /// For this one stream. It is yet to be named.
  source_type type;
  std::string shape;
};

/// Throws user_error if the columns or the options make no sense.
pushed_source make_pushed_source(const std::string& name, schema columns,
                                 const stream_options& options);

/// These serve any source that is described by columns and stream_options. The first two throw
/// user_error.
void check_stream_shape(const std::string& name, const schema& columns,
                        const stream_options& options);
/// The options mean what a file source's settings of the same names do.
time_rules stream_time_rules(const std::string& name, const schema& columns,
                             const stream_options& options,
                             std::function<void(const diagnostic&)> warn);
std::string stream_shape(const schema& columns, const stream_options& options);

}  // namespace cep

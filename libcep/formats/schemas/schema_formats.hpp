// The formats whose records mean nothing without a schema, which comes from a file or a registry.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "libcep/flow/registry.hpp"

namespace cep {

class schema_registry;

/// How they reach what lies outside this library. Each function throws user_error.
struct schema_access {
  std::function<std::string(const std::string& path, const location& named_at)> read_file;
  /// That of the setting `schema_registry`.
  std::function<std::shared_ptr<schema_registry>(const stage_setup&)> open_registry;
};

/// Each is defined in the folder of its name.
format_type avro_format(const schema_access& access);
format_type protobuf_format(const schema_access& access);

}  // namespace cep

// Reads a regular file and holds no descriptor between reads, so that any number may be half read.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "actors/connectors/file/input_file.hpp"
#include "libcep/formats/byte_source.hpp"

namespace cep {

struct file_facts {
  file_stamp stamp;
  timestamp written_at = start_of_time;
};

/// Blank if there is no such file.
file_facts facts_of(const std::string& path);

/// Reading fails once the name is another inode's. The bytes that it passes are added to `count`.
std::unique_ptr<byte_source> stored_bytes(std::string path, std::uint64_t inode,
                                          std::uint64_t* count = nullptr);

}  // namespace cep

// Cuts one file of a set into chunks, whether it holds records or is columnar.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "actors/connectors/file/input_file.hpp"
#include "libcep/data/batch.hpp"
#include "libcep/formats/type_evidence.hpp"

namespace cep {

struct member_setup {
  /// With the file's own name and format, and the rows of a chunk as `limits.batch_rows`.
  read_options options;
  inferred_schema inferred;
  file_stamp stamp;
  /// Where it goes on.
  std::uint64_t offset = 0;
  /// The digest there, if it is taken on trust.
  std::optional<std::uint64_t> digest;
  /// The bytes that it passes are added to this, unless it is null.
  std::uint64_t* read_bytes = nullptr;
};

/// As chunk_reader, but it waits for the disk, and so gives nothing only at the end.
class member_reader {
 public:
  virtual ~member_reader() = default;

  virtual std::optional<batch> next() = 0;
  virtual std::uint64_t offset() const = 0;
  virtual std::uint64_t digest() const = 0;
  /// Whether the file is still the one that had this digest at the offset.
  virtual bool begins_with(std::uint64_t digest) = 0;
  virtual std::size_t first_record(std::string_view records) const = 0;
  virtual const std::string& failure() const = 0;
};

std::unique_ptr<member_reader> open_record_member(const member_setup& setup);

/// The control record and the layout are encoded.
batch chunk_of(const shared_span<char>& text, std::string_view control, std::string_view layout);

}  // namespace cep

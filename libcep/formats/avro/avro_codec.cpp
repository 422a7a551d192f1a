#include "libcep/formats/avro/avro_codec.hpp"

#ifdef CEP_HAS_AVRO

#include <memory>
#include <new>

#include <fmt/core.h>
#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <snappy.h>
#include <zstd.h>

#include "libcep/data/raw_value.hpp"
#include "libcep/formats/compression/compressor.hpp"

namespace cep {
namespace {

constexpr std::size_t unpacking_step = std::size_t{64} << 10U;
constexpr const char* undecodable = "it cannot be decompressed";

std::string too_large(std::size_t limit) {
  return fmt::format("it holds over {} bytes; raise engine.max_line_bytes", limit);
}

std::uint32_t snappy_checksum(std::span<const char> records) {
  return __builtin_bswap32(libdeflate_crc32(0, records.data(), records.size()));
}

std::string inflate_block(std::string_view packed, std::size_t limit, buffer<char>& out) {
  const auto state = std::make_unique_for_overwrite<inflate_state>();
  isal_inflate_init(state.get());
  state->next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(packed.data()));
  state->avail_in = static_cast<std::uint32_t>(packed.size());
  for (const std::size_t start = out.size(); out.size() - start <= limit;) {
    state->next_out = reinterpret_cast<std::uint8_t*>(out.extend(unpacking_step));
    state->avail_out = unpacking_step;
    const int status = isal_inflate(state.get());
    out.resize(out.size() - state->avail_out);
    if (status != ISAL_DECOMP_OK) return undecodable;
    if (state->block_state == ISAL_BLOCK_FINISH) return {};
    if (state->avail_out == unpacking_step) return undecodable;
  }
  return too_large(limit);
}

std::string unzstd_block(std::string_view packed, std::size_t limit, buffer<char>& out) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> state(ZSTD_createDCtx(),
                                                                   ZSTD_freeDCtx);
  if (!state) throw std::bad_alloc();
  ZSTD_inBuffer in{packed.data(), packed.size(), 0};
  for (const std::size_t start = out.size(); out.size() - start <= limit;) {
    ZSTD_outBuffer room{out.extend(unpacking_step), unpacking_step, 0};
    const std::size_t status = ZSTD_decompressStream(state.get(), &room, &in);
    out.resize(out.size() - room.size + room.pos);
    if (status == 0 && in.pos == in.size) return {};
    if (ZSTD_isError(status) != 0 || (room.pos == 0 && in.pos == in.size)) return undecodable;
  }
  return too_large(limit);
}

std::string unsnap_block(std::string_view packed, std::size_t limit, buffer<char>& out) {
  if (packed.size() < sizeof(std::uint32_t)) return undecodable;
  const std::string_view body = packed.substr(0, packed.size() - sizeof(std::uint32_t));
  std::size_t size = 0;
  if (!snappy::GetUncompressedLength(body.data(), body.size(), &size)) return undecodable;
  if (size > limit) return too_large(limit);
  char* const records = out.extend(size);
  const bool is_decoded = snappy::RawUncompress(body.data(), body.size(), records);
  if (is_decoded &&
      snappy_checksum({records, size}) == from_raw<std::uint32_t>(packed.substr(body.size()))) {
    return {};
  }
  out.resize(out.size() - size);
  return is_decoded ? "its checksum does not match" : undecodable;
}

}  // namespace

std::string pack_avro_block(std::string_view codec, std::string_view records) {
  std::string packed;
  if (codec == "deflate") {
    // gzip is the same data between a header and a trailer, both of fixed size here.
    constexpr std::size_t header = 10;
    constexpr std::size_t trailer = 8;
    const buffer<char> frame = gzip_frame(records);
    packed.assign(frame.begin() + header, frame.end() - trailer);
  } else if (codec == "zstandard") {
    const buffer<char> frame = zstd_frame(records);
    packed.assign(frame.begin(), frame.end());
  } else if (codec == "snappy") {
    snappy::Compress(records.data(), records.size(), &packed);
    append_raw(packed, snappy_checksum(records));
  } else {
    packed = records;
  }
  return packed;
}

std::string unpack_avro_block(std::string_view codec, std::string_view packed, std::size_t limit,
                              buffer<char>& out) {
  if (codec == "deflate") return inflate_block(packed, limit, out);
  if (codec == "zstandard") return unzstd_block(packed, limit, out);
  if (codec == "snappy") return unsnap_block(packed, limit, out);
  out.append(packed);
  return {};
}

}  // namespace cep

#endif

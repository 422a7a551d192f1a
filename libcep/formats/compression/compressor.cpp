#include "libcep/formats/compression/compressor.hpp"

#include <memory>
#include <new>
#include <string>

#include <absl/strings/match.h>
#include <libdeflate.h>
#include <zstd.h>

#include "libcep/diagnostics/assert.hpp"
#include "libcep/diagnostics/error.hpp"

namespace cep {
namespace {

constexpr int fastest_level = 1;

std::size_t checked_by_zstd(std::size_t result) {
  if (ZSTD_isError(result) == 0) return result;
  throw run_error(std::string("zstd failed: ") + ZSTD_getErrorName(result));
}

}  // namespace

// ISA-L, which reads gzip for us, is faster, but now and then packs the same text differently.
buffer<char> gzip_frame(std::span<const char> text) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> packer(
      libdeflate_alloc_compressor(fastest_level), libdeflate_free_compressor);
  if (!packer) throw std::bad_alloc();
  buffer<char> frame(libdeflate_gzip_compress_bound(packer.get(), text.size()));
  frame.resize(
      libdeflate_gzip_compress(packer.get(), text.data(), text.size(), frame.data(), frame.size()));
  CEP_ASSERT(!frame.empty());
  return frame;
}

buffer<char> zstd_frame(std::span<const char> text) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> packer(ZSTD_createCCtx(),
                                                                    ZSTD_freeCCtx);
  if (!packer) throw std::bad_alloc();
  checked_by_zstd(ZSTD_CCtx_setParameter(packer.get(), ZSTD_c_compressionLevel, fastest_level));
  checked_by_zstd(ZSTD_CCtx_setParameter(packer.get(), ZSTD_c_checksumFlag, 1));
  buffer<char> frame(ZSTD_compressBound(text.size()));
  frame.resize(checked_by_zstd(
      ZSTD_compress2(packer.get(), frame.data(), frame.size(), text.data(), text.size())));
  return frame;
}

compressor compressor_for(std::string_view path) {
  if (absl::EndsWithIgnoreCase({path.data(), path.size()}, ".gz")) return gzip_frame;
  return absl::EndsWithIgnoreCase({path.data(), path.size()}, ".zst") ? zstd_frame : nullptr;
}

std::string_view uncompressed_name(std::string_view path) {
  return compressor_for(path) == nullptr ? path : path.substr(0, path.rfind('.'));
}

}  // namespace cep

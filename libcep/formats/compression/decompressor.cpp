#include "libcep/formats/compression/decompressor.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <string>
#include <utility>

#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include "libcep/diagnostics/error.hpp"

namespace cep {
namespace {

using namespace std::string_view_literals;

struct codec_step {
  std::size_t consumed = 0;
  std::size_t produced = 0;
  /// What is wrong with the bytes after those that were produced.
  std::string fault;
};

class codec {
 public:
  virtual ~codec() = default;
  virtual codec_step step(std::string_view from, std::span<char> into) = 0;
  /// Whether the input may end here.
  virtual bool at_boundary() const = 0;
};

class gzip_codec final : public codec {
 public:
  codec_step step(std::string_view from, std::span<char> into) override {
    if (!in_member_) {
      // Tape and block devices pad with zeros, which gzip itself ignores.
      const std::size_t padding = std::min(from.find_first_not_of('\0'), from.size());
      if (padding > 0 || from.empty()) return {padding};
      isal_inflate_init(&state_);
      state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
      isal_gzip_header_init(&header_.emplace());
      in_member_ = true;
    }
    state_.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(from.data()));
    state_.avail_in = static_cast<std::uint32_t>(from.size());
    state_.next_out = reinterpret_cast<std::uint8_t*>(into.data());
    const auto room = static_cast<std::uint32_t>(std::min<std::size_t>(into.size(), UINT32_MAX));
    state_.avail_out = room;
    const int status = inflate();
    in_member_ = state_.block_state != ISAL_BLOCK_FINISH;
    codec_step done{from.size() - state_.avail_in, room - state_.avail_out};
    if (status == ISAL_INCORRECT_CHECKSUM) {
      done.fault = "its checksum does not match, so earlier rows may be wrong too";
    } else if (status != ISAL_DECOMP_OK) {
      done.fault = "it cannot be decoded any further";
    }
    return done;
  }

  bool at_boundary() const override { return !in_member_; }

 private:
  /// isal_inflate would read the header too, but forgets its flags if it comes in pieces.
  int inflate() {
    if (header_) {
      const int status = isal_read_gzip_header(&state_, &*header_);
      if (status != ISAL_DECOMP_OK) return status == ISAL_END_INPUT ? ISAL_DECOMP_OK : status;
      header_.reset();
    }
    return isal_inflate(&state_);
  }

  inflate_state state_{};
  std::optional<isal_gzip_header> header_;
  bool in_member_ = false;
};

class zstd_codec final : public codec {
 public:
  zstd_codec() {
    if (context_ == nullptr) throw std::bad_alloc();
    // As `zstd --long=31` writes. Memory is taken only as a frame asks for it.
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  }

  codec_step step(std::string_view from, std::span<char> into) override {
    ZSTD_inBuffer in{from.data(), from.size(), 0};
    ZSTD_outBuffer out{into.data(), into.size(), 0};
    // zstd does not say what a failing call wrote, so one call either flushes or decodes a block.
    in.size = flushing_ ? 0 : std::min(in.size, std::max<std::size_t>(wanted_, 1));
    if (!flushing_ && in.size == 0) return {};
    const std::size_t status = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_isError(status) != 0) return {0, 0, ZSTD_getErrorName(status)};
    wanted_ = status;
    const bool was_flushing = std::exchange(flushing_, out.pos == out.size && status != 0);
    if (was_flushing && out.pos == 0 && !flushing_) return step(from, into);
    return {in.pos, out.pos};
  }

  bool at_boundary() const override { return wanted_ == 0; }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::size_t wanted_ = 0;
  bool flushing_ = false;
};

template <class Codec>
std::unique_ptr<codec> make_codec() {
  return std::make_unique<Codec>();
}

struct container {
  std::string_view magic;
  std::string_view name;
  /// Null for one that cannot be read.
  std::unique_ptr<codec> (*make)() = nullptr;
};

constexpr auto containers = std::to_array<container>({
    {"\x1F\x8B"sv, "gzip", make_codec<gzip_codec>},
    {"\x28\xB5\x2F\xFD"sv, "zstd", make_codec<zstd_codec>},
    // A skippable frame, with which pzstd begins, has any of sixteen first bytes.
    {"P*M\x18"sv, "zstd", make_codec<zstd_codec>},
    {"PK\x03\x04"sv, "a zip archive or an .xlsx workbook"},
    {"\xD0\xCF\x11\xE0"sv, "an .xls workbook"},
    {"PAR1\x15"sv, "a Parquet file, which is read only by its path and as a whole"},
    {"ARROW1\0"sv, "an Arrow file, which is read only by its path and as a whole"},
    {"\xFF\xFF\xFF\xFF"sv, "an Arrow stream, which is read only from a file, by its path"},
    {"Obj\x01"sv, "an Avro file, which needs the format 'avro'"},
    {"BZh91AY"sv, "compressed with bzip2"},
    {"\xFD\x37zXZ"sv, "compressed with xz"},
});

/// As it would have to be for an input that begins so.
std::string magic_of(const container& each, std::string_view start) {
  std::string magic(each.magic);
  const bool is_skippable =
      magic.ends_with("*M\x18") && !start.empty() && (start[0] & 0xF0) == magic[0];
  if (is_skippable) magic[0] = start[0];
  return magic;
}

class decompressor final : public byte_source {
 public:
  explicit decompressor(std::unique_ptr<byte_source> source) : in_(std::move(source)) {}

  std::optional<std::size_t> read(std::span<char> into) override {
    if (!known_ && !recognise()) return 0;
    if (codec_ == nullptr) return in_.pass_through(into);
    while (fault_.empty()) {
      const codec_step done = codec_->step(in_.bytes(), into);
      in_.take(done.consumed);
      if (!done.fault.empty()) fault_ = "is damaged: " + done.fault;
      if (done.produced > 0) return done.produced;
      if (done.consumed > 0 || !fault_.empty() || in_.extend()) continue;
      if (!in_.ended()) return 0;
      if (codec_->at_boundary()) return std::nullopt;
      fault_ = "is cut off before its end";
    }
    throw run_error("the " + std::string(name_) + " data " + fault_);
  }

  bool seek_ahead(std::uint64_t count) override {
    return known_ && codec_ == nullptr && in_.seek_ahead(count);
  }

 private:
  bool recognise() {
    const auto undecided = [&](const container& each) {
      return in_.may_become(magic_of(each, in_.bytes()));
    };
    while (std::any_of(containers.begin(), containers.end(), undecided)) {
      if (!in_.extend() && !in_.ended()) return false;
    }
    for (const container& each : containers) {
      if (!in_.bytes().starts_with(magic_of(each, in_.bytes()))) continue;
      if (each.make == nullptr) {
        throw run_error("this is " + std::string(each.name) +
                        "; give CSV or JSON Lines, plain or compressed with gzip or zstd");
      }
      codec_ = each.make();
      name_ = each.name;
    }
    known_ = true;
    return true;
  }

  byte_window in_;
  bool known_ = false;
  std::unique_ptr<codec> codec_;
  std::string_view name_;
  std::string fault_;
};

}  // namespace

bool is_compressed(std::string_view start) {
  return std::ranges::any_of(
      containers, [&](const container& each) { return start.starts_with(magic_of(each, start)); });
}

std::unique_ptr<byte_source> decompressed(std::unique_ptr<byte_source> source) {
  return std::make_unique<decompressor>(std::move(source));
}

}  // namespace cep

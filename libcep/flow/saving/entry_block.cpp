#include "libcep/flow/saving/entry_block.hpp"

#include <array>
#include <numeric>
#include <utility>

#include <zstd.h>

#include "libcep/diagnostics/error.hpp"

namespace cep {
namespace {

/// Entries are mostly zeros and repeats, which the quickest levels find too.
constexpr int block_compression_level = 1;

std::string decompress_block(std::string_view packed) {
  const unsigned long long size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  // No four bytes of a frame stand for more than 128 KiB.
  decoder::expect(size / ZSTD_BLOCKSIZE_MAX <= packed.size() / 4);
  std::string block(size, '\0');
  decoder::expect(ZSTD_decompress(block.data(), size, packed.data(), packed.size()) == size);
  return block;
}

/// With no length before them.
void append_bytes(encoder& out, std::string_view bytes) {
  using run_of_bytes = std::array<char, 32>;
  decoder in(bytes);
  for (std::size_t left = bytes.size() / sizeof(run_of_bytes); left > 0; --left) {
    out.write(in.read<run_of_bytes>());
  }
  while (!in.at_end()) out.write(in.read<char>());
}

/// Takes the heads off the block's end.
decoder split_heads(std::string_view& block) {
  decoder::expect(block.size() >= sizeof(std::uint64_t));
  const std::size_t end = block.size() - sizeof(std::uint64_t);
  const auto count = decoder(block.substr(end)).read<std::uint64_t>();
  decoder::expect(count <= end / sizeof(entry_head));
  const std::size_t start = end - count * sizeof(entry_head);
  return decoder(std::exchange(block, block.substr(0, start)).substr(start, end - start));
}

/// Instances own keys by their remainders, so most logs have nothing for most instances.
bool may_own_some(const log_scope& scope, std::uint32_t instance, std::uint32_t instances) {
  const std::uint32_t common = std::gcd(scope.instances, instances);
  return scope.is_shared || scope.instance % common == instance % common;
}

}  // namespace

void block_writer::end_entry() {
  if (heads_.empty() || heads_.back().size == entry_head::erased) return;
  heads_.back().size = entries_.bytes().size() - ended_;
  ended_ = entries_.bytes().size();
}

encoder& block_writer::add(record_id record, partition_key key) {
  end_entry();
  heads_.push_back({record, key});
  return entries_;
}

void block_writer::add(record_id record, partition_key key, std::string_view entry) {
  append_bytes(add(record, key), entry);
}

void block_writer::erase(record_id record) {
  end_entry();
  heads_.push_back({record, {}, entry_head::erased});
}

std::string block_writer::finish() {
  if (heads_.empty()) return {};
  end_entry();
  for (const entry_head& head : heads_) entries_.write(head);
  entries_.write_count(heads_.size());
  return std::exchange(*this, {}).entries_.finish();
}

std::string compress_block(std::string_view block) {
  if (block.empty()) return {};
  std::string packed(ZSTD_compressBound(block.size()), '\0');
  const std::size_t size = ZSTD_compress(packed.data(), packed.size(), block.data(), block.size(),
                                         block_compression_level);
  if (ZSTD_isError(size) != 0) {
    throw run_error(std::string("cannot compress state: ") + ZSTD_getErrorName(size));
  }
  return packed.substr(0, size);
}

void load_log(const state_log& log, std::uint32_t instance, std::uint32_t instances,
              const std::function<void(std::string_view)>& load) {
  if (!may_own_some(log.scope, instance, instances)) return;
  // The newest block comes first, so only the first record of each number counts.
  std::vector<bool> is_seen;
  for (std::size_t index = 0;; ++index) {
    const std::string packed = log.blocks(index).value();
    if (packed.empty()) return;
    const std::string block = decompress_block(packed);
    std::string_view bytes = block;
    decoder heads = split_heads(bytes);
    decoder entries(bytes);
    for (std::optional<record_id> latest; !heads.at_end();) {
      const auto head = heads.read<entry_head>();
      if (head.record >= is_seen.size()) is_seen.resize(head.record + std::size_t{4096});
      if (!is_seen[head.record]) latest = head.record;
      is_seen[head.record] = true;
      if (head.size == entry_head::erased) continue;
      const std::string_view entry = entries.take(head.size);
      const bool is_own = log.scope.is_shared || owner_of(head.key, instances) == instance;
      if (is_own && latest == head.record) load(entry);
    }
    decoder::expect(entries.at_end());
  }
}

}  // namespace cep

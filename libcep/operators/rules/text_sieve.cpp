#include "libcep/operators/rules/text_sieve.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <string>

namespace cep::rule_sets {
namespace {

constexpr std::size_t word_bytes = sizeof(std::uint64_t);
constexpr std::size_t most_probes = 4;

static_assert(std::endian::native == std::endian::little);
/// By the number of bytes that they keep.
constexpr auto first_bytes = [] {
  std::array<std::uint64_t, word_bytes + 1> masks{};
  for (std::size_t i = 1; i < masks.size(); ++i) masks[i] = masks[i - 1] << 8U | 0xffU;
  return masks;
}();

std::uint64_t word_from(const char* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, word_bytes);
  return word;
}

/// Its high bits depend on all of both.
std::uint64_t mixed(std::uint64_t word, std::uint64_t other) {
  return (word + other) * 0x9e3779b97f4a7c15U;
}

/// It may read a word from any of the text's bytes, or from its end.
std::uint64_t hash_of_whole(const char* text, std::size_t size) {
  const std::size_t count = std::min(size, word_bytes);
  const std::uint64_t mask = first_bytes[count];
  return mixed(word_from(text + size - count) & mask,
               std::rotl(mixed(word_from(text) & mask, size), 32));
}

}  // namespace

text_sieve::text_sieve(text_part part, std::vector<std::string_view> texts) : part_(part) {
  // Few are let through by chance, as long as the bits stay in the nearest cache.
  constexpr std::size_t cached_bits = std::size_t{1} << 18U;
  const std::size_t count = std::max<std::size_t>(texts.size(), 1);
  const std::size_t bits = std::bit_ceil(std::max(16 * count, std::min(128 * count, cached_bits)));
  bits_.resize(bits / 64);
  shift_ = 64 - static_cast<unsigned>(std::countr_zero(bits));
  if (part != text_part::whole) {
    std::ranges::sort(texts, {}, &std::string_view::size);
    choose_probes(texts);
  }
  for (const std::string_view text : texts) add(text);
}

/// One for each length, or if there are many, for some that have about as many texts between them.
void text_sieve::choose_probes(std::span<const std::string_view> by_length) {
  std::vector<std::size_t> lengths;
  const auto add_length = [&](std::string_view text) {
    if (lengths.empty() || lengths.back() != text.size()) lengths.push_back(text.size());
  };
  std::ranges::for_each(by_length, add_length);
  if (lengths.size() > most_probes) {
    lengths.clear();
    for (std::size_t i = 0; i < most_probes; ++i)
      add_length(by_length[i * by_length.size() / most_probes]);
  }
  for (const std::size_t length : lengths) {
    const std::size_t count = std::min(length, word_bytes);
    probes_.push_back(
        {length, part_ == text_part::start ? length - count : 0 - length, first_bytes[count]});
  }
}

void text_sieve::add(std::string_view text) {
  const std::string padded = std::string(text).append(word_bytes, '\0');
  std::uint64_t hash = hash_of_whole(padded.data(), text.size());
  for (const probe& each : probes_) {
    if (each.length > text.size()) break;
    const std::size_t at = (part_ == text_part::end ? text.size() : 0) + each.offset;
    hash = mixed(word_from(padded.data() + at) & each.mask, each.length);
  }
  bits_[(hash >> shift_) / 64] |= std::uint64_t{1} << ((hash >> shift_) % 64);
}

/// A text that is too short is judged by its neighbours' bytes, which can only let it through. So
/// are those passed that lie too near an end of the column to read a word.
void text_sieve::sift(const column& values, std::span<const row_index> places,
                      buffer<std::uint32_t>& passed) const {
  const char* const bytes = values.bytes().data();
  const std::size_t readable = std::max(values.bytes().size(), word_bytes - 1) - (word_bytes - 1);
  const std::uint32_t* const offsets = values.offsets().data();
  const auto bit_of = [bits = bits_.data(), shift = shift_](std::uint64_t hash) {
    return (bits[(hash >> shift) / 64] >> ((hash >> shift) % 64)) & 1U;
  };
  passed.resize(places.size());
  std::uint32_t* next = passed.data();
  const auto keep_if = [&](const auto& may_pass) {
    for (std::uint32_t i = 0; i < places.size(); ++i) {
      const std::uint64_t is_kept = may_pass(offsets + places[i]);
      *next = i;
      next += is_kept;
    }
  };
  if (part_ == text_part::whole) {
    keep_if([&](const std::uint32_t* edges) {
      return edges[1] < readable ? bit_of(hash_of_whole(bytes + edges[0], edges[1] - edges[0])) : 1;
    });
  } else {
    // The last is repeated, so that the loop over them is unrolled.
    std::array<probe, most_probes> probes;
    for (std::size_t i = 0; i < most_probes; ++i)
      probes[i] = probes_[std::min(i, probes_.size() - 1)];
    keep_if([&, side = part_ == text_part::end ? 1 : 0](const std::uint32_t* edges) {
      const std::size_t from = edges[side];
      if (std::max(from + probes.front().offset, from + probes.back().offset) >= readable)
        return std::uint64_t{1};
      std::uint64_t is_kept = 0;
      for (const probe& each : probes)
        is_kept |= bit_of(mixed(word_from(bytes + (from + each.offset)) & each.mask, each.length));
      return is_kept;
    });
  }
  passed.resize(static_cast<std::size_t>(next - passed.data()));
}

}  // namespace cep::rule_sets

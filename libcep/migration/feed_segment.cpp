#include "libcep/migration/feed_segment.hpp"

#include <charconv>

#include <xxhash.h>

#include "libcep/diagnostics/error.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {
namespace {

constexpr std::string_view segment_title = "cep feed log ";
constexpr unsigned segment_version = 1;
constexpr std::size_t seal_bytes = sizeof(std::uint64_t);
/// Kinds from here on are notes that a later release may add, and that change no row.
constexpr unsigned first_optional_kind = 128;

std::string with_seal(std::string bytes) {
  const std::uint64_t seal = XXH3_64bits(bytes.data(), bytes.size());
  bytes.append(reinterpret_cast<const char*>(&seal), seal_bytes);
  return bytes;
}

bool has_seal(std::string_view bytes) {
  const std::size_t size = bytes.size() - seal_bytes;
  return decoder(bytes.substr(size)).read<std::uint64_t>() == XXH3_64bits(bytes.data(), size);
}

/// 0 unless the bytes begin with that group, undamaged.
std::size_t sound_group_size(std::string_view bytes, log_position at) {
  const auto size = group_size(bytes, at);
  return size && *size <= bytes.size() && has_seal(bytes.substr(0, *size)) ? *size : 0;
}

run_error damaged_group(log_position at) {
  return run_error("it is damaged at position " + std::to_string(at.bytes));
}

}  // namespace

feed_event pack_event(feed_event_kind kind, std::initializer_list<std::string_view> parts) {
  encoder out;
  for (const std::string_view each : parts) out.write_text(each);
  return {kind, 0, out.finish()};
}

std::string encode_segment_head(const segment_head& head) {
  encoder out;
  out.write(head.first);
  out.write(head.input);
  return with_seal(std::string(segment_title) + std::to_string(segment_version) + "\n" +
                   out.bytes());
}

segment_head decode_segment_head(std::string_view segment) {
  unsigned version = 0;
  if (segment.starts_with(segment_title)) {
    std::from_chars(segment.data() + segment_title.size(), segment.data() + segment.size(),
                    version);
  }
  if (version > segment_version) {
    throw run_error("a newer release wrote it, in version " + std::to_string(version));
  }
  if (version == 0 || segment.size() < segment_head_bytes ||
      !has_seal(segment.substr(0, segment_head_bytes))) {
    throw run_error("its head is damaged");
  }
  decoder in(segment.substr(segment_title.size() + 2));
  return {in.read<log_position>(), in.read<std::uint64_t>()};
}

std::uint64_t size_as_group(std::span<const feed_event> events) {
  constexpr std::size_t fixed_event_bytes = 33;
  std::uint64_t size = group_head_bytes + seal_bytes;
  for (const feed_event& each : events) {
    size += fixed_event_bytes + each.text.size() + each.offset.size();
  }
  return size;
}

feed_event padding_event() { return {static_cast<feed_event_kind>(first_optional_kind)}; }

std::string encode_group(log_position at, std::span<const feed_event> events) {
  const std::uint64_t size = size_as_group(events);
  // Senders wait for this, so their bytes are copied only once.
  std::string group;
  group.reserve(size);
  const auto add = [&](const auto& item) {
    group.append(reinterpret_cast<const char*>(&item), sizeof item);
  };
  add(at);
  add(size);
  for (const feed_event& each : events) {
    add(each.kind);
    add(each.split);
    add(each.arrived);
    for (const std::string* text : {&each.text, &each.offset}) {
      add(std::uint64_t{text->size()});
      group += *text;
    }
  }
  return with_seal(std::move(group));
}

std::optional<std::uint64_t> group_size(std::string_view start, log_position at) {
  decoder in(start);
  if (start.size() < group_head_bytes || in.read<log_position>() != at) return std::nullopt;
  const auto size = in.read<std::uint64_t>();
  return size >= group_head_bytes + seal_bytes ? std::optional(size) : std::nullopt;
}

std::vector<feed_event> decode_group(std::string_view group, log_position at) {
  if (group.empty() || sound_group_size(group, at) != group.size()) throw damaged_group(at);
  decoder in(group.substr(group_head_bytes, group.size() - group_head_bytes - seal_bytes));
  std::vector<feed_event> events;
  while (!in.at_end()) {
    feed_event event{in.read<feed_event_kind>(), in.read<std::uint64_t>()};
    event.arrived = in.read<timestamp>();
    event.text = in.read_text();
    event.offset = in.read_text();
    if (static_cast<unsigned>(event.kind) >= first_optional_kind) continue;
    if (event.kind > feed_event_kind::silence) throw damaged_group(at);
    events.push_back(std::move(event));
  }
  return events;
}

std::size_t size_of_whole_groups(std::string_view groups, log_position first) {
  const auto position_at = [&](std::size_t at) {
    return log_position{first.log, first.bytes + at};
  };
  std::size_t whole = 0;
  while (const std::size_t size = sound_group_size(groups.substr(whole), position_at(whole))) {
    whole += size;
  }
  const std::string_view mark(reinterpret_cast<const char*>(&first.log), sizeof first.log);
  for (std::size_t at = whole; (at = groups.find(mark, at + 1)) != std::string_view::npos;) {
    if (group_size(groups.substr(at), position_at(at))) throw damaged_group(position_at(whole));
  }
  return whole;
}

}  // namespace cep

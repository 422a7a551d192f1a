// Three formats such as a user might register, one for each way of framing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

#include "cep/format.hpp"
#include "libcep/state/encoding.hpp"

namespace cep::test {

/// A row is `id`, in eight bytes, and then `name`, with `shift` added to each byte. With its own
/// framing, the size of those two comes first, in two bytes.
class binary_codec final : public record_codec {
 public:
  binary_codec(bool has_size, std::int64_t shift) : size_bytes_(has_size ? 2 : 0), shift_(shift) {}

  std::size_t frame(std::string_view bytes) override {
    if (bytes.size() < size_bytes_) return 0;
    const auto size = decoder(bytes).read<std::uint16_t>();
    if (size == 0) throw std::runtime_error("a record has no size");
    return size_bytes_ + size;
  }

  void decode(std::string_view record, record_fields& out) override {
    record.remove_prefix(size_bytes_);
    if (record.size() < sizeof(std::int64_t)) throw std::runtime_error("it has no id");
    out.set("id", decoder(record).read<std::int64_t>());
    out.set("name", shifted(std::string(record.substr(sizeof(std::int64_t))), -shift_));
  }

  void encode(const schema& /*columns*/, std::span<const value> row, std::string& out) override {
    const std::string name = shifted(std::get<std::string>(row[1]), shift_);
    encoder start;
    if (size_bytes_ > 0)
      start.write(static_cast<std::uint16_t>(sizeof(std::int64_t) + name.size()));
    start.write(std::get<std::int64_t>(row[0]));
    out += start.bytes() + name;
  }

 private:
  static std::string shifted(std::string text, std::int64_t by) {
    for (char& each : text) each = static_cast<char>(each + by);
    return text;
  }

  std::size_t size_bytes_;
  std::int64_t shift_;
};

/// id=7 name=seven
class pairs_codec final : public record_codec {
 public:
  void decode(std::string_view record, record_fields& out) override {
    while (!record.empty()) {
      const std::string_view pair = record.substr(0, record.find(' '));
      const std::size_t equals = pair.find('=');
      if (equals == std::string_view::npos) throw std::runtime_error("a pair has no '='");
      out.set(pair.substr(0, equals), std::string(pair.substr(equals + 1)));
      record.remove_prefix(std::min(pair.size() + 1, record.size()));
    }
  }

  void encode(const schema& columns, std::span<const value> row, std::string& out) override {
    for (std::size_t i = 0; i < row.size(); ++i) {
      out += (i == 0 ? "" : " ") + columns[i].name + "=" + format_value(row[i]);
    }
  }
};

inline format_type binary_format(const std::string& name, record_framing framing) {
  const auto make = [framing](const settings& values) {
    const auto shift = values.has("shift") ? values.get<std::int64_t>("shift") : 0;
    if (shift < 0) throw user_error("'shift' cannot be negative", values.where("shift"));
    return std::make_unique<binary_codec>(framing == record_framing::own, shift);
  };
  return make_format({name, {"." + name}, framing, {{"shift", setting_type::integer}}, make});
}

/// "sized" frames its records, "bare" has one in a message, and "pairs" has one on a line.
inline format_list own_formats() {
  return {binary_format("sized", record_framing::own),
          binary_format("bare", record_framing::message),
          make_format({.name = "pairs", .endings = {".pairs"}, .make = [](const settings&) {
                         return std::make_unique<pairs_codec>();
                       }})};
}

/// A record of "bare", and of "sized".
inline std::string bare_record(std::int64_t id, const std::string& name) {
  std::string bytes;
  for (unsigned i = 0; i < 8; ++i)
    bytes += static_cast<char>(static_cast<std::uint64_t>(id) >> (8 * i));
  return bytes + name;
}
inline std::string sized_record(std::int64_t id, const std::string& name) {
  const std::size_t size = 8 + name.size();
  return std::string{static_cast<char>(size % 256), static_cast<char>(size / 256)} +
         bare_record(id, name);
}

}  // namespace cep::test

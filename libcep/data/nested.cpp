#include "libcep/data/nested.hpp"

#include <utility>

#include "libcep/data/row_key.hpp"
#include "libcep/diagnostics/error.hpp"

namespace cep {
namespace {

constexpr char end_of_items = 0;
constexpr char present_item = 1;
constexpr char null_item = 2;

void pass_item_bytes(std::string_view& bytes, std::size_t count) {
  if (count > bytes.size()) throw run_error("a nested value is damaged");
  bytes.remove_prefix(count);
}

void pass_item(std::string_view& bytes, data_type type) {
  const bool is_null = bytes.starts_with(null_item);
  pass_item_bytes(bytes, 1);
  if (is_null) return;
  if (!holds_bytes(type)) return pass_item_bytes(bytes, sizeof(std::int64_t));
  if (is_nested(type)) {
    for (std::size_t i = 0; !bytes.starts_with(end_of_items); ++i) {
      pass_item(bytes, item_type(type, i));
    }
  } else {
    do {
      pass_item_bytes(bytes, bytes.find('\0'));
      pass_item_bytes(bytes, 1);
    } while (!bytes.starts_with('\0'));
  }
  pass_item_bytes(bytes, 1);
}

}  // namespace

void append_item(std::string& out, data_type type, raw_value item) {
  out += item ? present_item : null_item;
  if (!item) return;
  std::string_view bytes = *item;
  if (is_nested(type)) {
    out.append(bytes) += end_of_items;
  } else if (holds_bytes(type)) {
    for (auto zero = bytes.find('\0'); zero != std::string_view::npos; zero = bytes.find('\0')) {
      out.append(bytes.substr(0, zero + 1)) += '\xFF';
      bytes.remove_prefix(zero + 1);
    }
    out.append(bytes).append(2, '\0');
  } else {
    append_raw(out, to_ordered_bytes(type == data_type::real ? to_key_word(from_raw<double>(bytes))
                                     : type == data_type::boolean ? from_raw<std::uint8_t>(bytes)
                                                                  : from_raw<std::int64_t>(bytes)));
  }
}

std::string_view item_reader::skip() {
  const std::string_view start = rest_;
  pass_item(rest_, type());
  if (++member_ == members_.size()) member_ = 0;
  return start.substr(0, start.size() - rest_.size());
}

raw_value item_reader::next() {
  const data_type held = type();
  std::string_view bytes = skip();
  if (bytes[0] == null_item) return std::nullopt;
  bytes.remove_prefix(1);
  if (is_nested(held)) return bytes.substr(0, bytes.size() - 1);
  decoded_.clear();
  if (holds_bytes(held)) {
    bytes.remove_suffix(2);
    if (bytes.find('\0') == std::string_view::npos) return bytes;
    for (std::size_t at = 0; at < bytes.size(); at += bytes[at] == '\0' ? 2U : 1U) {
      decoded_ += bytes[at];
    }
    return decoded_;
  }
  const std::int64_t word = from_ordered_bytes(from_raw<std::uint64_t>(bytes));
  if (held == data_type::real) {
    append_raw(decoded_, from_key_word(word));
  } else if (held == data_type::boolean) {
    append_raw(decoded_, word != 0);
  } else {
    append_raw(decoded_, word);
  }
  return decoded_;
}

std::size_t count_items(data_type nested, std::string_view raw) {
  std::size_t count = 0;
  for (item_reader items(nested, raw); !items.at_end(); items.skip()) ++count;
  return count;
}

}  // namespace cep

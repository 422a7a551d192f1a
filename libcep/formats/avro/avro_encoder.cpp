// Fills one of libavro's values from a row, and has libavro encode it.
#include "libcep/formats/avro/avro_schema.hpp"

#ifdef CEP_HAS_AVRO

#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include "libcep/data/decimal.hpp"
#include "libcep/data/dynamic.hpp"
#include "libcep/data/nested.hpp"
#include "libcep/data/raw_text.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

void check_avro(int status) {
  if (status != 0) throw run_error("libavro failed: " + printable(avro_strerror()));
}

/// Two's complement with the highest byte first, in as few bytes as will do but at least `size`.
std::string decimal_bytes(unscaled digits, std::size_t size) {
  std::string bytes;
  for (bool is_whole = false; !is_whole || bytes.size() < size; digits >>= 8) {
    bytes += static_cast<char>(digits);
    is_whole = digits >= -128 && digits < 128;
  }
  return {bytes.rbegin(), bytes.rend()};
}

std::string stored_bytes_of(const avro_node& node, std::string_view raw) {
  if (is_decimal(node.type)) return decimal_bytes(unscaled_of(raw), node.size);
  if (!node.is_uuid) return bytes_of_base64(raw);
  std::string digits(raw);
  std::erase(digits, '-');
  if (!std::ranges::all_of(digits, absl::ascii_isxdigit))
    throw value_fault(in_quotes(raw) + " is not a UUID");
  return absl::HexStringToBytes(digits);
}

/// A time is rounded down to its unit.
std::int64_t stored_number_of(const avro_node& node, std::string_view raw) {
  const auto number = from_raw<std::int64_t>(raw);
  if (node.unit_nanos == 0) return number;
  return number / node.unit_nanos - (number % node.unit_nanos < 0 ? 1 : 0);
}

/// Keeps the number 1 out of a union's string, and the text "1" out of its long.
bool suits_branch(std::string_view variant, const avro_node& branch) {
  const std::string_view text = text_of_variant(variant);
  switch (kind_of_variant(variant)) {
    case variant_kind::number:
      return plain_type(branch.type) == data_type::real || branch.type == data_type::bigint;
    case variant_kind::string: return branch.type == data_type::varchar || branch.unit_nanos != 0;
    case variant_kind::other: break;
  }
  if (text.starts_with('[')) return branch.kind == AVRO_ARRAY;
  if (!text.starts_with('{')) return branch.kind == AVRO_BOOLEAN;
  return branch.kind == AVRO_MAP || branch.kind == AVRO_RECORD || branch.kind == AVRO_LINK;
}

class avro_encoder final : public field_encoder {
 public:
  avro_encoder(const avro_node& root, avro_schema_t parsed, field_binding binding)
      : root_(root), binding_(std::move(binding)), class_(avro_generic_class_from_schema(parsed)) {
    check_avro(class_ == nullptr ? EINVAL : avro_generic_value_new(class_, &record_));
  }
  ~avro_encoder() override {
    avro_value_decref(&record_);
    avro_value_iface_decref(class_);
  }
  avro_encoder(const avro_encoder&) = delete;
  avro_encoder& operator=(const avro_encoder&) = delete;

  void encode(std::span<const field_value> values, std::string& out) override {
    values_ = values;
    check_avro(avro_value_reset(&record_));
    set_parts(record_, root_, binding_);
    std::size_t size = 0;
    check_avro(avro_value_sizeof(&record_, &size));
    out.resize(out.size() + size);
    avro_writer_memory_set_dest(writer_.get(), out.data() + out.size() - size,
                                static_cast<std::int64_t>(size));
    check_avro(avro_value_write(writer_.get(), &record_));
  }

 private:
  template <class Set>
  static void set_field(avro_value_t& record, const avro_node& node, std::size_t index,
                        const Set& set_value) {
    avro_value_t part{};
    check_avro(avro_value_get_by_index(&record, index, &part, nullptr));
    try {
      set_value(part, *node.parts[index]);
    } catch (const value_fault& fault) {
      throw value_fault("field " + in_quotes(node.fields[index].name) + ": " + fault.what());
    }
  }

  static avro_value_t choose(avro_value_t& choice, std::size_t index) {
    avro_value_t branch{};
    check_avro(avro_value_set_branch(&choice, static_cast<int>(index), &branch));
    return branch;
  }

  static std::size_t branch_that_is(const avro_node& node, avro_type_t kind) {
    return static_cast<std::size_t>(std::ranges::find(node.parts, kind, &avro_node::kind) -
                                    node.parts.begin());
  }

  void set_parts(avro_value_t& record, const avro_node& node, const field_binding& binding) {
    for (std::size_t i = 0; i < node.parts.size(); ++i) {
      set_field(record, node, i, [&](avro_value_t& target, const avro_node& part) {
        set_bound(target, part, binding.parts[i], node.fields[i]);
      });
    }
  }

  void set_bound(avro_value_t& target, const avro_node& node, const field_binding& binding,
                 const record_field& described) {
    if (binding.slot) {
      const field_value& value = values_[*binding.slot];
      return set(target, node, value.is_null ? raw_value() : raw_value(value.raw));
    }
    if (binding.parts.empty()) return set(target, node, described.fallback);
    if (node.kind == AVRO_RECORD) return set_parts(target, node, binding);
    if (node.is_nullable && !binding.has_values(values_)) return set(target, node, std::nullopt);
    const std::size_t index = branch_that_is(node, AVRO_RECORD);
    avro_value_t record = choose(target, index);
    set_parts(record, *node.parts[index], binding);
  }

  /// The value is of the node's type.
  void set(avro_value_t& target, const avro_node& node, raw_value given) {
    if (!given) {
      if (!node.is_nullable) throw value_fault("it cannot be NULL");
      if (node.kind == AVRO_UNION) choose(target, branch_that_is(node, AVRO_NULL));
      return;
    }
    const std::string_view raw = *given;
    switch (node.kind) {
      case AVRO_BOOLEAN: return check_avro(avro_value_set_boolean(&target, raw[0]));
      case AVRO_INT32: return set_int(target, stored_number_of(node, raw));
      case AVRO_INT64: return check_avro(avro_value_set_long(&target, stored_number_of(node, raw)));
      case AVRO_FLOAT:
        return check_avro(avro_value_set_float(&target, static_cast<float>(from_raw<double>(raw))));
      case AVRO_DOUBLE: return check_avro(avro_value_set_double(&target, from_raw<double>(raw)));
      case AVRO_STRING:
        // Its size counts a closing zero.
        return check_avro(
            avro_value_set_string_len(&target, text_.assign(raw).c_str(), raw.size() + 1));
      case AVRO_BYTES:
      case AVRO_FIXED: return set_bytes(target, node, stored_bytes_of(node, raw));
      case AVRO_ENUM: return set_symbol(target, node, raw);
      case AVRO_ARRAY:
      case AVRO_MAP: return set_items(target, node, raw);
      case AVRO_RECORD: return node.parts.empty() ? void() : set_fields(target, node, raw);
      case AVRO_LINK: return set_converted(target, *node.parts[0], node.type, raw);
      case AVRO_UNION: return set_choice(target, node, raw);
      case AVRO_NULL: throw value_fault("it can only be NULL");
    }
  }

  void set_converted(avro_value_t& target, const avro_node& node, data_type type,
                     std::string_view raw) {
    if (type == node.type) return set(target, node, raw);
    std::string own;
    append_converted(own, type, node.type, raw);
    set(target, node, own);
  }

  static void set_int(avro_value_t& target, std::int64_t number) {
    if (!std::in_range<std::int32_t>(number))
      throw value_fault(fmt::format("{} is too large for an int", number));
    check_avro(avro_value_set_int(&target, static_cast<std::int32_t>(number)));
  }

  static void set_bytes(avro_value_t& target, const avro_node& node, std::string bytes) {
    if (node.kind == AVRO_BYTES)
      return check_avro(avro_value_set_bytes(&target, bytes.data(), bytes.size()));
    if (bytes.size() != node.size)
      throw value_fault(fmt::format("it takes {} bytes, and not {}", node.size, bytes.size()));
    check_avro(avro_value_set_fixed(&target, bytes.data(), bytes.size()));
  }

  static void set_symbol(avro_value_t& target, const avro_node& node, std::string_view symbol) {
    const auto found = std::ranges::find(node.symbols, symbol);
    if (found == node.symbols.end())
      throw value_fault("its enum has no symbol " + in_quotes(symbol));
    check_avro(avro_value_set_enum(&target, static_cast<int>(found - node.symbols.begin())));
  }

  void set_items(avro_value_t& target, const avro_node& node, std::string_view raw) {
    for (item_reader items(node.type, raw); !items.at_end();) {
      avro_value_t item{};
      if (node.kind == AVRO_MAP) {
        const std::string key(items.next().value_or(""));
        if (key.find('\0') != std::string::npos) throw value_fault("a key holds a NUL character");
        check_avro(avro_value_add(&target, key.c_str(), &item, nullptr, nullptr));
      } else {
        check_avro(avro_value_append(&target, &item, nullptr));
      }
      set(item, *node.parts[0], items.next());
    }
  }

  void set_fields(avro_value_t& record, const avro_node& node, std::string_view raw) {
    item_reader items(node.type, raw);
    for (std::size_t i = 0; i < node.parts.size(); ++i) {
      set_field(record, node, i, [&](avro_value_t& target, const avro_node& part) {
        const raw_value item = items.next();
        set(target, part, item || part.is_nullable ? item : raw_value(node.fields[i].fallback));
      });
    }
  }

  /// It goes into the first branch that takes it.
  void set_choice(avro_value_t& choice, const avro_node& node, std::string_view raw) {
    std::string reason = "no branch of its union takes the value";
    for (std::size_t i = 0; i < node.parts.size(); ++i) {
      const avro_node& part = *node.parts[i];
      if (part.kind == AVRO_NULL || (node.type == variant_type && !suits_branch(raw, part)))
        continue;
      avro_value_t branch = choose(choice, i);
      try {
        return set_converted(branch, part, node.type, raw);
      } catch (const value_fault& fault) {
        reason = fault.what();
      }
    }
    throw value_fault(reason);
  }

  const avro_node& root_;
  field_binding binding_;
  avro_value_iface_t* class_;
  avro_value_t record_{};
  std::unique_ptr<avro_writer_t_, decltype(&avro_writer_free)> writer_{
      avro_writer_memory(nullptr, 0), avro_writer_free};
  std::span<const field_value> values_;
  std::string text_;
};

}  // namespace

std::unique_ptr<field_encoder> make_avro_encoder(const avro_node& root, avro_schema_t parsed,
                                                 field_binding binding) {
  return std::make_unique<avro_encoder>(root, parsed, std::move(binding));
}

}  // namespace cep

#endif

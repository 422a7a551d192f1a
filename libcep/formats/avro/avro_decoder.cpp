// Decodes the fields of an Avro record that are read, and steps over the others.
#include "libcep/formats/avro/avro_schema.hpp"

#ifdef CEP_HAS_AVRO

#include <utility>

#include "libcep/data/nested.hpp"
#include "libcep/data/raw_text.hpp"
#include "libcep/formats/avro/avro_bytes.hpp"
#include "libcep/formats/charset.hpp"

namespace cep {
namespace {

/// How often a record may hold itself.
constexpr int max_avro_depth = 100;
/// An item has a byte or more, unless it is a null or a record of nulls.
constexpr std::size_t max_items_without_bytes = 1'000;

class avro_decoder final : public field_decoder {
 public:
  avro_decoder(const avro_node& root, field_binding binding)
      : root_(root), binding_(std::move(binding)) {}

  std::size_t decode(std::string_view bytes, std::span<field_value> values) override {
    in_ = avro_cursor(bytes);
    values_ = values;
    read_parts(root_, binding_);
    return bytes.size() - in_.rest().size();
  }

 private:
  std::size_t read_index(std::size_t count) {
    const std::size_t index = in_.read_size();
    if (index >= count) throw run_error("a union or an enum has no such choice");
    return index;
  }

  const avro_node& branch_of(const avro_node& node) {
    return node.kind == AVRO_UNION ? *node.parts[read_index(node.parts.size())] : node;
  }

  std::size_t read_item_count() {
    const std::size_t count = in_.read_item_count();
    if (count > in_.rest().size() + max_items_without_bytes) throw avro_ended();
    return count;
  }

  static int deeper(int depth) {
    if (depth == max_avro_depth) throw run_error("a record holds itself more than 100 deep");
    return depth + 1;
  }

  void read_parts(const avro_node& record, const field_binding& binding) {
    for (const std::size_t slot : binding.fallbacks) values_[slot].is_null = false;
    if (binding.parts.empty()) return skip(record, 0);
    for (std::size_t i = 0; i < record.parts.size(); ++i) {
      const field_binding& part = binding.parts[i];
      const avro_node& node = branch_of(*record.parts[i]);
      const avro_cursor start = in_;
      if (part.slot) read_slot(node, record.parts[i]->type, part.wants_count, values_[*part.slot]);
      if (node.kind == AVRO_RECORD && (!part.parts.empty() || !part.fallbacks.empty())) {
        in_ = start;
        read_parts(node, part);
      } else if (!part.slot) {
        skip(node, 0);
      }
    }
  }

  void read_slot(const avro_node& node, data_type type, bool wants_count, field_value& value) {
    const avro_cursor start = in_;
    value.raw.clear();
    value.type = type;
    try {
      if (wants_count && node.unit_nanos != 0) {
        value.type = data_type::bigint;
        append_raw(value.raw, in_.read_long());
      } else {
        read_as(node, type, value.raw, 0);
      }
      value.is_null = node.kind == AVRO_NULL;
    } catch (const value_fault& fault) {
      value.fault = fault.what();
      in_ = start;
      skip(node, 0);
    }
  }

  void read_as(const avro_node& node, data_type type, std::string& out, int depth) {
    if (node.type == type || node.kind == AVRO_NULL) return read(node, out, depth);
    std::string own;
    read(node, own, depth);
    append_converted(out, node.type, type, own);
  }

  void read_item(const avro_node& node, std::string& out, int depth) {
    const avro_node& branch = branch_of(node);
    std::string item;
    read_as(branch, node.type, item, depth);
    append_item(out, node.type, branch.kind == AVRO_NULL ? raw_value() : raw_value(item));
  }

  /// Appends a raw value of the node's type.
  void read(const avro_node& node, std::string& out, int depth) {
    switch (node.kind) {
      case AVRO_BOOLEAN: return append_raw(out, in_.take(1)[0] != 0);
      case AVRO_INT32:
      case AVRO_INT64: return node.append_number(out, in_.read_long());
      case AVRO_FLOAT: return append_raw(out, double{from_raw<float>(in_.take(sizeof(float)))});
      case AVRO_DOUBLE: return void(out += in_.take(sizeof(double)));
      case AVRO_STRING:
      case AVRO_BYTES: return node.append_bytes(out, in_.read_bytes());
      case AVRO_FIXED: return node.append_bytes(out, in_.take(node.size));
      case AVRO_ENUM: return void(out += node.symbols[read_index(node.symbols.size())]);
      case AVRO_ARRAY:
      case AVRO_MAP: return read_items(node, out, depth);
      case AVRO_RECORD:
        if (node.parts.empty()) read_raw_from_json(out, variant_type, "{}");
        for (const avro_node* part : node.parts) read_item(*part, out, depth);
        return;
      case AVRO_LINK: return read_as(*node.parts[0], node.type, out, deeper(depth));
      case AVRO_UNION: throw run_error("the schema has a union within a union");
      case AVRO_NULL: return;
    }
  }

  void read_items(const avro_node& node, std::string& out, int depth) {
    std::size_t total = 0;
    while (const std::size_t count = read_item_count()) {
      if ((total += count) > max_nested_items) throw value_fault(too_many_items);
      for (std::size_t i = 0; i < count; ++i) {
        if (node.kind == AVRO_MAP) {
          const std::string_view key = in_.read_bytes();
          if (!is_utf8(key)) throw value_fault("a key is not UTF-8");
          append_item(out, data_type::varchar, key);
        }
        read_item(*node.parts[0], out, depth);
      }
    }
  }

  void skip(const avro_node& node, int depth) {
    switch (node.kind) {
      case AVRO_BOOLEAN: return void(in_.take(1));
      case AVRO_INT32:
      case AVRO_INT64: return void(in_.read_long());
      case AVRO_ENUM: return void(read_index(node.symbols.size()));
      case AVRO_FLOAT: return void(in_.take(sizeof(float)));
      case AVRO_DOUBLE: return void(in_.take(sizeof(double)));
      case AVRO_STRING:
      case AVRO_BYTES: return void(in_.read_bytes());
      case AVRO_FIXED: return void(in_.take(node.size));
      case AVRO_ARRAY:
      case AVRO_MAP:
        while (const std::size_t count = read_item_count()) {
          for (std::size_t i = 0; i < count; ++i) {
            if (node.kind == AVRO_MAP) in_.read_bytes();
            skip(*node.parts[0], depth);
          }
        }
        return;
      case AVRO_RECORD:
        for (const avro_node* part : node.parts) skip(*part, depth);
        return;
      case AVRO_LINK: return skip(*node.parts[0], deeper(depth));
      case AVRO_UNION: return skip(branch_of(node), depth);
      case AVRO_NULL: return;
    }
  }

  const avro_node& root_;
  field_binding binding_;
  avro_cursor in_;
  std::span<field_value> values_;
};

}  // namespace

std::unique_ptr<field_decoder> make_avro_decoder(const avro_node& root, field_binding binding) {
  return std::make_unique<avro_decoder>(root, std::move(binding));
}

}  // namespace cep

#endif

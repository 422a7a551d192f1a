// Has libprotobuf parse a message, and takes from it the fields that are read.
#include "libcep/formats/protobuf/proto_schema.hpp"

#ifdef CEP_HAS_PROTOBUF

#include <map>
#include <utility>

#include <fmt/core.h>
#include <google/protobuf/unknown_field_set.h>

#include "libcep/data/decimal.hpp"
#include "libcep/data/json_scanner.hpp"
#include "libcep/data/nested.hpp"
#include "libcep/data/raw_text.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/charset.hpp"

namespace cep {
namespace {

using field_kind = proto::FieldDescriptor;

/// Stands for the index of a value in a field that is not repeated.
constexpr int only_value = -1;

void append_proto_text(std::string& out, const field_kind& field, const std::string& text) {
  if (field.type() == field_kind::TYPE_BYTES) return append_base64(out, text);
  if (!is_utf8(text)) throw value_fault("the text is not UTF-8");
  out += text;
}

bool is_null_field(const proto::Message& message, const proto_field& field) {
  const field_kind* const described = field.descriptor;
  return described->has_presence() && !described->has_default_value() &&
         !message.GetReflection()->HasField(message, described);
}

bool read_field(const proto::Message& message, const proto_field& field, std::string& out);

std::int64_t nanos_of(const proto::Message& message, const proto_node& node) {
  const proto::Reflection& in = *message.GetReflection();
  const std::int64_t seconds = in.GetInt64(message, node.parts[0].descriptor);
  std::int64_t nanos = 0;
  if (__builtin_mul_overflow(seconds, proto_nanos_per_second, &nanos) ||
      __builtin_add_overflow(nanos, in.GetInt32(message, node.parts[1].descriptor), &nanos) ||
      from_nanos(nanos) == start_of_time || from_nanos(nanos) == end_of_time) {
    throw value_fault(
        fmt::format("the time of {} seconds is outside the years 1678 to 2261", seconds));
  }
  return nanos;
}

/// Each of the three types has at most one field set. Says whether the value is not NULL.
bool read_json(const proto::Message& message, const proto_node& node, std::string& out) {
  for (const proto_field& part : node.parts) {
    std::string held;
    if (part.descriptor->enum_type() != nullptr || !read_field(message, part, held)) continue;
    append_converted(out, part.type, variant_type, held);
    return true;
  }
  return false;
}

bool read_message(const proto::Message& message, const proto_node& node, std::string& out) {
  std::string held;
  switch (node.role) {
    case proto_role::timestamp:
    case proto_role::duration: append_raw(out, nanos_of(message, node)); return true;
    case proto_role::wrapper: return read_field(message, node.parts[0], out);
    case proto_role::json: return read_json(message, node, out);
    case proto_role::link:
      read_message(message, *node.target, held);
      append_converted(out, node.target->type, node.type, held);
      return true;
    case proto_role::entry:
    case proto_role::record: break;
  }
  if (node.parts.empty()) read_raw_from_json(out, variant_type, "{}");
  for (const proto_field& part : node.parts) {
    held.clear();
    append_item(out, part.type, read_field(message, part, held) ? raw_value(held) : raw_value());
  }
  return true;
}

bool read_value(const proto::Message& message, const proto_field& field, int index,
                std::string& out) {
  using reflection = proto::Reflection;
  const field_kind* const described = field.descriptor;
  const reflection& in = *message.GetReflection();
  const auto get = [&](auto single, auto repeated) {
    return index == only_value ? (in.*single)(message, described)
                               : (in.*repeated)(message, described, index);
  };
  switch (described->cpp_type()) {
    case field_kind::CPPTYPE_BOOL:
      append_raw(out, get(&reflection::GetBool, &reflection::GetRepeatedBool));
      break;
    case field_kind::CPPTYPE_INT32:
      append_raw<std::int64_t>(out, get(&reflection::GetInt32, &reflection::GetRepeatedInt32));
      break;
    case field_kind::CPPTYPE_UINT32:
      append_raw<std::int64_t>(out, get(&reflection::GetUInt32, &reflection::GetRepeatedUInt32));
      break;
    case field_kind::CPPTYPE_INT64:
      append_raw(out, get(&reflection::GetInt64, &reflection::GetRepeatedInt64));
      break;
    case field_kind::CPPTYPE_UINT64:
      append_unscaled(out, get(&reflection::GetUInt64, &reflection::GetRepeatedUInt64),
                      unsigned_type);
      break;
    case field_kind::CPPTYPE_FLOAT:
      append_raw<double>(out, get(&reflection::GetFloat, &reflection::GetRepeatedFloat));
      break;
    case field_kind::CPPTYPE_DOUBLE:
      append_raw(out, get(&reflection::GetDouble, &reflection::GetRepeatedDouble));
      break;
    case field_kind::CPPTYPE_STRING:
      append_proto_text(out, *described,
                        get(&reflection::GetString, &reflection::GetRepeatedString));
      break;
    case field_kind::CPPTYPE_ENUM: {
      const int number = get(&reflection::GetEnumValue, &reflection::GetRepeatedEnumValue);
      const auto* const named = described->enum_type()->FindValueByNumber(number);
      out += named != nullptr ? named->name() : std::to_string(number);
      break;
    }
    case field_kind::CPPTYPE_MESSAGE: {
      const proto::Message& held = index == only_value
                                       ? in.GetMessage(message, described)
                                       : in.GetRepeatedMessage(message, described, index);
      if (field.message != nullptr) return read_message(held, *field.message, out);
      append_base64(out, held.SerializePartialAsString());
      break;
    }
  }
  return true;
}

/// A map has no order, so its entries are sorted by key. Of a repeated key the last counts.
void read_map(const proto::Message& message, const proto_field& field, int count,
              std::string& out) {
  std::map<std::string, std::string> entries;
  for (int i = 0; i < count; ++i) {
    const proto::Message& entry =
        message.GetReflection()->GetRepeatedMessage(message, field.descriptor, i);
    const auto item_of = [&](const proto_field& part) {
      std::string held;
      std::string item;
      append_item(item, part.type,
                  read_value(entry, part, only_value, held) ? raw_value(held) : raw_value());
      return item;
    };
    entries[item_of(field.message->parts[0])] = item_of(field.message->parts[1]);
  }
  for (const auto& [key, item] : entries) out.append(key).append(item);
}

/// Appends its raw value, and says whether that is not NULL.
bool read_field(const proto::Message& message, const proto_field& field, std::string& out) {
  if (!field.descriptor->is_repeated())
    return !is_null_field(message, field) && read_value(message, field, only_value, out);
  const int count = message.GetReflection()->FieldSize(message, field.descriptor);
  if (static_cast<std::size_t>(count) > max_nested_items) throw value_fault(too_many_items);
  if (field.descriptor->is_map()) {
    read_map(message, field, count, out);
    return true;
  }
  std::string held;
  for (int i = 0; i < count; ++i) {
    held.clear();
    append_item(out, field.item_type,
                read_value(message, field, i, held) ? raw_value(held) : raw_value());
  }
  return true;
}

class proto_decoder final : public field_decoder {
 public:
  proto_decoder(const proto_node& root, const proto::Message& prototype, field_binding binding)
      : root_(root), message_(prototype.New()), binding_(std::move(binding)) {}

  std::size_t decode(std::string_view bytes, std::span<field_value> values) override {
    const proto::LogSilencer quiet;
    const std::string& name = message_->GetDescriptor()->full_name();
    if (!message_->ParsePartialFromArray(bytes.data(), static_cast<int>(bytes.size())))
      throw run_error("the bytes are not a Protobuf message of the type " + in_quotes(name));
    // Only proto2 has required fields.
    if (message_->GetDescriptor()->file()->syntax() == proto::FileDescriptor::SYNTAX_PROTO2 &&
        !message_->IsInitialized()) {
      throw run_error("the message lacks the required " + message_->InitializationErrorString());
    }
    read_parts(*message_, root_, binding_, values);
    return bytes.size();
  }

  std::string take_notice() override {
    const proto::UnknownFieldSet& unknown = message_->GetReflection()->GetUnknownFields(*message_);
    if (unknown.empty() || std::exchange(has_told_, true)) return {};
    return fmt::format(
        "the message has a field {}, which its schema lacks or has with another type",
        unknown.field(0).number());
  }

 private:
  static void read_parts(const proto::Message& message, const proto_node& node,
                         const field_binding& binding, std::span<field_value> values) {
    for (const std::size_t slot : binding.fallbacks) values[slot].is_null = false;
    for (std::size_t i = 0; i < binding.parts.size(); ++i) {
      const field_binding& bound = binding.parts[i];
      const proto_field& part = node.parts[i];
      if (bound.slot) read_slot(message, part, values[*bound.slot]);
      if ((bound.parts.empty() && bound.fallbacks.empty()) || is_null_field(message, part))
        continue;
      read_parts(message.GetReflection()->GetMessage(message, part.descriptor), *part.message,
                 bound, values);
    }
  }

  static void read_slot(const proto::Message& message, const proto_field& field,
                        field_value& value) {
    value.type = field.type;
    value.raw.clear();
    try {
      value.is_null = !read_field(message, field, value.raw);
    } catch (const value_fault& fault) {
      value.fault = fault.what();
    }
  }

  const proto_node& root_;
  std::unique_ptr<proto::Message> message_;
  field_binding binding_;
  bool has_told_ = false;
};

}  // namespace

std::optional<std::string> unset_proto_value(const proto_field& field) {
  const field_kind& described = *field.descriptor;
  if (described.has_presence()) return std::nullopt;
  if (described.is_repeated()) return "";
  if (described.enum_type() != nullptr) return described.default_value_enum()->name();
  std::string raw;
  if (field.type != data_type::varchar)
    read_raw(raw, field.type, field.type == data_type::boolean ? "false" : "0");
  return raw;
}

std::unique_ptr<field_decoder> make_proto_decoder(const proto_node& root,
                                                  const proto::Message& prototype,
                                                  field_binding binding) {
  return std::make_unique<proto_decoder>(root, prototype, std::move(binding));
}

}  // namespace cep

#endif

// Fills one of libprotobuf's messages from a row, and has libprotobuf encode it.
#include "libcep/formats/protobuf/proto_schema.hpp"

#ifdef CEP_HAS_PROTOBUF

#include <limits>
#include <utility>

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/util/json_util.h>

#include "libcep/data/decimal.hpp"
#include "libcep/data/nested.hpp"
#include "libcep/data/parse_value.hpp"
#include "libcep/data/raw_text.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/charset.hpp"

namespace cep {
namespace {

template <class Narrow>
Narrow narrowed(std::string_view raw, const proto::FieldDescriptor& field) {
  const unscaled number = unscaled_of(raw);
  if (number >= std::numeric_limits<Narrow>::min() && number <= std::numeric_limits<Narrow>::max())
    return static_cast<Narrow>(number);
  std::string digits;
  append_decimal(digits, number, 0);
  throw value_fault(fmt::format("{} is out of range for {}", digits, field.type_name()));
}

/// By its name, or by its number where the enum is open.
int enum_number_of(std::string_view text, const proto::EnumDescriptor& type) {
  if (const auto* named = type.FindValueByName(std::string(text))) return named->number();
  const auto number = parse_bigint(text);
  if (number && std::in_range<int>(*number) &&
      (type.file()->syntax() == proto::FileDescriptor::SYNTAX_PROTO3 ||
       type.FindValueByNumber(static_cast<int>(*number)) != nullptr)) {
    return static_cast<int>(*number);
  }
  throw value_fault("its enum has no value " + in_quotes(text));
}

void write_field(proto::Message& message, const proto_field& field, raw_value given);

void write_time(proto::Message& message, const proto_node& node, std::int64_t time) {
  // The nanoseconds of a Timestamp count forwards, and those of a Duration have its sign.
  const bool borrows = node.role == proto_role::timestamp && time % proto_nanos_per_second < 0;
  const proto::Reflection& out = *message.GetReflection();
  out.SetInt64(&message, node.parts[0].descriptor,
               time / proto_nanos_per_second - (borrows ? 1 : 0));
  out.SetInt32(&message, node.parts[1].descriptor,
               static_cast<std::int32_t>(time % proto_nanos_per_second +
                                         (borrows ? proto_nanos_per_second : 0)));
}

void write_message(proto::Message& message, const proto_node& node, std::string_view raw) {
  std::string held;
  switch (node.role) {
    case proto_role::timestamp:
    case proto_role::duration: return write_time(message, node, from_raw<std::int64_t>(raw));
    case proto_role::wrapper: return write_field(message, node.parts[0], raw);
    case proto_role::json:
      append_json_of(held, node.type, raw);
      if (proto::util::JsonStringToMessage(held, &message).ok()) return;
      throw value_fault(in_quotes(held) + " is not a " + message.GetTypeName());
    case proto_role::link:
      append_converted(held, node.type, node.target->type, raw);
      return write_message(message, *node.target, held);
    case proto_role::entry:
    case proto_role::record: break;
  }
  if (node.parts.empty()) return;
  item_reader items(node.type, raw);
  for (const proto_field& part : node.parts) write_field(message, part, items.next());
}

/// Sets it, or adds it if the field is repeated.
void write_value(proto::Message& message, const proto_field& field, std::string_view raw) {
  using kind = proto::FieldDescriptor;
  using reflection = proto::Reflection;
  const kind& described = *field.descriptor;
  const reflection& out = *message.GetReflection();
  const auto put = [&](auto single, auto repeated, auto item) {
    (out.*(described.is_repeated() ? repeated : single))(&message, &described, std::move(item));
  };
  switch (described.cpp_type()) {
    case kind::CPPTYPE_BOOL: return put(&reflection::SetBool, &reflection::AddBool, raw[0] != 0);
    case kind::CPPTYPE_INT32:
      return put(&reflection::SetInt32, &reflection::AddInt32,
                 narrowed<std::int32_t>(raw, described));
    case kind::CPPTYPE_UINT32:
      return put(&reflection::SetUInt32, &reflection::AddUInt32,
                 narrowed<std::uint32_t>(raw, described));
    case kind::CPPTYPE_INT64:
      return put(&reflection::SetInt64, &reflection::AddInt64, from_raw<std::int64_t>(raw));
    case kind::CPPTYPE_UINT64:
      return put(&reflection::SetUInt64, &reflection::AddUInt64,
                 narrowed<std::uint64_t>(raw, described));
    case kind::CPPTYPE_FLOAT:
      return put(&reflection::SetFloat, &reflection::AddFloat,
                 static_cast<float>(from_raw<double>(raw)));
    case kind::CPPTYPE_DOUBLE:
      return put(&reflection::SetDouble, &reflection::AddDouble, from_raw<double>(raw));
    case kind::CPPTYPE_ENUM:
      return put(&reflection::SetEnumValue, &reflection::AddEnumValue,
                 enum_number_of(raw, *described.enum_type()));
    case kind::CPPTYPE_STRING:
      if (!is_utf8(raw)) throw value_fault("the text is not UTF-8");
      return put(&reflection::SetString, &reflection::AddString,
                 described.type() == kind::TYPE_BYTES ? bytes_of_base64(raw) : std::string(raw));
    case kind::CPPTYPE_MESSAGE: break;
  }
  proto::Message& held = described.is_repeated() ? *out.AddMessage(&message, &described)
                                                 : *out.MutableMessage(&message, &described);
  write_message(held, *field.message, raw);
}

void write_items(proto::Message& message, const proto_field& field, std::string_view raw) {
  for (item_reader items(field.type, raw); !items.at_end();) {
    const auto write_next = [&](proto::Message& into, const proto_field& part) {
      const raw_value item = items.next();
      if (!item) throw value_fault("it holds a NULL, which Protobuf cannot write");
      write_value(into, part, *item);
    };
    if (field.descriptor->is_map()) {
      proto::Message& entry = *message.GetReflection()->AddMessage(&message, field.descriptor);
      for (const proto_field& part : field.message->parts) write_next(entry, part);
    } else {
      write_next(message, field);
    }
  }
}

/// A NULL leaves the field unset.
void write_field(proto::Message& message, const proto_field& field, raw_value given) {
  const proto::FieldDescriptor& described = *field.descriptor;
  try {
    if (!given) {
      if (described.is_required()) throw value_fault("it cannot be NULL");
      return;
    }
    const proto::OneofDescriptor* const choice = described.real_containing_oneof();
    if (choice != nullptr && message.GetReflection()->HasOneof(message, choice))
      throw value_fault("another field of its oneof has a value too");
    described.is_repeated() ? write_items(message, field, *given)
                            : write_value(message, field, *given);
  } catch (const value_fault& fault) {
    throw value_fault("field " + in_quotes(described.name()) + ": " + fault.what());
  }
}

class proto_encoder final : public field_encoder {
 public:
  proto_encoder(const proto_node& root, const proto::Message& prototype, field_binding binding)
      : root_(root), message_(prototype.New()), binding_(std::move(binding)) {}

  void encode(std::span<const field_value> values, std::string& out) override {
    message_->Clear();
    write_parts(*message_, root_, binding_, values);
    proto::io::StringOutputStream bytes(&out);
    proto::io::CodedOutputStream coded(&bytes);
    // Maps are otherwise written in an order that changes from run to run.
    coded.SetSerializationDeterministic(true);
    message_->SerializePartialToCodedStream(&coded);
  }

 private:
  static void write_parts(proto::Message& message, const proto_node& node,
                          const field_binding& binding, std::span<const field_value> values) {
    const proto::Reflection& out = *message.GetReflection();
    for (std::size_t i = 0; i < binding.parts.size(); ++i) {
      const field_binding& bound = binding.parts[i];
      const proto_field& part = node.parts[i];
      if (!bound.has_values(values)) {
        write_field(message, part, std::nullopt);
      } else if (bound.slot) {
        write_field(message, part, values[*bound.slot].raw);
      } else if (const auto* choice = part.descriptor->real_containing_oneof();
                 choice != nullptr && out.HasOneof(message, choice)) {
        throw value_fault("two fields of the oneof " + in_quotes(choice->name()) + " have values");
      } else {
        write_parts(*out.MutableMessage(&message, part.descriptor), *part.message, bound, values);
      }
    }
  }

  const proto_node& root_;
  std::unique_ptr<proto::Message> message_;
  field_binding binding_;
};

}  // namespace

std::unique_ptr<field_encoder> make_proto_encoder(const proto_node& root,
                                                  const proto::Message& prototype,
                                                  field_binding binding) {
  return std::make_unique<proto_encoder>(root, prototype, std::move(binding));
}

}  // namespace cep

#endif

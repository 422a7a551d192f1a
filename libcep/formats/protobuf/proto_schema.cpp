#include "libcep/formats/protobuf/proto_schema.hpp"

#ifdef CEP_HAS_PROTOBUF

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include <fmt/core.h>
#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/avro/avro_bytes.hpp"

namespace cep {
namespace {

/// Keeps the first of what libprotobuf has to say against a file.
class proto_complaint final : public proto::io::ErrorCollector,
                              public proto::DescriptorPool::ErrorCollector {
 public:
  void AddError(int line, int /*column*/, const std::string& message) override {
    if (first_.empty()) first_ = fmt::format("line {}: {}", line + 1, message);
  }

  void AddError(const std::string& /*file*/, const std::string& element,
                const proto::Message* /*descriptor*/, ErrorLocation /*place*/,
                const std::string& message) override {
    if (first_.empty()) first_ = element + ": " + message;
  }

  void check(bool is_sound, const std::string& file) const {
    if (is_sound && first_.empty()) return;
    throw user_error(
        fmt::format("{} is not a valid Protobuf schema: {}", in_quotes(file), printable(first_)));
  }

 private:
  std::string first_;
};

proto::FileDescriptorProto parse_proto(const schema_text& file) {
  const proto::LogSilencer quiet;
  proto_complaint complaint;
  proto::io::ArrayInputStream bytes(file.text.data(), static_cast<int>(file.text.size()));
  proto::io::Tokenizer tokens(&bytes, &complaint);
  proto::compiler::Parser parser;
  parser.RecordErrorsTo(&complaint);
  proto::FileDescriptorProto parsed;
  complaint.check(parser.Parse(&tokens, &parsed), file.name);
  parsed.set_name(file.name);
  return parsed;
}

/// Null unless it is one of those that come with the library.
const proto::FileDescriptor* well_known_file(const std::string& name) {
  return name.starts_with("google/protobuf/")
             ? proto::DescriptorPool::generated_pool()->FindFileByName(name)
             : nullptr;
}

proto_role role_of(const proto::Descriptor& type) {
  using known = proto::Descriptor;
  if (type.options().map_entry()) return proto_role::entry;
  // Anyone can give a message one of these names, and other fields.
  if (well_known_file(type.file()->name()) == nullptr) return proto_role::record;
  switch (type.well_known_type()) {
    case known::WELLKNOWNTYPE_TIMESTAMP: return proto_role::timestamp;
    case known::WELLKNOWNTYPE_DURATION: return proto_role::duration;
    case known::WELLKNOWNTYPE_STRUCT:
    case known::WELLKNOWNTYPE_VALUE:
    case known::WELLKNOWNTYPE_LISTVALUE: return proto_role::json;
    default: break;
  }
  return type.file()->name().ends_with("/wrappers.proto") ? proto_role::wrapper
                                                          : proto_role::record;
}

data_type scalar_type_of(const proto::FieldDescriptor& field) {
  using kind = proto::FieldDescriptor;
  switch (field.cpp_type()) {
    case kind::CPPTYPE_BOOL: return data_type::boolean;
    case kind::CPPTYPE_INT32:
    case kind::CPPTYPE_INT64:
    case kind::CPPTYPE_UINT32: return data_type::bigint;
    case kind::CPPTYPE_UINT64: return unsigned_type;
    case kind::CPPTYPE_FLOAT:
    case kind::CPPTYPE_DOUBLE: return data_type::real;
    default: return data_type::varchar;
  }
}

void add_messages(const proto::Descriptor& type, std::vector<const proto::Descriptor*>& all) {
  all.push_back(&type);
  for (int i = 0; i < type.nested_type_count(); ++i) add_messages(*type.nested_type(i), all);
}

/// With no name, it is the one message of the file that no other has in a field.
const proto::Descriptor& message_named(const proto::FileDescriptor& file, const std::string& name) {
  std::vector<const proto::Descriptor*> all;
  for (int i = 0; i < file.message_type_count(); ++i) add_messages(*file.message_type(i), all);
  std::vector<std::string> names;
  std::vector<const proto::Descriptor*> found;
  std::set<const proto::Descriptor*> held;
  for (const proto::Descriptor* each : all) {
    if (each->full_name() == name) return *each;
    if (!each->options().map_entry()) names.push_back(each->name());
    if (name.empty() ? each->containing_type() == nullptr : each->name() == name)
      found.push_back(each);
    for (int i = 0; name.empty() && i < each->field_count(); ++i) {
      if (each->field(i)->message_type() != each) held.insert(each->field(i)->message_type());
    }
  }
  if (found.size() > 1) std::erase_if(found, [&](const auto* each) { return held.contains(each); });
  if (found.size() == 1) return *found[0];
  if (all.empty()) throw user_error("the schema has no message");
  throw user_error(name.empty() || !found.empty()
                       ? "the schema has several messages, so 'message_type' has to name one"
                       : "the schema has no message " + in_quotes(name),
                   {}, suggest(name, names));
}

const proto::Descriptor& message_at(const proto::FileDescriptor& file, const type_choice& choice) {
  const proto::Descriptor* found = nullptr;
  std::string_view selector = choice.selector;
  for (const int index : take_message_indexes(selector)) {
    if (index >= (found == nullptr ? file.message_type_count() : found->nested_type_count()))
      throw user_error("it has no message at the place that is given");
    found = found == nullptr ? file.message_type(index) : found->nested_type(index);
  }
  if (!choice.name.empty() && choice.name != found->name() && choice.name != found->full_name())
    throw user_error("the message is a " + in_quotes(found->full_name()) +
                     ", not the 'message_type'");
  return *found;
}

class proto_record_schema final : public record_schema {
 public:
  proto_record_schema(const schema_texts& texts, const type_choice& choice) {
    const proto::FileDescriptor* file = nullptr;
    for (const schema_text& each : texts) {
      file = well_known_file(each.name) != nullptr ? add_well_known(each.name)
                                                   : add_file(parse_proto(each));
    }
    type_ =
        choice.selector.empty() ? &message_named(*file, choice.name) : &message_at(*file, choice);
    root_ = &add(*type_);
    if (root_->fields.empty()) throw user_error(in_quotes(type_->full_name()) + " has no fields");
    prototype_ = factory_.GetPrototype(type_);
  }

  const std::vector<record_field>& fields() const override { return root_->fields; }

  std::unique_ptr<field_decoder> make_decoder(field_binding binding) const override {
    return make_proto_decoder(*root_, *prototype_, std::move(binding));
  }

  std::unique_ptr<field_encoder> make_encoder(field_binding binding) const override {
    return make_proto_encoder(*root_, *prototype_, std::move(binding));
  }

  std::string selector() const override {
    std::vector<int> indexes;
    for (const proto::Descriptor* each = type_; each != nullptr; each = each->containing_type())
      indexes.insert(indexes.begin(), each->index());
    // The first message of the file is written as no indexes at all.
    if (indexes == std::vector{0}) indexes.clear();
    std::string bytes;
    append_avro_size(bytes, indexes.size());
    for (const int each : indexes) append_avro_size(bytes, static_cast<std::size_t>(each));
    return bytes;
  }

 private:
  const proto::FileDescriptor* add_well_known(const std::string& name) {
    if (const auto* added = pool_.FindFileByName(name)) return added;
    proto::FileDescriptorProto copy;
    well_known_file(name)->CopyTo(&copy);
    return add_file(copy);
  }

  const proto::FileDescriptor* add_file(const proto::FileDescriptorProto& file) {
    for (const std::string& name : file.dependency()) {
      if (well_known_file(name) != nullptr) {
        add_well_known(name);
      } else if (pool_.FindFileByName(name) == nullptr) {
        // A registry leaves out the imports that it has built in, such as confluent/meta.proto.
        pool_.AllowUnknownDependencies();
      }
    }
    const proto::LogSilencer quiet;
    proto_complaint complaint;
    const proto::FileDescriptor* const built = pool_.BuildFileCollectingErrors(file, &complaint);
    complaint.check(built != nullptr, file.name());
    return built;
  }

  const proto_node& add(const proto::Descriptor& type) {
    if (const auto known = nodes_by_type_.find(&type); known != nodes_by_type_.end()) {
      if (!open_.contains(&type) || known->second->role == proto_role::json) return *known->second;
      return nodes_.emplace_back(proto_node{.role = proto_role::link, .target = known->second});
    }
    if (open_.size() > 2 * max_type_depth) throw user_error("the schema is nested too deeply");
    proto_node& node = nodes_.emplace_back(proto_node{role_of(type)});
    nodes_by_type_[&type] = &node;
    open_.insert(&type);
    for (int i = 0; i < type.field_count(); ++i) add_field(*type.field(i), node);
    open_.erase(&type);
    switch (node.role) {
      case proto_role::timestamp: node.type = data_type::timestamp; break;
      case proto_role::duration: node.type = data_type::interval; break;
      case proto_role::wrapper: node.type = node.parts[0].type; break;
      case proto_role::entry: node.type = map_type(node.parts[0].type, node.parts[1].type); break;
      case proto_role::record:
        if (!node.fields.empty()) node.type = row_type_of(node.fields);
        break;
      default: break;
    }
    return node;
  }

  void add_field(const proto::FieldDescriptor& field, proto_node& node) {
    proto_field part{&field, scalar_type_of(field)};
    // The values of a type that is not known stay bytes.
    if (field.message_type() != nullptr &&
        pool_.FindMessageTypeByName(field.message_type()->full_name()) != nullptr) {
      part.message = &add(*field.message_type());
      part.item_type = part.message->type;
    }
    part.type =
        field.is_repeated() && !field.is_map() ? array_type(part.item_type) : part.item_type;
    node.parts.push_back(part);
    // A field that has been renamed is known by its number.
    record_field made{
        .name = field.name(),
        .type = part.type,
        .aliases = {fmt::format("{}#{}", field.containing_type()->name(), field.number())},
        .is_required = field.is_required()};
    if (family_of(part.type) == type_family::row) made.parts = part.message->fields;
    made.fallback = unset_proto_value(part);
    node.fields.push_back(std::move(made));
  }

  proto::DescriptorPool pool_;
  proto::DynamicMessageFactory factory_;
  std::deque<proto_node> nodes_;
  std::map<const proto::Descriptor*, const proto_node*> nodes_by_type_;
  std::set<const proto::Descriptor*> open_;
  const proto::Descriptor* type_ = nullptr;
  const proto_node* root_ = nullptr;
  const proto::Message* prototype_ = nullptr;
};

}  // namespace

std::shared_ptr<const record_schema> compile_proto(const schema_texts& texts,
                                                   const type_choice& choice) {
  return std::make_shared<proto_record_schema>(texts, choice);
}

std::vector<std::string> proto_imports(const schema_text& file) {
  const proto::FileDescriptorProto parsed = parse_proto(file);
  std::vector<std::string> names(parsed.dependency().begin(), parsed.dependency().end());
  std::erase_if(names, [](const std::string& each) { return well_known_file(each) != nullptr; });
  return names;
}

std::vector<int> take_message_indexes(std::string_view& bytes) {
  // Confluent writes them as Avro writes numbers.
  avro_cursor in(bytes);
  std::vector<int> indexes;
  for (std::size_t left = in.read_size(); left > 0; --left)
    indexes.push_back(static_cast<int>(std::min<std::size_t>(in.read_size(), INT32_MAX)));
  bytes = in.rest();
  return indexes.empty() ? std::vector{0} : indexes;
}

}  // namespace cep

#endif

// Protobuf as a format: messages with a schema from a .proto file or a registry.
#include <set>

#include <fmt/core.h>

#include "libcep/formats/protobuf/proto_schema.hpp"
#include "libcep/formats/schemas/message_reader.hpp"
#include "libcep/formats/schemas/message_writer.hpp"

namespace cep {
namespace {

#ifdef CEP_HAS_PROTOBUF

/// Writes a .proto file for a ROW. Fields are numbered in the order of the columns.
class proto_describer {
 public:
  std::string describe(data_type row) && {
    const std::string message = message_for(row, "Row", "");
    std::string text = "syntax = \"proto3\";\n";
    for (const std::string& each : imports_)
      text += "import \"google/protobuf/" + each + ".proto\";\n";
    return text + message;
  }

 private:
  std::string message_for(data_type row, const std::string& name, const std::string& indent) {
    std::string text = indent + "message " + name + " {\n";
    int number = 0;
    for (const type_member& each : members_of(row)) {
      require_identifier(each.name);
      const type_family family = family_of(each.type);
      const bool has_items = family == type_family::array || family == type_family::map;
      const data_type item = has_items ? members_of(each.type).back().type : each.type;
      std::string type = scalar_for(item);
      if (family_of(item) == type_family::row) {
        type = each.name + "_Row";
        text += message_for(item, type, indent + "  ");
      }
      if (family == type_family::map) {
        const bool has_numbers = members_of(each.type)[0].type == data_type::bigint;
        type = fmt::format("map<{}, {}>", has_numbers ? "int64" : "string", type);
      } else {
        type.insert(0, has_items ? "repeated " : "optional ");
      }
      text += fmt::format("{}  {} {} = {};\n", indent, type, each.name, ++number);
    }
    return text + indent + "}\n";
  }

  std::string scalar_for(data_type type) {
    switch (type) {
      case data_type::boolean: return "bool";
      case data_type::bigint: return "int64";
      case data_type::real: return "double";
      case data_type::timestamp: imports_.insert("timestamp"); return "google.protobuf.Timestamp";
      case data_type::interval: imports_.insert("duration"); return "google.protobuf.Duration";
      default: return type == number_type ? "double" : "string";
    }
  }

  std::set<std::string> imports_;
};

class proto_language final : public schema_language {
 public:
  proto_language() : schema_language("Protobuf", "PROTOBUF") {}

  std::shared_ptr<const record_schema> compile(const schema_texts& texts,
                                               const type_choice& choice) const override {
    return compile_proto(texts, choice);
  }

  std::string describe(const std::vector<record_field>& fields) const override {
    return proto_describer().describe(row_type_of(fields));
  }

  std::vector<std::string> imports_of(const schema_text& file) const override {
    return proto_imports(file);
  }

  std::size_t selector_size(std::string_view bytes) const override {
    std::string_view rest = bytes;
    take_message_indexes(rest);
    return bytes.size() - rest.size();
  }

  bool has_empty_records() const override { return true; }
};

std::shared_ptr<const schema_language> built_protobuf() {
  return std::make_shared<proto_language>();
}

#else

std::shared_ptr<const schema_language> built_protobuf() { return nullptr; }

#endif

}  // namespace

format_type protobuf_format(const schema_access& access) {
  const schema_source source{built_protobuf(), "libprotobuf", "libprotobuf-dev and libprotoc-dev",
                             access};
  std::vector<setting_spec> accepts = schema_settings();
  accepts.push_back({"message_type", setting_type::text,
                     "Which message of a Protobuf schema the rows are, if it has several."});
  return {"protobuf",
          "Protobuf",
          {".pb", ".binpb"},
          std::make_shared<message_reader>(source, accepts),
          std::make_shared<message_writer>(source, "application/x-protobuf", accepts)};
}

}  // namespace cep

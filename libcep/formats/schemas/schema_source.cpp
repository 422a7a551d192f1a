#include "libcep/formats/schemas/schema_source.hpp"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

std::string text_setting(const settings& values, std::string_view name) {
  const auto* text = std::get_if<std::string>(values.find(name));
  return text != nullptr ? *text : "";
}

/// Reads a schema's file, and those that it imports.
class schema_file_reader {
 public:
  schema_file_reader(const schema_source& source, const location& where)
      : source_(source), where_(where) {}

  schema_texts read(const std::filesystem::path& path) && {
    folder_ = path.parent_path();
    add({path.filename(), source_.access.read_file(path, where_)});
    return std::move(texts_);
  }

 private:
  void add(schema_text file) {
    file.imports = source_.language->imports_of(file);
    for (const std::string& name : file.imports) {
      if (begun_.insert(name).second) add({name, imported(name, file.name)});
    }
    texts_.push_back(std::move(file));
  }

  /// Imports are written from the root of a project, which is the file's folder or one above it.
  std::string imported(const std::string& name, const std::string& importer) const {
    constexpr int max_folders_above = 8;
    std::filesystem::path folder = folder_;
    for (int above = 0; above <= max_folders_above; ++above, folder /= "..") {
      try {
        return source_.access.read_file((folder / name).lexically_normal(), where_);
      } catch (const user_error&) {
        continue;
      }
    }
    throw user_error(fmt::format("{} imports {}, which cannot be read from its folder or one above",
                                 in_quotes(importer), in_quotes(name)));
  }

  const schema_source& source_;
  const location& where_;
  std::filesystem::path folder_;
  std::set<std::string> begun_;
  schema_texts texts_;
};

}  // namespace

std::vector<setting_spec> schema_settings() {
  using type = setting_type;
  return {{"schema_file", type::path, "The schema of Avro or Protobuf: an .avsc or .proto file."},
          {"schema_registry", type::text, "The URL of a Confluent-style schema registry."},
          {"schema_subject", type::text, "The registry's subject; by default TOPIC-value."},
          {"schema_registry_user", type::text, "The user name or API key for the registry."},
          {"schema_registry_password_env", type::text,
           "The environment variable that holds the registry's password."},
          {"schema_registry_token_env", type::text,
           "The environment variable that holds a bearer token for the registry."},
          {"schema_registry_ca_file", type::path,
           "The certificates to trust for the registry, in place of the system's."}};
}

schema_source schema_source::bound_to(const stage_setup& setup) const {
  const settings& values = setup.values;
  if (!language) {
    throw user_error(fmt::format("{} needs {}, and this program was built without it",
                                 in_quotes(setup.name), library),
                     values.where(), "install " + packages + ", and build again");
  }
  schema_source bound = *this;
  bound.message_type = text_setting(values, "message_type");
  if (values.has("schema_file")) {
    const location& where = values.where("schema_file");
    at_place(where, [&] {
      bound.texts = schema_file_reader(*this, where).read(values.get<std::string>("schema_file"));
      bound.from_file = language->compile(bound.texts, {bound.message_type});
    });
  }
  if (values.has("schema_registry")) {
    bound.registry = access.open_registry(setup);
    bound.subject = text_setting(values, "schema_subject");
    const std::string topic = text_setting(values, "topic");
    if (bound.subject.empty() && !topic.empty()) bound.subject = topic + "-value";
    return bound;
  }
  for (const setting_spec& each : schema_settings()) {
    if (each.name == "schema_file" || !values.has(each.name)) continue;
    throw user_error(in_quotes(each.name) + " applies only with 'schema_registry'", values.where());
  }
  return bound;
}

std::shared_ptr<const record_schema> schema_source::compile(const registered_schema& found,
                                                            std::string_view selector) const {
  if (found.type != language->registry_type) {
    throw user_error(
        fmt::format("the schema is {}, and not {}", printable(found.type), language->title));
  }
  return language->compile(found.texts, {message_type, selector});
}

waiting_rules waiting_while_planning(const stage_setup& setup) {
  if (setup.will_run) {
    return {[&setup](const std::string& line) {
      if (setup.warn) setup.warn({line});
    }};
  }
  // Static, since g++ 12 takes a local one for uninitialised.
  static std::stop_source at_once;
  at_once.request_stop();
  return {nullptr, at_once.get_token()};
}

std::optional<std::uint32_t> schema_id_of(std::string_view message) {
  if (message.size() < schema_id_bytes || message[0] != 0) return std::nullopt;
  return __builtin_bswap32(from_raw<std::uint32_t>(message.substr(1)));
}

std::string prefix_for_schema(std::uint32_t id) {
  std::string prefix(1, '\0');
  append_raw(prefix, __builtin_bswap32(id));
  return prefix;
}

}  // namespace cep

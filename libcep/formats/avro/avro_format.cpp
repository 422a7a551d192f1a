// Avro as a format: container files, and messages with a schema from a file or a registry.
#include <utility>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/avro/avro_codec.hpp"
#include "libcep/formats/avro/avro_container.hpp"
#include "libcep/formats/avro/avro_schema.hpp"
#include "libcep/formats/schemas/message_reader.hpp"
#include "libcep/formats/schemas/message_writer.hpp"
#include "libcep/formats/schemas/row_encoder.hpp"
#include "libcep/formats/schemas/schema_parser.hpp"

namespace cep {
namespace {

#ifdef CEP_HAS_AVRO

class avro_language final : public schema_language {
 public:
  avro_language() : schema_language("Avro", "AVRO") {}

  std::shared_ptr<const record_schema> compile(const schema_texts& texts,
                                               const type_choice& /*choice*/) const override {
    return compile_avro(texts);
  }

  std::string describe(const std::vector<record_field>& fields) const override {
    return describe_type(row_type_of(fields), "row");
  }

 private:
  /// `name` is the full name that a record at this place gets.
  static std::string describe_type(data_type type, const std::string& name) {
    const auto nullable = [](data_type held, const std::string& own_name) {
      const std::string described = describe_type(held, own_name);
      return R"(["null",)" + (held == number_type ? R"("long","double")" : described) + "]";
    };
    switch (family_of(type)) {
      case type_family::decimal:
        return fmt::format(
            R"({{"type":"bytes","logicalType":"decimal","precision":{},"scale":{}}})",
            precision_of(type), scale_of(type));
      case type_family::array:
        return R"({"type":"array","items":)" + nullable(members_of(type)[0].type, name) + "}";
      case type_family::map:
        return R"({"type":"map","values":)" + nullable(members_of(type)[1].type, name) + "}";
      case type_family::row: break;
      default: return describe_plain(type);
    }
    std::string fields;
    for (const type_member& each : members_of(type)) {
      require_identifier(each.name);
      fields +=
          fmt::format(R"({}{{"name":"{}","type":{},"default":null}})", fields.empty() ? "" : ",",
                      each.name, nullable(each.type, name + "." + each.name + "_row"));
    }
    return fmt::format(R"({{"type":"record","name":"{}","fields":[{}]}})", name, fields);
  }

  static std::string describe_plain(data_type type) {
    switch (type) {
      case data_type::boolean: return R"("boolean")";
      case data_type::bigint: return R"("long")";
      case data_type::real: return R"("double")";
      case data_type::timestamp: return R"({"type":"long","logicalType":"timestamp-micros"})";
      default: return R"("string")";
    }
  }
};

class avro_reader final : public message_reader {
 public:
  using message_reader::message_reader;

  std::shared_ptr<const format_reader> bound_to(const stage_setup& setup) const override {
    auto bound = std::make_shared<avro_reader>(*this);
    bound->bind(setup);
    return bound;
  }

  void infer(std::string_view sample, std::size_t line, const read_options& options,
             inferred_schema& inferred) const override {
    const std::string file = in_quotes(options.file);
    if (!sample.starts_with(avro_magic)) {
      if (avro_magic.starts_with(sample) || source().from_file || source().registry)
        return message_reader::infer(sample, line, options, inferred);
      throw user_error(file + " does not begin with the header of an Avro file", {},
                       "for Avro messages, set 'schema_file' or 'schema_registry'");
    }
    try {
      const auto header = read_avro_header(sample);
      if (!header) return;
      const auto written = header->compile();
      set_columns({source().from_file ? source().from_file : written},
                  std::string(sample.substr(0, header->size)), options, inferred);
      inferred.preamble_bytes = header->size;
    } catch (const run_error& error) {
      throw run_error("cannot read " + file + ": " + error.what());
    } catch (const user_error& error) {
      throw run_error("cannot read " + file + ": " + in_one_line(error.problems().front()));
    }
  }

  std::unique_ptr<framer> make_framer(const text_layout& layout,
                                      const read_options& /*options*/) const override {
    return make_avro_framer(layout);
  }

  std::unique_ptr<chunk_parser> make_parser(const parse_request& request) const override {
    return schema_layout::decode(request.layout.details).header.empty()
               ? message_reader::make_parser(request)
               : make_container_parser(request);
  }

  std::string_view as_records(std::string_view message, std::string& scratch) const override {
    return message.starts_with(avro_magic) ? message : message_reader::as_records(message, scratch);
  }
};

class avro_file_writer final : public format_writer {
 public:
  avro_file_writer(schema_source source, const writer_traits& usual)
      : format_writer(
            {.media_type = usual.media_type, .accepts = usual.accepts, .has_one_header = true}),
        source_(std::move(source)) {}

  std::unique_ptr<row_writer> make_writer(const write_request& request,
                                          bool /*on_terminal*/) const override {
    return make_container_writer(source_, request);
  }

 private:
  schema_source source_;
};

class avro_writer final : public message_writer {
 public:
  using message_writer::message_writer;

  std::shared_ptr<const format_writer> bound_to(const stage_setup& sink,
                                                bool is_file) const override {
    if (is_file && !sink.values.has("schema_registry")) {
      return std::make_shared<avro_file_writer>(with_written_schema(source().bound_to(sink), sink),
                                                traits);
    }
    if (sink.values.has("avro_codec")) {
      throw user_error("'avro_codec' applies to container files, and this sink writes messages",
                       sink.values.where("avro_codec"));
    }
    return message_writer::bound_to(sink, is_file);
  }
};

std::shared_ptr<const schema_language> built_avro() { return std::make_shared<avro_language>(); }

#else

using avro_reader = message_reader;
using avro_writer = message_writer;

std::shared_ptr<const schema_language> built_avro() { return nullptr; }

#endif

}  // namespace

format_type avro_format(const schema_access& access) {
  const schema_source source{built_avro(), "libavro", "libavro-dev and libsnappy-dev", access};
  std::vector<setting_spec> writing = schema_settings();
  writing.push_back({.name = "avro_codec",
                     .description = "How the blocks of an Avro file are compressed.",
                     .choices = avro_codecs()});
  return {"avro",
          "Avro",
          {".avro"},
          std::make_shared<avro_reader>(source, schema_settings()),
          std::make_shared<avro_writer>(source, "application/avro", writing)};
}

}  // namespace cep

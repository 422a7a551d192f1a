#include "libcep/formats/schemas/message_writer.hpp"

#include <optional>
#include <utility>

#include "libcep/formats/record_reader.hpp"
#include "libcep/formats/schemas/message_parser.hpp"
#include "libcep/formats/schemas/row_encoder.hpp"

namespace cep {
namespace {

/// What stands before each record.
std::string registered_prefix(const schema_source& source, const waiting_rules& waiting) {
  if (!source.registry) return {};
  const std::uint32_t id =
      source.registry->add(source.subject, {source.language->registry_type, source.texts}, waiting);
  return prefix_for_schema(id) + source.from_file->selector();
}

class message_row_writer final : public row_writer {
 public:
  message_row_writer(schema_source source, const write_request& request)
      : source_(std::move(source)), encoder_(source_.from_file, request.inputs) {}

  /// A message that names its schema may follow one of any other.
  std::string form() const override {
    return source_.language->title + (source_.registry ? "" : source_.texts.back().text);
  }

  void write(std::span<const batch> inputs, std::span<const row_run> runs,
             buffer<char>& out) override {
    // The registry's client has known it since the sink was planned.
    if (!prefix_) prefix_ = registered_prefix(source_, {});
    const std::string& prefix = *prefix_;
    std::string message;
    std::string framed;
    encoder_.encode(inputs, runs, [&](std::string_view record) {
      framed.clear();
      append_framed(record_framing::message, message.assign(prefix).append(record), framed);
      out.append(framed);
    });
  }

 private:
  schema_source source_;
  row_encoder encoder_;
  std::optional<std::string> prefix_;
};

}  // namespace

message_writer::message_writer(schema_source source, std::string media_type,
                               std::vector<setting_spec> accepts)
    : format_writer({.media_type = std::move(media_type),
                     .is_one_per_message = true,
                     .accepts = std::move(accepts)}),
      source_(std::move(source)) {}

std::shared_ptr<const format_writer> message_writer::bound_to(const stage_setup& sink,
                                                              bool /*is_file*/) const {
  const settings& values = sink.values;
  schema_source source = source_.bound_to(sink);
  if (!source.from_file && !source.registry) {
    throw user_error(source.language->title + " messages need a schema that their readers can have",
                     values.where(), "set 'schema_file' or 'schema_registry'");
  }
  if (source.registry && source.subject.empty()) {
    throw user_error("the registry needs a subject for the schema", values.where(),
                     "set 'schema_subject'");
  }
  source = with_written_schema(std::move(source), sink);
  // A schema that the rows do not suit must not be registered.
  for (const stage_input& input : sink.inputs) row_encoder(source.from_file, {input.columns});
  if (sink.will_run) registered_prefix(source, waiting_while_planning(sink));
  return std::make_shared<message_writer>(std::move(source), traits.media_type, traits.accepts);
}

std::unique_ptr<row_writer> message_writer::make_writer(const write_request& request,
                                                        bool /*on_terminal*/) const {
  if (!source_.from_file) throw user_error("only a sink with a schema can write this format");
  return std::make_unique<message_row_writer>(source_, request);
}

std::unique_ptr<framer> message_writer::make_framer(const write_request& /*request*/) const {
  return make_message_framer();
}

std::string_view message_writer::as_message(std::string_view record) const {
  return unframed(record_framing::message, record);
}

}  // namespace cep

// The reading half of a format whose messages have a schema.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "libcep/formats/format.hpp"
#include "libcep/formats/schemas/schema_source.hpp"

namespace cep {

class message_reader : public format_reader {
 public:
  message_reader(schema_source source, const std::vector<setting_spec>& accepts);

  std::shared_ptr<const format_reader> bound_to(const stage_setup& setup) const override;
  void infer(std::string_view sample, std::size_t line, const read_options& options,
             inferred_schema& inferred) const override;
  std::unique_ptr<framer> make_framer(const text_layout& layout,
                                      const read_options& options) const override;
  std::unique_ptr<chunk_parser> make_parser(const parse_request& request) const override;
  std::string_view as_records(std::string_view message, std::string& scratch) const override;

 protected:
  using version_list = std::vector<std::shared_ptr<const record_schema>>;

  const schema_source& source() const { return source_; }
  /// Makes this the reader of one source. A topology that will run waits here for its registry.
  void bind(const stage_setup& setup);
  /// The columns are the declared ones, or else those that any of the versions has.
  static void set_columns(const version_list& versions, const std::string& header,
                          const read_options& options, inferred_schema& inferred);

 private:
  std::shared_ptr<const record_schema> latest_version(const settings& values) const;
  version_list sampled_versions(std::string_view sample) const;

  schema_source source_;
  /// It has no `warn`, since that of planning does not last.
  waiting_rules waiting_;
};

}  // namespace cep

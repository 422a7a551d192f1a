// The writing half of a format whose messages have a schema.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "libcep/formats/format.hpp"
#include "libcep/formats/schemas/schema_source.hpp"

namespace cep {

class message_writer : public format_writer {
 public:
  message_writer(schema_source source, std::string media_type, std::vector<setting_spec> accepts);

  /// A topology that will run registers the schema here, and waits for the registry if it has to.
  std::shared_ptr<const format_writer> bound_to(const stage_setup& sink,
                                                bool is_file) const override;
  std::unique_ptr<row_writer> make_writer(const write_request& request,
                                          bool on_terminal) const override;
  std::unique_ptr<framer> make_framer(const write_request& request) const override;
  std::string_view as_message(std::string_view record) const override;

 protected:
  const schema_source& source() const { return source_; }

 private:
  schema_source source_;
};

}  // namespace cep

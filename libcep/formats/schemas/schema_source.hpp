// Where the schemas of one source or sink come from, as its settings say.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/formats/schemas/record_schema.hpp"
#include "libcep/formats/schemas/schema_formats.hpp"

namespace cep {

/// Those that both formats take, in sources and sinks alike.
std::vector<setting_spec> schema_settings();

struct schema_source {
  /// Null if the program was built without the format's library.
  std::shared_ptr<const schema_language> language;
  /// That library, and the Debian packages that the build needs for it.
  std::string library;
  std::string packages;
  schema_access access;

  // The rest is set by bound_to.

  /// Those of `schema_file`, if it is set.
  schema_texts texts;
  std::shared_ptr<const record_schema> from_file;
  std::shared_ptr<schema_registry> registry;
  /// Empty if neither `schema_subject` nor a topic gives one.
  std::string subject;
  std::string message_type;

  /// Reads the file, but does not contact the registry. Throws user_error.
  schema_source bound_to(const stage_setup& setup) const;
  /// Throws user_error if it is damaged or in another language.
  std::shared_ptr<const record_schema> compile(const registered_schema& found,
                                               std::string_view selector) const;
};

/// A topology that will not run gives the registry one try. It refers to the setup.
waiting_rules waiting_while_planning(const stage_setup& setup);

/// In Confluent's wire format, a message begins with a zero and its schema's id.
inline constexpr std::size_t schema_id_bytes = 5;
std::optional<std::uint32_t> schema_id_of(std::string_view message);
std::string prefix_for_schema(std::uint32_t id);

}  // namespace cep

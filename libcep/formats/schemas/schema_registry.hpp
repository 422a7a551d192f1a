// What the formats ask of a Confluent-style schema registry. Its client is in actors/.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "libcep/formats/chunk_parser.hpp"

namespace cep {

struct schema_text {
  /// What other texts import it as.
  std::string name;
  std::string text;
  std::vector<std::string> imports;
};

/// Each comes after those that it imports, so the last is the schema itself.
using schema_texts = std::vector<schema_text>;

struct registered_schema {
  /// AVRO, PROTOBUF or JSON.
  std::string type;
  schema_texts texts;
};

/// Null stands for a schema that the registry does not have.
using schemas_by_id = std::map<std::uint32_t, std::shared_ptr<const registered_schema>>;

/// Goes on in another thread until it is done or destroyed.
class schema_lookup {
 public:
  virtual ~schema_lookup() = default;

  virtual bool is_done() const = 0;
  /// Once it is done. Throws run_error if it was given up.
  virtual schemas_by_id take() = 0;
};

/// Any thread may call any member. All but look_up block while the registry is down, and throw
/// user_error if they give up or are refused.
class schema_registry {
 public:
  virtual ~schema_registry() = default;

  virtual void reach(const waiting_rules& waiting) = 0;
  /// Each gives null if there is none.
  virtual std::shared_ptr<const registered_schema> schema_of(std::uint32_t id,
                                                             const waiting_rules& waiting) = 0;
  virtual std::shared_ptr<const registered_schema> latest_of(const std::string& subject,
                                                             const waiting_rules& waiting) = 0;
  /// Registers it unless the subject has it already, and gives its id.
  virtual std::uint32_t add(const std::string& subject, const registered_schema& added,
                            const waiting_rules& waiting) = 0;

  /// It waits through refusals too, since rows would be lost otherwise.
  virtual std::unique_ptr<schema_lookup> look_up(std::vector<std::uint32_t> ids,
                                                 const waiting_rules& waiting) = 0;
};

}  // namespace cep

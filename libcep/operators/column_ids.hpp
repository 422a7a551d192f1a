// Saved state knows a column by an id for how it derives from a source's columns, which an alias
// keeps and another expression under the same name does not. The planner works the ids out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "libcep/data/schema.hpp"
#include "libcep/flow/stage_identity.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

/// One for each column of a schema. Columns that share an id have the same values.
using column_ids = std::vector<std::uint64_t>;

/// Gives ids to things that differ although they derive alike: each after the first gets another.
class distinct_ids {
 public:
  explicit distinct_ids(const column_ids& taken = {});
  std::uint64_t claim(std::uint64_t id);

 private:
  std::unordered_map<std::uint64_t, std::uint64_t> uses_;
};

/// By name and type.
column_ids source_ids(const schema& columns);

/// Every plan_ function of an operator takes its input's ids so: with none, it reads a source.
column_ids or_source_ids(column_ids given, const schema& input);

column_ids pick_ids(const column_ids& ids, std::span<const std::size_t> columns);

/// Lists the flagged columns as held, each id once.
void add_held_columns(const schema& input, const column_ids& ids, const column_mask& held,
                      stage_identity& identity);

/// For each of `own`, where it is in `saved`. Equal ids pair off in order.
std::vector<std::optional<std::size_t>> find_ids(const column_ids& own, const column_ids& saved);

void write_ids(encoder& out, const column_ids& ids);

/// Reads nothing unless write_ids wrote what comes next, which tells its entry from any other of a
/// stage. Format 1 has no ids, and goes by names or places.
std::optional<column_ids> read_ids(decoder& in);

}  // namespace cep

#include "actors/connectors/sink/row_addresses.hpp"

#include <utility>

#include "libcep/data/raw_text.hpp"
#include "libcep/operators/sink/sink_format.hpp"

namespace cep {

std::vector<address_columns> find_address_columns(const stage_setup& setup, sink_abilities can) {
  const settings& values = setup.values;
  const bool has_topic = can.has_topics && values.has("topic_column");
  const bool has_key = can.has_keys && values.has("key");
  std::vector<address_columns> found;
  if (!has_topic && !has_key) return found;
  for (stage_input input : setup.inputs) {
    address_columns& own = found.emplace_back();
    if (has_key) own.key = listed_columns(values, "key", input);
    for (const std::size_t each : own.key) own.key_fields.push_back(input.columns[each]);
    if (!has_topic) continue;
    input.where = values.where("topic_column");
    own.topic = input.require(values.get<std::string>("topic_column"), data_type::varchar);
  }
  return found;
}

address_reader::address_reader(address_columns columns)
    : columns_(std::move(columns)), key_writer_(make_json_lines_writer({columns_.key_fields})) {}

row_address address_reader::read(const batch& row) {
  const row_index index = row.rows().front();
  row_address address;
  if (columns_.topic && !row.column_at(*columns_.topic).is_null(index)) {
    address.topic = row.column_at(*columns_.topic).text(index);
  }
  if (columns_.key.size() == 1) {
    const column& key = row.column_at(columns_.key.front());
    if (!key.is_null(index)) address.key = shown_text(key, index);
  } else if (!columns_.key.empty()) {
    std::vector<column> parts;
    parts.reserve(columns_.key.size());
    for (const std::size_t each : columns_.key) parts.push_back(row.column_at(each));
    const batch key = row.with_columns(std::move(parts));
    const row_run one{0, 1};
    buffer<char> line;
    key_writer_->write({&key, 1}, {&one, 1}, line);
    address.key.emplace(line.data(), line.size() - 1);
  }
  return address;
}

}  // namespace cep

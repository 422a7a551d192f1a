#include "libcep/arrow/arrow_export.hpp"

#include <cerrno>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "libcep/data/column_builder.hpp"
#include "libcep/data/decimal.hpp"
#include "libcep/data/dynamic.hpp"
#include "libcep/data/nested.hpp"
#include "libcep/data/raw_text.hpp"
#include "libcep/diagnostics/error.hpp"

namespace cep {
namespace {

/// A consumer may take a child away, so each is released on its own.
template <class Struct>
struct exported_children {
  std::vector<arrow_owned<Struct>> owned;
  std::vector<Struct*> pointers;

  Struct** list() {
    for (arrow_owned<Struct>& each : owned) pointers.push_back(each.get());
    return pointers.data();
  }
};

/// Makes the structure the owner of `parts`.
template <class Struct, class Parts>
arrow_owned<Struct> owning(Struct made, std::unique_ptr<Parts> parts) {
  made.private_data = parts.release();
  made.release = [](Struct* self) {
    delete static_cast<Parts*>(self->private_data);
    self->release = nullptr;
  };
  return arrow_owned<Struct>(&made);
}

struct schema_parts {
  std::string format;
  std::string name;
  exported_children<ArrowSchema> children;
};

arrow_owned<ArrowSchema> finish_schema(schema_parts given, std::int64_t flags) {
  auto parts = std::make_unique<schema_parts>(std::move(given));
  const ArrowSchema made{.format = parts->format.c_str(),
                         .name = parts->name.c_str(),
                         .flags = flags,
                         .n_children = std::ssize(parts->children.owned),
                         .children = parts->children.list()};
  return owning(made, std::move(parts));
}

std::string arrow_format_of(data_type type) {
  switch (family_of(type)) {
    case type_family::decimal: return fmt::format("d:{},{}", precision_of(type), scale_of(type));
    case type_family::number: return "g";
    case type_family::variant: return "u";
    case type_family::array: return "+l";
    case type_family::map: return "+m";
    case type_family::row: return "+s";
    case type_family::plain: break;
  }
  switch (type) {
    case data_type::boolean: return "b";
    case data_type::bigint: return "l";
    case data_type::real: return "g";
    case data_type::timestamp: return "tsn:UTC";
    case data_type::interval: return "tDn";
    default: return "u";
  }
}

data_type counts_map_type() { return map_type(data_type::bigint, data_type::bigint); }

arrow_owned<ArrowSchema> export_type(std::string name, data_type type,
                                     std::int64_t flags = ARROW_FLAG_NULLABLE) {
  if (type == data_type::map) type = counts_map_type();
  schema_parts parts{arrow_format_of(type), std::move(name)};
  if (family_of(type) == type_family::map) {
    schema_parts entries{"+s", "entries"};
    entries.children.owned.push_back(export_type("key", item_type(type, 0), 0));
    entries.children.owned.push_back(export_type("value", item_type(type, 1)));
    parts.children.owned.push_back(finish_schema(std::move(entries), 0));
  } else if (is_nested(type)) {
    const bool is_array = family_of(type) == type_family::array;
    for (const type_member& each : members_of(type))
      parts.children.owned.push_back(export_type(is_array ? "item" : each.name, each.type));
  }
  return finish_schema(std::move(parts), flags);
}

struct array_parts {
  /// The first is the validity bitmap.
  std::vector<shared_span<char>> buffers{{}};
  exported_children<ArrowArray> children;
  std::vector<const void*> pointers;
};

arrow_owned<ArrowArray> finish_array(array_parts given, std::size_t rows, std::int64_t nulls = 0) {
  // Some consumers take no null pointer, even for an empty buffer.
  static constexpr std::int64_t nothing = 0;
  auto parts = std::make_unique<array_parts>(std::move(given));
  for (const shared_span<char>& each : parts->buffers) {
    const void* const if_empty = parts->pointers.empty() ? nullptr : &nothing;
    parts->pointers.push_back(each.empty() ? if_empty : each.data());
  }
  const ArrowArray made{.length = static_cast<std::int64_t>(rows),
                        .null_count = nulls,
                        .n_buffers = std::ssize(parts->pointers),
                        .n_children = std::ssize(parts->children.owned),
                        .buffers = parts->pointers.data(),
                        .children = parts->children.list()};
  return owning(made, std::move(parts));
}

/// `convert(raw, out)` appends each value that is not NULL as the other type holds it.
template <class Convert>
column recast(const column& values, data_type type, const Convert& convert) {
  column_builder made(type);
  std::string raw;
  for (row_index row = 0; row < values.size(); ++row) {
    if (values.is_null(row)) {
      made.append_null();
      continue;
    }
    raw.clear();
    convert(values.raw(row), raw);
    made.append_raw(raw);
  }
  return made.finish();
}

void number_as_double(std::string_view raw, std::string& out) {
  const dynamic_number number = dynamic_number::read(raw);
  if (number.is_whole() && static_cast<unscaled>(number.real) != number.whole) {
    throw run_error(fmt::format(
        "the NUMBER {} would be rounded as Arrow's float64; declare or cast its column as a BIGINT",
        number.whole));
  }
  append_raw(out, number.real);
}

void variant_as_json(std::string_view raw, std::string& out) {
  append_json_of(out, variant_type, raw);
}

void counts_as_items(std::string_view raw, std::string& out) {
  for (std::size_t at = 0; at < raw.size(); at += sizeof(std::int64_t))
    append_item(out, data_type::bigint, raw.substr(at, sizeof(std::int64_t)));
}

shared_span<char> packed_bits(std::span<const std::uint8_t> flags) {
  buffer<std::uint8_t> bits((flags.size() + 7) / 8, 0);
  for (std::size_t i = 0; i < flags.size(); ++i)
    bits[i / 8] |= static_cast<std::uint8_t>((flags[i] & 1U) << i % 8);
  return bits.share().as<char>();
}

shared_span<char> wide_digits(const column& values) {
  buffer<unscaled> digits(values.size());
  for (std::size_t row = 0; row < values.size(); ++row)
    digits[row] = values.is_null(row) ? 0 : unscaled_of(values.raw(row));
  return digits.share().as<char>();
}

void require_short_offsets(std::size_t end) {
  if (end > INT32_MAX)
    throw run_error("one batch holds over 2 GiB in a column; lower engine.batch_rows");
}

arrow_owned<ArrowArray> export_column(const column& values);

void export_items(const column& values, array_parts& parts) {
  const type_family family = family_of(values.type());
  std::vector<column_builder> members;
  for (const type_member& each : members_of(values.type())) members.emplace_back(each.type);
  buffer<std::uint32_t> offsets(1, 0);
  for (std::size_t row = 0; row < values.size(); ++row) {
    item_reader items(values.type(), values.is_null(row) ? "" : values.raw(row));
    // Even a NULL ROW has a place in each of its fields.
    for (bool is_due = family == type_family::row;
         std::exchange(is_due, false) || !items.at_end();) {
      for (column_builder& member : members) {
        const raw_value item = items.at_end() ? raw_value() : items.next();
        item ? member.append_raw(*item) : member.append_null();
      }
    }
    require_short_offsets(members[0].size());
    offsets.push_back(static_cast<std::uint32_t>(members[0].size()));
  }
  array_parts entries;
  array_parts& parent = family == type_family::map ? entries : parts;
  for (column_builder& member : members)
    parent.children.owned.push_back(export_column(member.finish()));
  if (family == type_family::map)
    parts.children.owned.push_back(finish_array(std::move(entries), offsets.back()));
  if (family != type_family::row) parts.buffers.push_back(offsets.share().as<char>());
}

arrow_owned<ArrowArray> export_column(const column& values) {
  const data_type type = values.type();
  if (type == number_type) return export_column(recast(values, data_type::real, number_as_double));
  if (type == variant_type)
    return export_column(recast(values, data_type::varchar, variant_as_json));
  if (type == data_type::map)
    return export_column(recast(values, counts_map_type(), counts_as_items));
  array_parts parts;
  std::int64_t nulls = 0;
  for (std::size_t row = 0; values.may_have_nulls() && row < values.size(); ++row)
    nulls += values.is_null(row) ? 1 : 0;
  if (nulls > 0) parts.buffers[0] = values.validity().as<char>();
  if (is_nested(type)) {
    export_items(values, parts);
  } else if (is_decimal(type)) {
    parts.buffers.push_back(wide_digits(values));
  } else if (type == data_type::boolean) {
    parts.buffers.push_back(packed_bits(values.booleans()));
  } else {
    if (type == data_type::varchar) {
      require_short_offsets(values.offsets().back());
      parts.buffers.push_back(values.offsets().as<char>());
    }
    parts.buffers.push_back(values.bytes());
  }
  return finish_array(std::move(parts), values.size(), nulls);
}

struct stream_parts {
  std::function<schema()> columns;
  std::function<std::optional<batch>()> next;
  std::string error;

  static stream_parts& of(ArrowArrayStream* stream) {
    return *static_cast<stream_parts*>(stream->private_data);
  }

  template <class Step>
  int attempt(const Step& step) {
    try {
      step(*this);
      return 0;
    } catch (const std::exception& thrown) {
      error = thrown.what();
      return EIO;
    }
  }
};

}  // namespace

arrow_owned<ArrowSchema> to_arrow(const schema& columns) {
  schema_parts parts{"+s"};
  for (const field& each : columns)
    parts.children.owned.push_back(export_type(each.name, each.type));
  return finish_schema(std::move(parts), 0);
}

arrow_owned<ArrowArray> to_arrow(const batch& rows) {
  array_parts parts;
  for (const column& each : rows.columns()) {
    CEP_ASSERT(each.present());
    parts.children.owned.push_back(
        export_column(rows.size() == rows.stored_rows() ? each : take(each, rows.rows())));
  }
  return finish_array(std::move(parts), rows.size());
}

arrow_owned<ArrowArrayStream> make_arrow_stream(std::function<schema()> columns,
                                                std::function<std::optional<batch>()> next) {
  const ArrowArrayStream made{
      .get_schema =
          [](ArrowArrayStream* self, ArrowSchema* out) {
            return stream_parts::of(self).attempt(
                [out](stream_parts& parts) { to_arrow(parts.columns()).move_to(out); });
          },
      .get_next =
          [](ArrowArrayStream* self, ArrowArray* out) {
            return stream_parts::of(self).attempt([out](stream_parts& parts) {
              const std::optional<batch> rows = parts.next();
              (rows ? to_arrow(*rows) : arrow_owned<ArrowArray>()).move_to(out);
            });
          },
      .get_last_error =
          [](ArrowArrayStream* self) { return stream_parts::of(self).error.c_str(); }};
  return owning(made,
                std::make_unique<stream_parts>(stream_parts{std::move(columns), std::move(next)}));
}

}  // namespace cep

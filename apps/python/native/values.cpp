#include "apps/python/native/values.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <set>
#include <string>
#include <utility>

#include <cep/arrow.hpp>
#include <cep/document.hpp>
#include <datetime.h>

namespace cep::python {
namespace {

py::object stolen(PyObject* made) {
  if (made == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(made);
}

/// Reads the arrays that to_arrow makes, since only those show the parts of a nested value.
class value_reader {
 public:
  py::object read(data_type type, const ArrowArray& array, std::size_t row) const {
    if (array.null_count > 0 && !bit(array, 0, row)) return py::none();
    if (type == data_type::map) type = map_type(data_type::bigint, data_type::bigint);
    switch (family_of(type)) {
      case type_family::plain: return plain(type, array, row);
      case type_family::decimal: return decimal(element<__int128_t>(array, row), scale_of(type));
      case type_family::number: return py::float_(element<double>(array, row));
      case type_family::variant: return parse_json_(plain(data_type::varchar, array, row));
      case type_family::row: return fields(type, array, row);
      default: return items(type, array, row);
    }
  }

  /// Arrow would make a whole one a float.
  py::object number(const column& values, row_index row) const {
    if (values.is_null(row)) return py::none();
    const auto text = std::get<std::string>(value_at(values, row));
    if (const auto whole = parse_bigint(text)) return py::int_(*whole);
    return py::float_(py::str(text));
  }

 private:
  static bool bit(const ArrowArray& array, int buffer_index, std::size_t row) {
    return (static_cast<const char*>(array.buffers[buffer_index])[row / 8] >> row % 8 & 1) != 0;
  }

  template <class T>
  static T element(const ArrowArray& array, std::size_t row) {
    return static_cast<const T*>(array.buffers[1])[row];
  }

  py::object plain(data_type type, const ArrowArray& array, std::size_t row) const {
    switch (type) {
      case data_type::boolean: return py::bool_(bit(array, 1, row));
      case data_type::bigint: return py::int_(element<std::int64_t>(array, row));
      case data_type::real: return py::float_(element<double>(array, row));
      case data_type::timestamp: return time(element<timestamp>(array, row));
      case data_type::interval: return length(element<std::int64_t>(array, row));
      default: break;
    }
    const char* const bytes = static_cast<const char*>(array.buffers[2]);
    return to_text(
        {bytes + element<std::int32_t>(array, row), bytes + element<std::int32_t>(array, row + 1)});
  }

  py::object time(timestamp when) const {
    const civil_time shown = to_civil(when);
    return stolen(times_->DateTime_FromDateAndTime(
        shown.year, shown.month, shown.day, shown.hour, shown.minute, shown.second,
        shown.nanosecond / 1'000, times_->TimeZone_UTC, times_->DateTimeType));
  }

  py::object length(std::int64_t nanos) const {
    constexpr std::int64_t in_second = 1'000'000;
    constexpr std::int64_t in_day = 86'400 * in_second;
    const std::int64_t micros = floor_divide(nanos, 1'000);
    return stolen(times_->Delta_FromDelta(
        static_cast<int>(micros / in_day), static_cast<int>(micros % in_day / in_second),
        static_cast<int>(micros % in_second), 1, times_->DeltaType));
  }

  /// From text, since arithmetic on a Decimal rounds.
  py::object decimal(__int128_t digits, int scale) const {
    const py::object whole = py::int_(static_cast<std::int64_t>(digits >> 64U)) << py::int_(64) |
                             py::int_(static_cast<std::uint64_t>(digits));
    return decimal_(py::str("{}E-{}").format(whole, scale));
  }

  py::object fields(data_type type, const ArrowArray& array, std::size_t row) const {
    py::dict made;
    ArrowArray** child = array.children;
    for (const type_member& each : members_of(type))
      made[to_text(each.name)] = read(each.type, **child++, row);
    return made;
  }

  py::object items(data_type type, const ArrowArray& array, std::size_t row) const {
    const auto members = members_of(type);
    const ArrowArray& all = *array.children[0];
    const std::size_t first = element<std::uint32_t>(array, row);
    const std::size_t end = element<std::uint32_t>(array, row + 1);
    if (family_of(type) == type_family::array) {
      py::list made;
      for (std::size_t i = first; i < end; ++i) made.append(read(members[0].type, all, i));
      return made;
    }
    py::dict made;
    for (std::size_t i = first; i < end; ++i)
      made[read(members[0].type, *all.children[0], i)] = read(members[1].type, *all.children[1], i);
    return made;
  }

  static const PyDateTime_CAPI* import_times() {
    if (PyDateTimeAPI == nullptr)
      PyDateTime_IMPORT;  // NOLINT(cppcoreguidelines-pro-type-cstyle-cast)
    if (PyDateTimeAPI == nullptr) throw py::error_already_set();
    return PyDateTimeAPI;
  }

  const PyDateTime_CAPI* times_ = import_times();
  py::object decimal_ = py::module_::import("decimal").attr("Decimal");
  py::object parse_json_ = py::module_::import("json").attr("loads");
};

void append_python_value(column_builder& values, py::handle item) {
  const data_type type = values.type();
  if (item.is_none()) return values.append_null();
  if (type == data_type::boolean) return values.append(item.cast<bool>());
  if (type == data_type::real) return values.append(item.cast<double>());
  if (!py::isinstance<py::str>(item)) return values.append(item.cast<std::int64_t>());
  const std::string text = py::reinterpret_borrow<py::str>(item);
  if (type != data_type::timestamp) return append_value(values, text);
  const auto time = parse_timestamp(text);
  if (!time) throw user_error(in_quotes(text) + " is no TIMESTAMP");
  values.append(*time);
}

}  // namespace

py::list to_dicts(const schema& fields, const batch& rows) {
  const value_reader reader;
  std::vector<py::dict> dicts(rows.size());
  std::set<std::string_view> names;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (!names.insert(fields[i].name).second) {
      throw user_error("a dict cannot hold two columns " + in_quotes(fields[i].name), {},
                       "rename one with AS");
    }
    const py::str name = to_text(fields[i].name);
    const column& values = rows.column_at(i);
    if (values.type() == number_type) {
      for (row_index row = 0; row < dicts.size(); ++row)
        dicts[row][name] = reader.number(values, row);
      continue;
    }
    const auto record = to_arrow(rows.with_columns({values}));
    for (std::size_t row = 0; row < dicts.size(); ++row)
      dicts[row][name] = reader.read(values.type(), *(*record).children[0], row);
  }
  py::list all;
  for (const py::dict& each : dicts) all.append(each);
  return all;
}

py::list to_texts(const batch& rows, std::size_t most) {
  constexpr std::size_t shown_characters = 80;
  py::list all;
  for (const row_index row : rows.rows().first(std::min(most, rows.size()))) {
    py::list texts;
    for (const column& values : rows.columns())
      texts.append(to_text(printable(format_value(value_at(values, row)), shown_characters)));
    all.append(texts);
  }
  return all;
}

batch to_batch(const schema& fields, const std::vector<py::list>& values) {
  std::vector<column> columns;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    column_builder made(fields[i].type);
    try {
      for (const py::handle item : values.at(i)) append_python_value(made, item);
    } catch (const user_error& error) {
      throw user_error("in the column " + in_quotes(fields[i].name) + ", " +
                       error.problems().front().message);
    }
    columns.push_back(made.finish());
  }
  return {std::move(columns), {buffer<timestamp>(values.at(0).size(), start_of_time).share()}};
}

}  // namespace cep::python

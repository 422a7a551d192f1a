#include "libcep/data/value.hpp"

#include "libcep/data/raw_text.hpp"
#include "libcep/diagnostics/error.hpp"

namespace cep {

value value_at(const column& values, row_index row) {
  if (values.is_null(row)) return {};
  if (!is_plain(values.type())) {
    std::string text;
    if (values.type() == variant_type) {
      append_json_of(text, variant_type, values.raw(row));
    } else {
      append_text_of(text, values.type(), values.raw(row));
    }
    return text;
  }
  switch (values.type()) {
    case data_type::boolean: return values.booleans()[row] != 0;
    case data_type::bigint: return values.integers()[row];
    case data_type::real: return values.reals()[row];
    case data_type::varchar: return std::string(values.text(row));
    case data_type::timestamp: return from_nanos(values.integers()[row]);
    case data_type::interval: return duration(values.integers()[row]);
    case data_type::map: {
      const auto entries = values.entries(row);
      return std::vector<map_entry>(entries.begin(), entries.end());
    }
  }
  CEP_UNREACHABLE();
}

void append_value(column_builder& builder, const value& item) {
  if (!is_plain(builder.type()) && !is_null(item)) {
    std::string raw;
    if (const char* fault = read_raw(raw, builder.type(), std::get<std::string>(item))) {
      throw user_error("a value is no " + std::string(to_string(builder.type())) + ": " + fault);
    }
    return builder.append_raw(raw);
  }
  CEP_ASSERT(is_null(item) || type_of(item) == builder.type());
  std::visit(
      [&]<class T>(const T& held) {
        if constexpr (std::is_same_v<T, std::monostate>) {
          builder.append_null();
        } else {
          builder.append(held);
        }
      },
      item);
}

}  // namespace cep

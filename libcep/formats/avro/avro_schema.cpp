#include "libcep/formats/avro/avro_schema.hpp"

#ifdef CEP_HAS_AVRO

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <utility>

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "libcep/data/decimal.hpp"
#include "libcep/data/parse_value.hpp"
#include "libcep/data/raw_text.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/charset.hpp"
#include "libcep/formats/schemas/json_lookup.hpp"

namespace cep {
namespace {

constexpr std::size_t uuid_bytes = 16;

struct logical_time {
  std::string_view name;
  avro_type_t kind;
  data_type type;
  std::int64_t unit_nanos;
};

constexpr auto logical_times = std::to_array<logical_time>({
    {"date", AVRO_INT32, data_type::timestamp, 86'400'000'000'000},
    {"time-millis", AVRO_INT32, data_type::interval, 1'000'000},
    {"time-micros", AVRO_INT64, data_type::interval, 1'000},
    {"timestamp-millis", AVRO_INT64, data_type::timestamp, 1'000'000},
    {"timestamp-micros", AVRO_INT64, data_type::timestamp, 1'000},
    {"timestamp-nanos", AVRO_INT64, data_type::timestamp, 1},
    {"local-timestamp-millis", AVRO_INT64, data_type::timestamp, 1'000'000},
    {"local-timestamp-micros", AVRO_INT64, data_type::timestamp, 1'000},
    {"local-timestamp-nanos", AVRO_INT64, data_type::timestamp, 1},
});

/// In a default, each character below 256 stands for a byte.
std::string bytes_of_default(std::string_view text) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto first = static_cast<unsigned char>(text[at]);
    const bool is_pair = first >= 0x80 && at + 1 < text.size();
    bytes += static_cast<char>(is_pair ? first << 6U | (text[++at] & 0x3F) : first);
  }
  return bytes;
}

/// Nothing for null, and for a default that does not suit the type.
std::optional<std::string> raw_default(const avro_node& node, std::string_view json) {
  if (json.empty() || json == "null") return std::nullopt;
  std::string raw;
  const auto number = parse_bigint(json);
  if (node.kind == AVRO_UNION) {
    for (const avro_node* branch : node.parts) {
      const auto held = branch->kind == AVRO_NULL ? std::nullopt : raw_default(*branch, json);
      if (held && convert_raw(raw, branch->type, node.type, *held) == nullptr) return raw;
    }
    return std::nullopt;
  }
  try {
    if (node.unit_nanos != 0 && number) {
      node.append_number(raw, *number);
    } else if (node.kind == AVRO_BYTES || node.kind == AVRO_FIXED) {
      node.append_bytes(raw, bytes_of_default(text_of_json(json)));
    } else if (read_raw_from_json(raw, node.type, json) != nullptr) {
      return std::nullopt;
    }
  } catch (const value_fault&) {
    return std::nullopt;
  }
  return raw;
}

/// As the specification says, one that is unknown or malformed is ignored.
void read_logical_type(std::string_view json, avro_node& node) {
  const std::string name = text_of_json(member_of_json(json, "logicalType"));
  const auto* time = std::ranges::find(logical_times, name, &logical_time::name);
  if (time != logical_times.end() && time->kind == node.kind) {
    node.type = time->type;
    node.unit_nanos = time->unit_nanos;
    node.is_local = name.starts_with("local-");
  }
  node.is_uuid = name == "uuid" && node.kind == AVRO_FIXED && node.size == uuid_bytes;
  if (name != "decimal" || (node.kind != AVRO_BYTES && node.kind != AVRO_FIXED)) return;
  const std::int64_t precision = std::min<std::int64_t>(
      parse_bigint(member_of_json(json, "precision")).value_or(0), max_decimal_digits);
  const std::int64_t scale = parse_bigint(member_of_json(json, "scale")).value_or(0);
  if (precision >= 1 && scale >= 0 && scale <= precision)
    node.type = decimal_type(static_cast<int>(precision), static_cast<int>(scale));
}

data_type type_of_either(data_type left, data_type right) {
  const auto is_number = [](data_type type) {
    return type == data_type::bigint || type == data_type::real || type == number_type;
  };
  return left == right ? left : is_number(left) && is_number(right) ? number_type : variant_type;
}

class avro_record_schema final : public record_schema {
 public:
  /// The schema and those that it refers to are parsed as the fields of one record.
  explicit avro_record_schema(const schema_texts& texts) {
    std::string all;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      const std::string_view json = valid_json(texts[i].text);
      if (json.empty()) throw user_error("the Avro schema is not valid JSON");
      const bool is_record = text_of_json(member_of_json(json, "type")) == "record";
      // A schema that is no record gives one column.
      all += fmt::format(R"({}{{"name":"schema{}","type":)", i > 0 ? "," : "", i);
      all +=
          is_record || i + 1 < texts.size()
              ? std::string(json)
              : fmt::format(
                    R"({{"type":"record","name":"cep_value","fields":[{{"name":"value","type":{}}}]}})",
                    json);
      all += '}';
    }
    all = R"({"type":"record","name":"cep_schemas","fields":[)" + all + "]}";
    if (valid_json(all).empty()) throw user_error("the Avro schema is nested too deeply");
    // libavro refuses a zero in a string, as the default of a decimal often is.
    const std::string accepted = absl::StrReplaceAll(all, {{"\\u0000", "\\u0001"}});
    avro_schema_t parsed = nullptr;
    if (avro_schema_from_json_length(accepted.data(), accepted.size(), &parsed) != 0)
      throw user_error("the Avro schema is not valid: " + printable(avro_strerror()));
    parsed_.reset(parsed);
    int index = 0;
    for (const std::string_view each : items_of_json(member_of_json(all, "fields"))) {
      root_schema_ = avro_schema_record_field_get_by_index(parsed, index++);
      root_ = &add(root_schema_, member_of_json(each, "type"));
    }
    if (root_->fields.empty()) throw user_error("the Avro schema has no fields");
  }

  const std::vector<record_field>& fields() const override { return root_->fields; }

  std::unique_ptr<field_decoder> make_decoder(field_binding binding) const override {
    return make_avro_decoder(*root_, std::move(binding));
  }

  std::unique_ptr<field_encoder> make_encoder(field_binding binding) const override {
    return make_avro_encoder(*root_, root_schema_, std::move(binding));
  }

 private:
  const avro_node& add(avro_schema_t parsed, std::string_view json) {
    if (is_avro_link(parsed)) {
      const avro_node& named = *named_.at(avro_schema_link_target(parsed));
      const bool is_open = named.kind == AVRO_RECORD && named.type == data_type::varchar;
      return is_open ? nodes_.emplace_back(avro_node{AVRO_LINK, variant_type, {&named}}) : named;
    }
    avro_node& node = nodes_.emplace_back(avro_node{parsed->type});
    named_[parsed] = &node;
    switch (node.kind) {
      case AVRO_NULL: node.is_nullable = true; break;
      case AVRO_BOOLEAN: node.type = data_type::boolean; break;
      case AVRO_INT32:
      case AVRO_INT64: node.type = data_type::bigint; break;
      case AVRO_FLOAT:
      case AVRO_DOUBLE: node.type = data_type::real; break;
      case AVRO_FIXED: node.size = static_cast<std::size_t>(avro_schema_fixed_size(parsed)); break;
      case AVRO_ENUM:
        for (const std::string_view each : items_of_json(member_of_json(json, "symbols")))
          node.symbols.push_back(text_of_json(each));
        break;
      case AVRO_ARRAY:
        node.parts = {&add(avro_schema_array_items(parsed), member_of_json(json, "items"))};
        node.type = array_type(node.parts[0]->type);
        break;
      case AVRO_MAP:
        node.parts = {&add(avro_schema_map_values(parsed), member_of_json(json, "values"))};
        node.type = map_type(data_type::varchar, node.parts[0]->type);
        break;
      case AVRO_UNION: add_branches(parsed, json, node); break;
      case AVRO_RECORD: add_fields(parsed, json, node); break;
      default: break;
    }
    read_logical_type(json, node);
    return node;
  }

  void add_branches(avro_schema_t parsed, std::string_view json, avro_node& node) {
    std::size_t held = 0;
    for (const std::string_view each : items_of_json(json)) {
      const avro_node& branch =
          add(avro_schema_union_branch(parsed, static_cast<int>(node.parts.size())), each);
      node.parts.push_back(&branch);
      node.is_nullable = node.is_nullable || branch.kind == AVRO_NULL;
      if (branch.kind == AVRO_NULL) continue;
      const bool is_first = ++held == 1;
      node.type = is_first ? branch.type : type_of_either(node.type, branch.type);
      node.is_local = is_first && branch.is_local;
      node.fields = is_first ? branch.fields : std::vector<record_field>();
    }
    if (held > 1 && family_of(node.type) == type_family::row) node.type = variant_type;
  }

  void add_fields(avro_schema_t parsed, std::string_view json, avro_node& node) {
    for (const std::string_view each : items_of_json(member_of_json(json, "fields"))) {
      const int index = static_cast<int>(node.parts.size());
      const avro_node& part =
          add(avro_schema_record_field_get_by_index(parsed, index), member_of_json(each, "type"));
      node.parts.push_back(&part);
      record_field made{avro_schema_record_field_name(parsed, index), part.type, part.fields};
      for (const std::string_view alias : items_of_json(member_of_json(each, "aliases")))
        made.aliases.push_back(text_of_json(alias));
      made.fallback = raw_default(part, member_of_json(each, "default"));
      made.is_required = !made.fallback && !part.is_nullable;
      made.is_local = part.is_local;
      node.fields.push_back(std::move(made));
    }
    node.type = node.fields.empty() ? variant_type : row_type_of(node.fields);
  }

  std::unique_ptr<avro_obj_t, decltype(&avro_schema_decref)> parsed_{nullptr, avro_schema_decref};
  std::deque<avro_node> nodes_;
  std::map<avro_schema_t, const avro_node*> named_;
  const avro_node* root_ = nullptr;
  avro_schema_t root_schema_ = nullptr;
};

/// From two's complement, with the highest byte first.
unscaled decimal_digits(std::string_view bytes, data_type type) {
  unscaled digits = !bytes.empty() && static_cast<signed char>(bytes[0]) < 0 ? -1 : 0;
  bool overflows = false;
  for (const char byte : bytes) {
    overflows = __builtin_mul_overflow(digits, 256, &digits) || overflows;
    digits |= static_cast<unsigned char>(byte);
  }
  if (!overflows && fits_decimal(digits, type)) return digits;
  throw value_fault(fmt::format("the number has more digits than {}", to_string(type)));
}

}  // namespace

void avro_node::append_number(std::string& out, std::int64_t number) const {
  std::int64_t nanos = 0;
  if (unit_nanos == 0) return append_raw(out, number);
  if (__builtin_mul_overflow(number, unit_nanos, &nanos) || from_nanos(nanos) == start_of_time ||
      from_nanos(nanos) == end_of_time) {
    throw value_fault(fmt::format(
        "the time {} is outside the years 1678 to 2261; declaring it as BIGINT would take it",
        number));
  }
  append_raw(out, nanos);
}

void avro_node::append_bytes(std::string& out, std::string_view bytes) const {
  if (kind == AVRO_STRING) {
    if (!is_utf8(bytes)) throw value_fault("the text is not UTF-8");
    out += bytes;
  } else if (is_decimal(type)) {
    append_unscaled(out, decimal_digits(bytes, type), type);
  } else if (is_uuid) {
    std::string digits = absl::BytesToHexString({bytes.data(), bytes.size()});
    for (const std::size_t at : {20U, 16U, 12U, 8U})
      digits.insert(std::min(at, digits.size()), "-");
    out += digits;
  } else {
    append_base64(out, bytes);
  }
}

std::shared_ptr<const record_schema> compile_avro(const schema_texts& texts) {
  return std::make_shared<avro_record_schema>(texts);
}

}  // namespace cep

#endif

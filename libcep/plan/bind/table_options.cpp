#include "libcep/plan/bind/table_options.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "libcep/data/schema.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/sql/token_cursor.hpp"

namespace cep {
namespace {

using option_pair = std::pair<std::string_view, std::string_view>;

/// Flink's options that say, with this value, what is done anyway.
constexpr auto standing_options = std::to_array<option_pair>({
    {"csv.ignore-parse-errors", "true"},
    {"json.ignore-parse-errors", "true"},
    {"json.fail-on-missing-field", "false"},
    {"json.timestamp-format.standard", "sql"},
    {"json.timestamp-format.standard", "iso-8601"},
    {"csv.disable-quote-character", "false"},
    {"csv.null-literal", ""},
    {"scan.startup.mode", "group-offsets"},
    {"scan.startup.mode", "earliest-offset"},
    {"scan.startup.mode", "latest-offset"},
    {"value.fields-include", "all"},
    {"standard-error", "false"},
});

constexpr auto option_synonyms = std::to_array<option_pair>({
    {"connector", "type"},
    {"connector.type", "type"},
    {"connector.path", "path"},
    {"format.type", "format"},
    {"value.format", "format"},
    {"csv.field-delimiter", "separator"},
    {"delimiter", "separator"},
    {"csv.ignore-first-line", "header"},
    {"csv.quote-character", "quote"},
    {"csv.escape-character", "escape"},
    {"properties.bootstrap.servers", "brokers"},
    {"properties.group.id", "group"},
    {"properties.auto.offset.reset", "start"},
    {"key.fields", "key"},
    {"scan.watermark.idle-timeout", "idle_timeout"},
    {"sink.rolling-policy.rollover-interval", "roll_every"},
    {"sink.rolling-policy.file-size", "roll_bytes"},
});

/// How the options begin that tune Flink's own runtime, or that nothing here corresponds to.
constexpr auto idle_options = std::to_array<std::string_view>(
    {"sink.partition-commit.", "partition.time-extractor.", "sink.rolling-policy.check-interval",
     "sink.partitioner", "sink.parallelism", "scan.parallelism", "sink.delivery-guarantee",
     "sink.transactional-id-prefix", "sink.buffer-flush.", "scan.topic-partition-discovery.",
     "key.format", "print-identifier", "auto-compaction", "compaction."});

/// How those begin that Flink reads only when a table is read, or only when it is written.
constexpr auto reading_options = std::to_array<std::string_view>(
    {"scan.", "source.", "properties.group.id", "properties.auto.offset.reset"});
constexpr auto writing_options =
    std::to_array<std::string_view>({"sink.", "partition.", "key.fields"});

bool starts_with_any(std::string_view key, std::span<const std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view each) { return key.starts_with(each); });
}

/// Whether the option asks for what is done anyway. Throws user_error if it asks for the opposite.
bool is_standing(const std::string& key, const sql::identifier& value) {
  std::vector<std::string> allowed;
  for (const auto& [name, held] : standing_options) {
    if (name == key && same_name(held, value.text)) return true;
    if (name == key) allowed.push_back(in_quotes(held));
  }
  if (allowed.empty()) return false;
  std::string list;
  for (const std::string& each : allowed) list += (list.empty() ? "" : " or ") + each;
  throw user_error(
      in_quotes(key) + " can only be " + list, value.where,
      key.ends_with("errors") ? "to fail at a bad row, use --strict or engine.strict" : "");
}

/// Flink's "128 MB", whose units are powers of 1024, in bytes. Anything else is left as it is.
std::string size_in_bytes(const std::string& text) {
  const std::size_t digits = text.find_first_not_of("0123456789");
  const std::size_t letter = text.find_first_not_of(' ', digits);
  std::uint32_t count = 0;
  if (letter == std::string::npos || !absl::SimpleAtoi(text.substr(0, digits), &count)) return text;
  const std::size_t power = std::string_view("bkmg").find(sql::to_lower(text)[letter]);
  return power == std::string_view::npos ? text
                                         : std::to_string(std::uint64_t{count} << (10 * power));
}

class option_reader {
 public:
  option_reader(const sql::create_table& table, table_role role,
                const std::function<void(const diagnostic&)>& warn)
      : table_(table), role_(role), warn_(warn), made_{{"file", table.name.where}} {}

  table_connector read() && {
    for (const sql::table_option& option : table_.options) take(option);
    const std::string named = made_.type.text;
    if (named == "filesystem") made_.type.text = is_followed_ ? "follow" : "file";
    if (role_ == table_role::source) return std::move(made_);
    if (named == "filesystem") name_files_of_folder();
    if (named == "print") {
      made_.type.text = "file";
      put("path", std::string("-"), table_.name.where);
    }
    if (named == "upsert-kafka") made_.type.text = "kafka";
    put_names("partition_by", table_.partition_by);
    if (named == "upsert-kafka" || named == "postgres") put_names("key", table_.primary_key);
    made_.takes_changes =
        named == "print" || named == "blackhole" || (named != "kafka" && find("key") != nullptr);
    return std::move(made_);
  }

 private:
  table_setting* find(std::string_view key) {
    const auto found = std::ranges::find(made_.settings, key, &table_setting::key);
    return found == made_.settings.end() ? nullptr : &*found;
  }

  void put(std::string key, setting_value value, const location& where) {
    if (find(key) == nullptr)
      made_.settings.push_back({std::move(key), std::move(value), where, where});
  }

  void put_names(std::string key, const std::vector<sql::identifier>& columns) {
    std::vector<std::string> names;
    names.reserve(columns.size());
    for (const sql::identifier& each : columns) names.push_back(each.text);
    if (!names.empty()) put(std::move(key), std::move(names), columns.front().where);
  }

  void take(const sql::table_option& option) {
    const std::string written = sql::to_lower(option.key.text);
    const bool is_source = role_ == table_role::source;
    if (is_source ? starts_with_any(written, writing_options)
                  : starts_with_any(written, reading_options))
      return;
    if (written == "scan.startup.mode" && same_name(option.value.text, "latest-offset"))
      return put("start", std::string("latest"), option.value.where);
    if (written == "source.monitor-interval") return void(is_followed_ = true);
    if (is_standing(written, option.value)) return;
    if (starts_with_any(written, idle_options)) {
      if (warn_) warn_({"Flink's " + in_quotes(written) + " has no effect here", option.key.where});
      return;
    }
    const auto* synonym = std::ranges::find(option_synonyms, written, &option_pair::first);
    if (synonym == option_synonyms.end() && written.starts_with(properties_prefix))
      return add_property(option);
    const bool is_renamed = synonym != option_synonyms.end();
    const std::string key =
        is_renamed ? std::string(synonym->second) : absl::StrReplaceAll(written, {{"-", "_"}});
    if (key == "type" ? std::exchange(has_type_, true) : find(key) != nullptr)
      throw user_error(in_quotes(option.key.text) + " is given twice", option.key.where);
    if (key == "type") return void(made_.type = option.value);
    made_.settings.push_back(
        {key, value_for(key, option.value.text, is_renamed), option.key.where, option.value.where});
  }

  setting_value value_for(std::string_view key, const std::string& text, bool is_flinks) const {
    constexpr std::string_view scheme = "file://";
    if (key == "path" && text.starts_with(scheme)) return text.substr(scheme.size());
    if (key == "format" && text == "raw") return std::string("lines");
    if (key == "format" && text == "json" && role_ == table_role::sink) return std::string("jsonl");
    if (!is_flinks) return text;
    if (key == "key") return std::vector<std::string>(absl::StrSplit(text, ';'));
    if (key == "roll_bytes") return size_in_bytes(text);
    if (key != "roll_every" && key != "idle_timeout") return text;
    return absl::StrReplaceAll(text, {{" ", ""}, {"min", "m"}});
  }

  void add_property(const sql::table_option& option) {
    put("properties", std::vector<std::string>(), option.key.where);
    if (auto* list = std::get_if<std::vector<std::string>>(&find("properties")->value))
      return list->push_back(option.key.text.substr(properties_prefix.size()) + "=" +
                             option.value.text);
    throw user_error("'properties' is given twice", option.key.where);
  }

  /// Flink's path is that of a folder.
  void name_files_of_folder() {
    table_setting* path = find("path");
    if (path == nullptr) return;
    auto& text = std::get<std::string>(path->value);
    if (text == "-" || text.starts_with("/dev/") || std::filesystem::path(text).has_extension())
      return;
    const table_setting* format = find("format");
    text = std::filesystem::path(text) /
           ("part." + (format != nullptr ? std::get<std::string>(format->value) : "jsonl"));
  }

  static constexpr std::string_view properties_prefix = "properties.";

  const sql::create_table& table_;
  table_role role_;
  const std::function<void(const diagnostic&)>& warn_;
  table_connector made_;
  bool has_type_ = false;
  bool is_followed_ = false;
};

}  // namespace

table_connector connector_of(const sql::create_table& table, table_role role,
                             const std::function<void(const diagnostic&)>& warn) {
  return option_reader(table, role, warn).read();
}

}  // namespace cep

#include "libcep/migration/source_rules.hpp"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/operators/source/added_columns.hpp"
#include "libcep/operators/source/instances/source_instances.hpp"
#include "libcep/operators/source/text_settings.hpp"
#include "libcep/topology/stand_ins.hpp"

namespace cep {
namespace {

std::string setting_as_text(const setting_spec& spec, const settings& values) {
  switch (spec.type) {
    case setting_type::boolean: return values.get<bool>(spec.name) ? "true" : "false";
    case setting_type::integer: return std::to_string(values.get<std::int64_t>(spec.name));
    case setting_type::real: return fmt::format("{}", values.get<double>(spec.name));
    case setting_type::duration: return to_string(values.get<duration>(spec.name));
    case setting_type::text_list:
      return absl::StrJoin(values.get<std::vector<std::string>>(spec.name), "\n");
    case setting_type::text:
    case setting_type::path: break;
  }
  return values.get<std::string>(spec.name);
}

/// A user's type of source may have its own setting of this name, but is no feed.
bool has_history(const settings& values) {
  return values.has("history") && is_feed_type({.accepts = values.specs()});
}

/// A source that sorts its whole input is replayed by other stages.
bool may_change(const std::string& key, const std::string& text) {
  return is_lateness_setting(key) && text != "all";
}

}  // namespace

std::map<std::string, std::string> lasting_settings(const settings& values) {
  std::vector<setting_spec> specs = text_setting_specs();
  specs.push_back({"arrival_time"});
  specs.push_back({"speed"});
  std::map<std::string, std::string> lasting;
  for (const setting_spec& spec : specs) {
    if (spec.name == "parsers" || !values.was_set(spec.name)) continue;
    try {
      lasting[spec.name] = setting_as_text(spec, values);
    } catch (const std::bad_variant_access&) {
      continue;  // A user's type of source has its own setting of this name.
    }
  }
  std::erase_if(lasting, [](const auto& each) { return may_change(each.first, each.second); });
  // One pace may follow another, but rows that wait for their moment need a replay to go on in.
  if (const auto speed = lasting.extract("speed"); speed && speed.mapped() != "max") {
    lasting["speed"] = "paced";
  }
  if (const auto count = instance_count_of(values); count > 1)
    lasting["instances"] = std::to_string(count);
  if (has_history(values)) lasting["history"] = "files";
  return lasting;
}

void require_same_settings(const std::string& source, const source_record& before,
                           const settings& values) {
  const auto now = lasting_settings(values);
  for (const auto& [one, other] :
       {std::tie(now, before.settings), std::tie(before.settings, now)}) {
    for (const auto& [key, text] : one) {
      if (other.contains(key) && other.at(key) == text) continue;
      if (key == "columns" && before.settings.contains(key) &&
          only_adds_columns(before.settings.at(key), values))
        continue;
      // Release 0.1 recorded these too.
      if (may_change(key, text) || key == table_version_key) continue;
      throw changed_source(source, in_quotes(key), values.where(key));
    }
  }
}

user_error changed_source(const std::string& source, const std::string& what,
                          const location& where) {
  return user_error(
      fmt::format("cannot resume: the source {} had another {} at the checkpoint",
                  in_quotes(source), what),
      where,
      "change it back; or give the source a new name; or remove the checkpoints to start over");
}

}  // namespace cep

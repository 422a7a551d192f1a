#include "libcep/formats/schemas/message_reader.hpp"

#include <map>
#include <utility>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/merged_schema.hpp"
#include "libcep/formats/record_reader.hpp"
#include "libcep/formats/schemas/message_parser.hpp"
#include "libcep/formats/schemas/schema_parser.hpp"

namespace cep {
namespace {

constexpr std::size_t max_sampled_versions = 100;

/// A record that is declared is kept whole.
inferred_schema columns_of(const std::vector<field_path>& paths, const read_options& options) {
  inferred_schema found;
  std::string whole;
  for (const field_path& path : paths) {
    const std::string& name = path.names[0];
    if (!whole.empty() && name.starts_with(whole)) continue;
    const auto declared = find_column(options.declared, name);
    if (!declared && !path.field->parts.empty()) continue;
    whole = name + ".";
    found.columns.push_back({name, declared ? options.declared[*declared].type : path.field->type});
  }
  found.layout.columns.resize(found.columns.size());
  return found;
}

void warn_of_absent_columns(const std::vector<field_path>& paths, const read_options& options,
                            inferred_schema& inferred) {
  std::vector<std::string> names;
  names.reserve(paths.size());
  for (const field_path& path : paths) names.push_back(path.names[0]);
  for (const field& each : options.declared) {
    if (match_paths(paths, {{each.name}})[0] != nullptr) continue;
    inferred.warnings.push_back(
        {fmt::format("the schema of {} has no field {}, so that column is NULL",
                     in_quotes(options.file), in_quotes(each.name)),
         options.declared_at, suggest(each.name, names)});
  }
}

}  // namespace

message_reader::message_reader(schema_source source, const std::vector<setting_spec>& accepts)
    : format_reader(
          {.is_binary = true,
           .accepts = accepts,
           .no_columns = "has no schema that can be read: it is cut off, or in another format",
           .row_cost = 30,
           .column_cost = 20,
           .finds_columns_by_name = true}),
      source_(std::move(source)) {}

std::shared_ptr<const format_reader> message_reader::bound_to(const stage_setup& setup) const {
  auto bound = std::make_shared<message_reader>(*this);
  bound->bind(setup);
  if (bound->source_.from_file || bound->source_.registry) return bound;
  throw user_error(source_.language->title + " needs a schema", setup.values.where(),
                   "set 'schema_file' or 'schema_registry'");
}

void message_reader::bind(const stage_setup& setup) {
  source_ = source_.bound_to(setup);
  const waiting_rules planning = waiting_while_planning(setup);
  waiting_ = {nullptr, planning.give_up};
  if (!setup.will_run || !source_.registry || source_.from_file || setup.values.has("columns"))
    return;
  at_place(setup.values.where("schema_registry"), [&] { source_.registry->reach(planning); });
}

void message_reader::infer(std::string_view sample, std::size_t /*line*/,
                           const read_options& options, inferred_schema& inferred) const {
  version_list versions;
  if (source_.from_file) {
    versions = {source_.from_file};
  } else if (source_.registry && !options.declares_all) {
    at_place(options.values.where("schema_registry"), [&] {
      const auto latest = latest_version(options.values);
      versions = latest ? version_list{latest} : sampled_versions(sample);
    });
  }
  set_columns(versions, {}, options, inferred);
}

/// Null if there is no subject, or if it is a topic's and no producer has made it yet.
std::shared_ptr<const record_schema> message_reader::latest_version(const settings& values) const {
  if (source_.subject.empty()) return nullptr;
  if (const auto found = source_.registry->latest_of(source_.subject, waiting_))
    return source_.compile(*found, {});
  if (!values.has("schema_subject")) return nullptr;
  throw user_error("the registry has no subject " + in_quotes(source_.subject),
                   values.where("schema_subject"));
}

/// In the order of their ids, so the oldest first.
message_reader::version_list message_reader::sampled_versions(std::string_view sample) const {
  const auto records = make_message_framer();
  std::map<std::string_view, std::uint32_t> prefixes;
  while (!sample.empty() && prefixes.size() < max_sampled_versions) {
    try {
      const std::string_view record = sample.substr(0, records->first_record(sample));
      const std::string_view message = unframed(record_framing::message, record);
      if (const auto id = schema_id_of(message)) {
        const std::size_t selector =
            source_.language->selector_size(message.substr(schema_id_bytes));
        prefixes.emplace(message.substr(0, schema_id_bytes + selector), *id);
      }
      sample.remove_prefix(record.size());
    } catch (const run_error&) {
      // It is rejected when the run comes to it.
      break;
    }
  }
  version_list versions;
  std::vector<diagnostic> problems;
  for (const auto& [prefix, id] : prefixes) {
    const auto found = source_.registry->schema_of(id, waiting_);
    try {
      if (found) versions.push_back(source_.compile(*found, prefix.substr(schema_id_bytes)));
    } catch (const user_error& error) {
      problems = error.problems();
    }
  }
  if (versions.empty() && !problems.empty()) throw user_error(problems);
  return versions;
}

void message_reader::set_columns(const version_list& versions, const std::string& header,
                                 const read_options& options, inferred_schema& inferred) {
  merged_schema merged;
  schema_layout layout{header};
  // The hints of the newest version come first, and so count.
  for (const auto& version : versions) {
    const std::vector<field_path> paths = paths_of(version->fields());
    merged.add(columns_of(paths, options));
    if (options.declares_all) warn_of_absent_columns(paths, options, inferred);
    for (const field_path& path : paths) {
      if (path.names.size() == 1 && !path.field->fallback) continue;
      layout.hints.insert(layout.hints.begin(),
                          {path.names, path.field->type, path.field->fallback});
    }
  }
  inferred.columns = options.declares_all ? options.declared : merged.all().columns;
  if (inferred.columns.size() > options.limits.max_columns) {
    throw user_error(fmt::format("{} has more than {} columns", in_quotes(options.file),
                                 options.limits.max_columns),
                     {}, "declare the source's 'columns', or raise engine.max_columns");
  }
  inferred.layout.columns.resize(inferred.columns.size());
  inferred.layout.details = layout.encode();
  // A schema settles the types, as a row would.
  inferred.rows = inferred.columns.empty() ? 0 : 1;
}

std::unique_ptr<framer> message_reader::make_framer(const text_layout& /*layout*/,
                                                    const read_options& /*options*/) const {
  return make_message_framer();
}

std::unique_ptr<chunk_parser> message_reader::make_parser(const parse_request& request) const {
  return make_message_parser(request, source_);
}

std::string_view message_reader::as_records(std::string_view message, std::string& scratch) const {
  scratch.clear();
  append_framed(record_framing::message, message, scratch);
  return scratch;
}

}  // namespace cep

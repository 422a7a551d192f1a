#include "actors/connectors/backfill/history.hpp"

#include <algorithm>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/format_choice.hpp"
#include "libcep/migration/source_rules.hpp"
#include "libcep/operators/source/metadata.hpp"

namespace cep {
namespace {

void refuse_columns_of_arrival(const settings& values) {
  const bool has_metadata =
      !std::ranges::all_of(metadata_requests(values), &metadata_request::is_place);
  if (!has_metadata && !values.has("arrival_time")) return;
  const char* const key = has_metadata ? "metadata" : "arrival_time";
  throw user_error("the rows of 'history' have no " + in_quotes(key), values.where(key),
                   "leave one of the two out");
}

/// If not, the files have the feed's format.
bool names_tell_format(const file_list& files, read_options options) {
  options.format.clear();
  return std::ranges::all_of(files.list(), [&](const listed_file& each) {
    options.file = files.path_of(each);
    return named_format(options) != nullptr;
  });
}

}  // namespace

setting_spec history_setting() {
  return {.name = "history",
          .type = setting_type::path,
          .description = "Files to read before the feed: a file, a glob, a folder or a list.",
          .takes_list = true};
}

file_set_setup plan_history(const stage_setup& setup, const read_options& live) {
  refuse_columns_of_arrival(setup.values);
  const location& where = setup.values.where("history");
  const file_list files(setup.values.get<std::string>("history"));
  read_options options = live;
  options.file = files.items().at(0);
  if (names_tell_format(files, live)) options.format.clear();
  const std::string learned = setup.learn([&] {
    const file_set found = sample_file_set(files, options, where);
    if (setup.warn) std::ranges::for_each(found.inferred.warnings, setup.warn);
    encoder out;
    write_file_set(out, found);
    return out.finish();
  });
  decoder in(learned);
  auto set = std::make_shared<const file_set>(read_file_set(in));
  for (const file_set::member& each : set->members) {
    if (each.listed.item >= files.items().size())
      throw changed_source(setup.name, "'history'", where);
  }
  if (std::ranges::any_of(set->inferred.columns, &field::untyped)) {
    throw user_error("the files of 'history' have no rows to infer types from", where,
                     "declare 'columns'");
  }
  return {files, std::move(set), std::make_shared<const read_options>(std::move(options)), where,
          true};
}

}  // namespace cep

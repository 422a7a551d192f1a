#include "actors/connectors/file/file_set.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "actors/connectors/file/file_survey.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/columnar/columnar_format.hpp"
#include "libcep/formats/format_choice.hpp"
#include "libcep/formats/inference.hpp"
#include "libcep/formats/merged_schema.hpp"

namespace cep {
namespace {

/// Of the others, only the first rows are looked at.
constexpr std::size_t fully_sampled_files = 16;
constexpr std::size_t shown_file_warnings = 5;

/// The largest shows best what format those are in whose names do not tell.
std::vector<std::optional<inferred_schema>> sample_each(const file_list& files,
                                                        const std::vector<found_file>& found,
                                                        read_options options,
                                                        const file_survey& survey) {
  std::vector<std::size_t> by_size(found.size());
  std::iota(by_size.begin(), by_size.end(), 0);
  std::ranges::stable_sort(by_size, std::greater(),
                           [&](std::size_t i) { return found[i].facts.stamp.size; });
  std::vector<std::optional<inferred_schema>> samples(found.size());
  std::vector<sample_request> requests;
  std::vector<std::size_t> requested;
  std::string usual_format;
  for (const std::size_t i : by_size) {
    options.file = files.path_of(found[i].listed);
    const bool is_unnamed = named_format(options) == nullptr;
    sample_request request{found[i].listed, is_unnamed ? usual_format : options.format,
                           i != by_size[0] && i % (found.size() / fully_sampled_files + 1) != 0};
    if (is_unnamed && usual_format.empty()) {
      const auto& sample = samples[i] = survey.sample({&request, 1}).front();
      if (sample) usual_format = sample->layout.format;
    } else {
      requests.push_back(std::move(request));
      requested.push_back(i);
    }
  }
  auto rest = survey.sample(requests);
  for (std::size_t i = 0; i < rest.size(); ++i) samples[requested[i]] = std::move(rest[i]);
  return samples;
}

/// What merging the files' columns does not keep.
void add_columnar_facts(const inferred_schema& file, const read_options& options,
                        const location& where, inferred_schema& all) {
  if (is_columnar(file.layout.format) != is_columnar(all.layout.format)) {
    throw user_error(
        fmt::format("the files of {} are in the formats {} and {}, which cannot be mixed",
                    in_quotes(options.file), all.layout.format, file.layout.format),
        where, "name one kind with a glob, such as '*.parquet'");
  }
  if (!is_columnar(file.layout.format)) return;
  for (const auto& [own, refusal] : file.ambiguities) {
    const std::size_t index = find_column(all.columns, file.columns[own].name).value();
    if (std::ranges::none_of(all.ambiguities,
                             [&](const auto& each) { return each.first == index; }))
      all.ambiguities.emplace_back(index, refusal);
  }
}

}  // namespace

file_set sample_file_set(const file_list& files, const read_options& options,
                         const location& where) {
  const auto ask = [&](std::uint32_t /*instance*/, const std::string& question) {
    return answer_survey(files, options, where, question);
  };
  return sample_file_set(files, options, where, {files, 1, ask});
}

file_set sample_file_set(const file_list& files, const read_options& options, const location& where,
                         const file_survey& survey) {
  const std::vector<found_file> found = survey.list(where);
  const auto samples = sample_each(files, found, options, survey);

  merged_schema merged;
  std::vector<diagnostic> warnings;
  for (const auto& sample : samples) {
    if (!sample) continue;
    merged.add(*sample);
    warnings.insert(warnings.end(), sample->warnings.begin(), sample->warnings.end());
  }
  file_set set{merged.all()};
  if (set.inferred.columns.empty())
    throw run_error((files.names_several() ? "every file of " : "") + in_quotes(options.file) +
                    " is empty");
  if (set.inferred.columns.size() > options.limits.max_columns) {
    throw user_error(fmt::format("the files of {} have more than {} columns between them",
                                 in_quotes(options.file), options.limits.max_columns),
                     where, "raise engine.max_columns");
  }
  for (const field& each : options.declared) {
    if (!find_column(set.inferred.columns, each.name))
      refuse_unknown_column(each.name, set.inferred.columns, options);
  }
  if (warnings.size() > shown_file_warnings) {
    warnings[shown_file_warnings] = {
        fmt::format("the other files of {} give {} more", in_quotes(options.file),
                    counted(warnings.size() - shown_file_warnings, "warning")),
        where};
    warnings.resize(shown_file_warnings + 1);
  }
  set.inferred.warnings = std::move(warnings);

  std::map<std::string, std::size_t> known;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto& sample = samples[i];
    if (!sample) continue;
    add_columnar_facts(*sample, options, where, set.inferred);
    const bool is_by_name = format_of(sample->layout, options).reader->traits.finds_columns_by_name;
    const auto [layout, is_new] =
        known.emplace(encode_layout(merged.layout_of(*sample, is_by_name)), known.size());
    if (is_new) set.layouts.push_back(layout->first);
    set.members.push_back(
        {found[i].listed, layout->second, sample->preamble_bytes, found[i].facts.written_at});
  }
  return set;
}

bool file_set::is_lone_file(const file_list& files) const {
  return is_columnar(inferred.layout.format) && members.size() == 1 && files.items().size() == 1 &&
         files.path_of(members[0].listed) == files.items()[0];
}

std::uint32_t file_set::instance_of(std::size_t index, const file_list& files,
                                    std::uint32_t instances) const {
  const std::size_t turn = shares_out_items(files, instances) ? members[index].listed.item : index;
  return static_cast<std::uint32_t>(turn % instances);
}

void write_file_set(encoder& out, const file_set& set) {
  write_inferred_schema(out, set.inferred);
  write_list(out, set.members, [](encoder& to, const file_set::member& each) {
    to.write(each.listed.item);
    to.write_text(each.listed.rest);
    to.write(each.layout);
    to.write(each.preamble_bytes);
    to.write(each.written_at);
  });
  write_list(out, set.layouts, write_string);
}

file_set read_file_set(decoder& in) {
  const auto read_member = [](decoder& from) {
    return file_set::member{{from.read<std::size_t>(), read_string(from)},
                            from.read<std::size_t>(),
                            from.read<std::size_t>(),
                            from.read<timestamp>()};
  };
  file_set set{read_inferred_schema(in), read_list(in, read_member), read_list(in, read_string)};
  for (const file_set::member& each : set.members)
    decoder::expect(each.layout < set.layouts.size());
  return set;
}

}  // namespace cep

#include "actors/connectors/file/file_survey.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "actors/connectors/columnar/columnar_input.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/chunk_reader.hpp"
#include "libcep/formats/columnar/columnar_format.hpp"
#include "libcep/formats/inference.hpp"
#include "libcep/state/diagnostic_encoding.hpp"

namespace cep {
namespace {

enum class survey_question : std::uint8_t { list, sample };

void write_listed(encoder& out, const listed_file& file) {
  out.write(file.item);
  out.write_text(file.rest);
}

listed_file read_listed(decoder& in) { return {in.read<std::size_t>(), read_string(in)}; }

void require_files_in(const std::string& item, const location& where) {
  const file_list alone(item);
  if (!alone.list().empty()) return;
  // It knows why one file cannot be read, and which name may have been meant.
  if (!alone.names_several()) input_file(item, where).size();
  throw user_error(alone.names_several()
                       ? "there is no file in " + in_quotes(item)
                       : in_quotes(item) + " is not a regular file, so it cannot be one of several",
                   where);
}

void answer_list(const file_list& files, const location& where, decoder& in, encoder& out) {
  const auto numbers = in.read_array<std::size_t>();
  std::vector<std::string> items;
  for (const std::size_t number : numbers)
    require_files_in(items.emplace_back(files.items().at(number)), where);
  const file_list own(absl::StrJoin(items, "\n"));
  write_list(out, own.list(), [&](encoder& to, const listed_file& each) {
    write_listed(to, {numbers[each.item], each.rest});
    to.write(facts_of(own.path_of(each)));
  });
}

/// Nothing if it is blank.
std::optional<inferred_schema> sample_member(read_options options, const location& where) {
  const file_stamp stamp = facts_of(options.file).stamp;
  if (const std::string format = columnar_format_of_file(options); !format.empty()) {
    if (stamp.size == 0) return std::nullopt;
    options.format = format;
    return describe_columnar_file(options, where);
  }
  chunk_reader reader(stored_bytes(options.file, stamp.inode),
                      std::make_shared<const read_options>(options));
  try {
    while (true) {
      if (auto inferred = reader.sample(false)) return inferred;
    }
  } catch (const run_error&) {
    if (reader.is_blank()) return std::nullopt;
    throw;
  }
}

void answer_sample(const file_list& files, read_options options, const location& where, decoder& in,
                   encoder& out) {
  options.file = files.path_of(read_listed(in));
  options.format = in.read_text();
  options.knows_types = in.read<bool>();
  options.may_lack_columns = !options.declares_all;
  const auto sample = sample_member(std::move(options), where);
  out.write(sample.has_value());
  if (!sample) return;
  write_inferred_schema(out, *sample);
  place_encoder places(out);
  write_list(out, sample->warnings, [&](encoder&, const diagnostic& each) { places.write(each); });
}

std::optional<inferred_schema> read_sample(decoder& in) {
  if (!in.read<bool>()) return std::nullopt;
  inferred_schema sample = read_inferred_schema(in);
  place_decoder places(in);
  sample.warnings = read_list(in, [&](decoder&) { return places.read_diagnostic(); });
  return sample;
}

}  // namespace

std::vector<found_file> file_survey::list_on(std::uint32_t instance) const {
  std::vector<std::size_t> items;
  for (std::size_t i = 0; i < files_.items().size(); ++i) {
    if (!shares_out_items(files_, instances_) || i % instances_ == instance) items.push_back(i);
  }
  encoder question;
  question.write(survey_question::list);
  question.write_array<std::size_t>(items);
  const std::string answer = ask_(instance, question.finish());
  decoder in(answer);
  return read_list(in, [](decoder& from) {
    return found_file{read_listed(from), from.read<file_facts>()};
  });
}

std::vector<found_file> file_survey::list(const location& where) const {
  std::vector<found_file> all = list_on(0);
  const auto name_and_size = [](const found_file& each) {
    return std::tie(each.listed, each.facts.stamp.size);
  };
  for (std::uint32_t instance = 1; instance < instances_; ++instance) {
    const std::vector<found_file> more = list_on(instance);
    if (shares_out_items(files_, instances_)) {
      all.insert(all.end(), more.begin(), more.end());
    } else if (!std::ranges::equal(all, more, {}, name_and_size, name_and_size)) {
      throw user_error(
          fmt::format("the hosts of the instances 0 and {} have different files here", instance),
          where, "for each instance to read its own, give a list with an item for each");
    }
  }
  std::ranges::stable_sort(all, {}, [](const found_file& each) { return each.listed.item; });
  // Hosts that share a disk may have found the same file.
  std::map<std::tuple<std::uint64_t, std::int64_t, std::int64_t>, std::size_t> finders;
  std::vector<found_file> distinct;
  for (found_file& each : all) {
    const auto& [inode, size, changed] = each.facts.stamp;
    const std::size_t finder =
        shares_out_items(files_, instances_) ? each.listed.item % instances_ : 0;
    if (finders.try_emplace({inode, size, changed}, finder).first->second == finder)
      distinct.push_back(std::move(each));
  }
  return distinct;
}

std::vector<std::optional<inferred_schema>> file_survey::sample(
    std::span<const sample_request> asked) const {
  std::map<std::uint32_t, std::vector<std::size_t>> shares;
  for (std::size_t i = 0; i < asked.size(); ++i)
    shares[static_cast<std::uint32_t>(asked[i].listed.item % instances_)].push_back(i);
  std::vector<std::optional<inferred_schema>> samples(asked.size());
  for (const auto& [instance, share] : shares) {
    encoder question;
    question.write(survey_question::sample);
    for (const std::size_t i : share) {
      write_listed(question, asked[i].listed);
      question.write_text(asked[i].format);
      question.write(asked[i].knows_types);
    }
    const std::string answer = ask_(instance, question.finish());
    decoder in(answer);
    for (const std::size_t i : share) samples[i] = read_sample(in);
  }
  return samples;
}

std::string answer_survey(const file_list& files, const read_options& options,
                          const location& where, const std::string& question) {
  decoder in(question);
  encoder out;
  if (in.read<survey_question>() == survey_question::list) answer_list(files, where, in, out);
  while (!in.at_end()) answer_sample(files, options, where, in, out);
  return out.finish();
}

}  // namespace cep

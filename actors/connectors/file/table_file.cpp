#include "actors/connectors/file/table_file.hpp"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "actors/connectors/file/stored_file.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/text_digest.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

bool fits_planned_type(data_type found, data_type planned) {
  const bool is_number = found == data_type::bigint || found == data_type::real;
  return found == planned || planned == data_type::varchar ||
         (is_number && (planned == data_type::real || planned == number_type));
}

/// Why the rows cannot be read as they were planned; empty if they can.
std::string misfit_of(const inferred_schema& found, const schema& planned) {
  for (const field& each : planned) {
    const auto index = find_column(found.columns, each.name);
    if (!index) return "it has lost the column " + in_quotes(each.name);
    if (found.columns[*index].untyped || found.layout.columns[*index].was_empty) continue;
    if (each.untyped) return "it had no rows to infer its types from";
    if (const data_type type = found.columns[*index].type; !fits_planned_type(type, each.type)) {
      return fmt::format("its column {} was {}, and is now {}", in_quotes(each.name),
                         to_string(each.type), to_string(type));
    }
  }
  return {};
}

/// The options by which a file that shows other columns gives those that were planned.
read_options declaring_planned(const inferred_schema& found, const schema& planned,
                               read_options options, const location& where) {
  if (const std::string misfit = misfit_of(found, planned); !misfit.empty()) {
    throw user_error(
        in_quotes(options.file) + " has to be read again, and its columns have changed: " + misfit,
        where, "give the source a new name, and declare its 'columns'");
  }
  options.declared = planned;
  options.declares_all = true;
  return options;
}

}  // namespace

std::uint64_t file_version::of(const std::string& path, bool is_stored, const location& where) {
  const file_stamp stamp = input_file(path, where).stamp();
  if (stamp == stamp_) return version_;
  std::uint64_t version = is_stored ? 0 : stable_hash(stamp);
  const auto bytes = stored_bytes(path, stamp.inode);
  std::vector<char> block(std::size_t{256} << 10U);
  try {
    while (const auto count = is_stored ? bytes->read(block) : std::nullopt) {
      version = extend_digest(version, {block.data(), *count});
    }
  } catch (const run_error& problem) {
    throw user_error("cannot read " + in_quotes(path) + ": " + problem.what(), where);
  }
  stamp_ = stamp;
  return version_ = version;
}

std::unique_ptr<open_input> open_edited_file(const std::string& path, const location& where,
                                             const std::shared_ptr<const read_options>& options,
                                             const schema& planned) {
  auto input = std::make_unique<open_input>(path, where, options);
  try {
    input->inferred = input->await_schema();
  } catch (const run_error& problem) {
    throw user_error(problem.what(), where);
  }
  if (input->inferred->columns == planned) return input;
  input = std::make_unique<open_input>(path, where,
                                       std::make_shared<const read_options>(declaring_planned(
                                           *input->inferred, planned, *options, where)));
  input->inferred = input->await_schema();
  return input;
}

file_set sample_edited_file(const std::string& path, const location& where,
                            const read_options& options, const schema& planned) {
  const file_list file(path);
  try {
    file_set found = sample_file_set(file, options, where);
    if (!found.is_lone_file(file)) throw run_error(in_quotes(path) + " has another format now");
    if (found.inferred.columns == planned) return found;
    return sample_file_set(file, declaring_planned(found.inferred, planned, options, where), where);
  } catch (const run_error& problem) {
    throw user_error(problem.what(), where);
  }
}

}  // namespace cep

#include "actors/connectors/columnar/columnar_output.hpp"

#include <cstdlib>
#include <system_error>
#include <utility>
#include <vector>

#include "actors/connectors/file/output_file.hpp"
#include "actors/connectors/file/stored_file.hpp"
#include "actors/connectors/peer_settings.hpp"

namespace cep {

namespace fs = std::filesystem;

bool is_streamed_output(const std::string& path) {
  std::error_code unknown;
  return path == "-" || path == "/dev/stdout" || fs::is_other(path, unknown);
}

columnar_output::columnar_output(const std::string& destination, bool is_checkpointed,
                                 const location& where)
    : destination_(destination), is_checkpointed_(is_checkpointed) {
  find_arrow_helper(where);
  if (!is_streamed_output(destination)) return;
  if ((destination == "-" || destination == "/dev/stdout") &&
      output_file(destination, where).is_terminal()) {
    throw user_error("a binary file would be written to the terminal", where,
                     "send the output to a file");
  }
  std::string folder = fs::temp_directory_path() / "cep-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) {
    throw user_error(
        "cannot write " + output_name(folder) + ": " + std::generic_category().message(errno),
        where);
  }
  scratch_ = folder;
}

columnar_output::~columnar_output() {
  std::error_code ignored;
  if (!scratch_.empty()) fs::remove_all(scratch_, ignored);
}

std::string columnar_output::hidden_path(const fs::path& path, const std::string& ending) const {
  return (scratch_.empty() ? path.parent_path() : scratch_) /
         ("." + path.filename().string() + ending);
}

std::string columnar_output::staging_path(const std::string& path) const {
  return hidden_path(path, ".rows");
}

void columnar_output::convert(helper_request request) {
  // The helper of a run that was killed may still have the old one open.
  fs::remove(request.target);
  const std::string target = request.target;
  try {
    helper_.ask(std::move(request));
    if (is_checkpointed_) output_file(target, {}).sync();
  } catch (...) {
    fs::remove(target);
    throw;
  }
}

void columnar_output::stream_out(const std::string& whole, const std::string& path) const {
  if (path != destination_)
    throw run_error("its columns have changed, and it can hold only one file");
  output_file out(path, {});
  out.start(0, {});
  const auto in = stored_bytes(whole, facts_of(whole).stamp.inode);
  std::vector<char> block(std::size_t{1} << 20U);
  while (const auto count = in->read(block)) out.write({block.data(), *count}, {});
  out.close();
}

void columnar_output::seal(const std::string& path, const output_format& format) {
  const std::string partial = hidden_path(path, ".partial");
  convert({.task = helper_task::seal,
           .format = format.format.name,
           .path = staging_path(path),
           .target = partial,
           .codec = text_or_empty(format.request.values, "compression"),
           .is_stream = format.request.ending == ".arrows"});
  if (!scratch_.empty()) return stream_out(partial, path);
  fs::rename(partial, path);
  if (is_checkpointed_) sync_folder(fs::absolute(path).parent_path());
  fs::remove(staging_path(path));
}

void columnar_output::unseal(const std::string& path, const output_format& format) {
  if (fs::exists(staging_path(path)) || !fs::exists(path)) return;
  const std::string partial = hidden_path(path, ".partial");
  convert(
      {.task = helper_task::unseal, .format = format.format.name, .path = path, .target = partial});
  fs::rename(partial, staging_path(path));
}

}  // namespace cep

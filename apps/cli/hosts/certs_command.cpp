#include <cerrno>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "actors/cluster/certificates.hpp"
#include "apps/cli/console.hpp"
#include "apps/cli/hosts/host_commands.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/topology/cluster_plan.hpp"
#include "libcep/topology/document_file.hpp"
#include "libcep/topology/load.hpp"

namespace cep::cli {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> node_names_in(const std::vector<std::string>& arguments) {
  std::vector<std::string> names;
  for (const std::string& argument : arguments) {
    if (!argument.ends_with(".toml")) {
      check_node_name(names.emplace_back(argument));
      continue;
    }
    const topology written = load_topology(argument);
    if (written.nodes.empty()) throw user_error(in_quotes(argument) + " has no [nodes.NAME] table");
    for (const topology_table& node : written.nodes) {
      check_node_name(names.emplace_back(node.name), node.where);
    }
  }
  return names;
}

/// Only its owner can read it, since it holds a private key. It is whole or else not there.
void write_private_file(const fs::path& path, const std::string& text) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  errno = file < 0 ? errno : ENOSPC;
  const bool is_written =
      file >= 0 && write(file, text.data(), text.size()) == static_cast<ssize_t>(text.size()) &&
      fsync(file) == 0;
  const std::string reason = std::generic_category().message(errno);
  if (file >= 0) close(file);
  if (is_written) return;
  if (file >= 0) unlink(path.c_str());
  throw run_error(fmt::format("cannot write {}: {}", in_quotes(path.string()), reason));
}

}  // namespace

void make_certificates(const host_flags& flags) {
  const std::vector<std::string> nodes = node_names_in(flags.names);
  const auto file_of = [&](std::string_view holder) {
    return fs::path(flags.folder) / (std::string(holder) + ".pem");
  };
  std::error_code ignored;
  fs::create_directories(flags.folder, ignored);
  const auto provide = [&](std::string_view holder, const auto& make, const std::string& use) {
    const bool is_kept = fs::exists(file_of(holder), ignored);
    if (!is_kept) write_private_file(file_of(holder), make());
    print_message(fmt::format("{} {}: {}", is_kept ? "kept " : "wrote",
                              printable(file_of(holder).string()), use));
  };
  if (!fs::exists(file_of(authority_name), ignored) &&
      fs::exists(file_of(coordinator_name), ignored)) {
    throw user_error(fmt::format("{} holds a cluster's certificates, but not their authority",
                                 in_quotes(flags.folder)),
                     {},
                     "put authority.pem back, or make a new cluster in another folder with --out");
  }
  provide(authority_name, make_authority, "signs the others; no host needs it, so keep it safe");
  const std::string authority = read_document(file_of(authority_name))->text;
  const auto provide_signed = [&](const std::string& holder, const std::string& use) {
    provide(
        holder, [&] { return make_certificate(authority, holder); }, use);
  };
  provide_signed(std::string(coordinator_name), "for `cep run`, as cluster.cert");
  for (const std::string& node : nodes) {
    provide_signed(node, "copy it to the node, for `cep node --cert`");
  }
}

}  // namespace cep::cli

#include "libcep/topology/checkpoint_settings.hpp"

#include <chrono>

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "libcep/topology/table_settings.hpp"
#include "libcep/topology/wrapped_types.hpp"

namespace cep {

std::optional<checkpoint_settings> read_checkpoint_settings(const topology_table& table,
                                                            std::vector<diagnostic>& problems) {
  using namespace std::chrono_literals;
  if (!table.where.file && table.entries.empty()) return std::nullopt;
  const std::size_t known = problems.size();
  const settings values = read_settings(
      {"checkpoints", table.where, table.entries},
      {{.name = "dir",
        .type = setting_type::path,
        .description = "The folder that holds this run's checkpoints.",
        .required = true},
       {"every", setting_type::duration, "The time between checkpoints.", duration(10s)},
       {"max_log_bytes", setting_type::integer,
        "The size of a source's feed log at which its senders are pushed back.",
        std::int64_t{4} << 30U},
       {"retain", setting_type::duration,
        "How long the feed logs are kept beyond what recovery needs.", duration(0)}},
      problems);
  if (problems.size() > known) return std::nullopt;
  const auto max_log_bytes = values.get<std::int64_t>("max_log_bytes");
  checkpoint_settings read{values.get<std::string>("dir"), values.get<duration>("every"),
                           values.where("dir"), static_cast<std::uint64_t>(max_log_bytes),
                           values.get<duration>("retain")};
  if (read.folder == "-") problems.push_back({"'dir' must name a folder", read.where});
  if (read.every < 1ms || read.every > 24h * 365) {
    problems.push_back({"'every' must be from 1ms to 365d", values.where("every")});
  }
  if (read.retain < 0s) problems.push_back({"'retain' cannot be negative", values.where("retain")});
  if (max_log_bytes < std::int64_t{1} << 16U) {
    problems.push_back({"'max_log_bytes' must be at least 65536", values.where("max_log_bytes")});
  }
  return problems.size() > known ? std::nullopt : std::optional(read);
}

settings with_checkpoint_settings(const settings& source, const checkpoint_settings& checkpoints) {
  const auto max_log_bytes = static_cast<std::int64_t>(checkpoints.max_log_bytes);
  return with_added(source,
                    {{"checkpoints.dir", setting_type::path, {}, checkpoints.folder},
                     {"checkpoints.max_log_bytes", setting_type::integer, {}, max_log_bytes},
                     {"checkpoints.retain", setting_type::duration, {}, checkpoints.retain}});
}

std::optional<checkpoint_settings> checkpoint_settings_in(const settings& source) {
  if (!source.has("checkpoints.dir")) return std::nullopt;
  const auto max_log_bytes = source.get<std::int64_t>("checkpoints.max_log_bytes");
  return checkpoint_settings{.folder = source.get<std::string>("checkpoints.dir"),
                             .max_log_bytes = static_cast<std::uint64_t>(max_log_bytes),
                             .retain = source.get<duration>("checkpoints.retain")};
}

settings with_replayed_folder(const settings& source, const std::string& folder) {
  return with_added(source, {{"checkpoints.replayed", setting_type::path, {}, folder}});
}

std::optional<std::string> replayed_folder_in(const settings& source) {
  if (!source.has("checkpoints.replayed")) return std::nullopt;
  return source.get<std::string>("checkpoints.replayed");
}

std::filesystem::path feed_log_path(const std::filesystem::path& checkpoints,
                                    std::string_view source) {
  std::string name;
  for (const char each : source) {
    const auto byte = static_cast<unsigned char>(each);
    const bool is_plain = absl::ascii_isalnum(byte) || each == '_' || each == '-';
    name += is_plain ? std::string(1, each) : fmt::format("%{:02X}", byte);
  }
  return checkpoints / feed_logs_name / name;
}

}  // namespace cep

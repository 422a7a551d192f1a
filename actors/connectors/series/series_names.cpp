#include "actors/connectors/series/series_names.hpp"

#include <algorithm>
#include <charconv>
#include <string_view>

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "libcep/data/format_value.hpp"
#include "libcep/formats/compression/compressor.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

/// Hive's word, which DuckDB and Spark read as NULL.
constexpr std::string_view null_partition = "__HIVE_DEFAULT_PARTITION__";
constexpr std::string_view period_shape = "00000000T000000Z";
/// File systems allow 255 bytes.
constexpr std::size_t longest_folder_name = 240;

/// As in a URL, so that no two texts give the same.
std::string percent_encoded(std::string_view text) {
  std::string plain;
  for (const char each : text) {
    const auto byte = static_cast<unsigned char>(each);
    if (absl::ascii_isalnum(byte) || each == '.' || each == '-' || each == '_') {
      plain += each;
    } else {
      plain += fmt::format("%{:02X}", byte);
    }
  }
  if (plain == null_partition) plain.replace(0, 1, "%5F");
  return plain;
}

bool is_period(std::string_view text) {
  return std::equal(text.begin(), text.end(), period_shape.begin(), period_shape.end(),
                    [](char found, char shape) {
                      return shape == '0' ? found >= '0' && found <= '9' : found == shape;
                    });
}

}  // namespace

series_names::series_names(const std::string& path, const std::vector<std::string>& columns,
                           bool has_periods)
    : folder_(path.substr(0, path.rfind('/') + 1)),
      stem_(std::filesystem::path(uncompressed_name(path)).stem()),
      ending_(path.substr(folder_.size() + stem_.size())),
      has_periods_(has_periods) {
  for (const std::string& name : columns) prefixes_.push_back(percent_encoded(name) + "=");
}

std::string series_names::pattern() const {
  if (is_lone()) return lone_path_;
  std::string text = folder_;
  for (const std::string& prefix : prefixes_) text += prefix + "*/";
  return text + stem_ + (has_periods_ ? "-*-*" : "-*") + ending_;
}

std::string series_names::path_of(const series_file& file) const {
  if (is_lone() && file.number == 0) return lone_path_;
  return fmt::format("{}{}{}-{}{}{:06}{}", folder_, file.partition, stem_, file.period,
                     has_periods_ ? "-" : "", file.number, ending_);
}

std::string series_names::partition_of(const std::vector<value>& values) const {
  std::string partition;
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::string name = prefixes_[i];
    name +=
        is_null(values[i]) ? std::string(null_partition) : percent_encoded(format_value(values[i]));
    if (name.size() > longest_folder_name) {
      name = fmt::format("{}~{:016x}", name.substr(0, longest_folder_name - 17), stable_hash(name));
    }
    partition += name + "/";
  }
  return partition;
}

std::string series_names::period_from(timestamp start) {
  std::string text = format_value(start);
  std::erase_if(text, [](char each) { return each == '-' || each == ':'; });
  return text.substr(0, period_shape.size() - 1) + 'Z';
}

std::vector<series_file> series_names::find_files() const {
  std::vector<series_file> found;
  if (std::filesystem::exists(folder_ + ".")) find_files("", 0, found);
  if (is_lone() && std::filesystem::is_regular_file(lone_path_)) found.emplace_back();
  return found;
}

void series_names::find_files(const std::string& partition, std::size_t depth,
                              std::vector<series_file>& found) const {
  for (const auto& entry : std::filesystem::directory_iterator(folder_ + partition + ".")) {
    const std::string name = entry.path().filename();
    if (depth < prefixes_.size()) {
      if (name.starts_with(prefixes_[depth]) && entry.is_directory()) {
        find_files(partition + name + "/", depth + 1, found);
      }
      continue;
    }
    series_file file{partition};
    const std::size_t number_start =
        stem_.size() + 1 + (has_periods_ ? period_shape.size() + 1 : 0);
    if (name.size() <= number_start || !entry.is_regular_file()) continue;
    if (has_periods_) file.period = name.substr(stem_.size() + 1, period_shape.size());
    std::from_chars(name.data() + number_start, name.data() + name.size(), file.number);
    if ((!has_periods_ || is_period(file.period)) &&
        path_of(file) == (folder_ + partition).append(name)) {
      found.push_back(std::move(file));
    }
  }
}

}  // namespace cep

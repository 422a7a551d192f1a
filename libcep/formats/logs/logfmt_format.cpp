// logfmt: key=value pairs with spaces between them. A value in quotes has JSON's escapes, and a key
// alone is true.
#include <algorithm>
#include <deque>

#include <absl/container/flat_hash_map.h>

#include "libcep/data/json_scanner.hpp"
#include "libcep/formats/builtin_formats.hpp"
#include "libcep/formats/logs/log_format.hpp"

namespace cep {
namespace {

class logfmt_splitter final : public log_splitter {
 public:
  const char* split(std::string_view record, std::vector<log_field>& fields) override {
    constexpr std::string_view spaces = " \t\n";
    pairs_.clear();
    unescaped_.clear();
    bool has_value = false;
    for (std::size_t start = 0;
         (start = record.find_first_not_of(spaces)) != std::string_view::npos;) {
      record.remove_prefix(start);
      const std::string_view key = record.substr(0, record.find_first_of("= \t\n"));
      if (key.empty() || key.find('"') != std::string_view::npos)
        return "it has something that is not key=value";
      record.remove_prefix(key.size());
      if (!record.starts_with('=')) {
        pairs_.emplace_back(key, "true");
        continue;
      }
      record.remove_prefix(1);
      has_value = true;
      if (record.starts_with('"')) {
        const auto text = take_quoted(record);
        if (!text) return "a quote is not closed";
        pairs_.emplace_back(key, *text);
      } else {
        const std::string_view text = record.substr(0, record.find_first_of(spaces));
        record.remove_prefix(text.size());
        pairs_.emplace_back(key, text.empty() ? std::nullopt : std::optional(text));
      }
    }
    if (!has_value) return "it has no key=value";
    for (const auto& [key, text] : pairs_) {
      const auto index = index_of(key);
      if (index && text) fields.push_back({*index, *text});
    }
    return nullptr;
  }

 private:
  /// Keys that are ids would otherwise be remembered without end.
  static constexpr std::size_t max_keys = 10'000;

  std::optional<std::string_view> take_quoted(std::string_view& text) {
    json_scanner scanner(text);
    const char* const end = scanner.skip_string(text.data());
    std::string& scratch = unescaped_.emplace_back();
    if (end == nullptr) return take_log_string(text, scratch);
    return json_string_text({std::exchange(text, {end, text.end()}).data(), end}, scratch);
  }

  std::optional<std::size_t> index_of(std::string_view key) {
    if (const auto known = indexes_.find(absl::string_view(key.data(), key.size()));
        known != indexes_.end())
      return known->second;
    if (names.size() == max_keys) return std::nullopt;
    names.emplace_back(key);
    return indexes_[names.back()] = names.size() - 1;
  }

  absl::flat_hash_map<std::string, std::size_t> indexes_;
  std::vector<std::pair<std::string_view, std::optional<std::string_view>>> pairs_;
  std::deque<std::string> unescaped_;
};

}  // namespace

format_type logfmt_format() {
  format_type format =
      make_log_format({.name = "logfmt", .title = "logfmt", .make = [](const settings&) {
                         return std::make_unique<logfmt_splitter>();
                       }});
  format.endings = {".logfmt"};
  return format;
}

}  // namespace cep

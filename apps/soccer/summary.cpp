#include "apps/soccer/summary.hpp"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include <cep/document.hpp>
#include <fmt/core.h>
#include <simdjson.h>

#include "apps/soccer/report/report.hpp"

namespace cep::soccer {
namespace {

/// Each call throws simdjson_error if the field is missing or has another type.
class json_record final : public result_record {
 public:
  explicit json_record(simdjson::dom::object record) : record_(record) {}

  std::int64_t integer(std::string_view name) const override { return record_[name]; }
  double real(std::string_view name) const override { return record_[name]; }
  bool flag(std::string_view name) const override { return record_[name]; }
  std::string_view text(std::string_view name) const override { return record_[name]; }
  std::vector<map_entry> cells(std::string_view name) const override {
    std::vector<map_entry> entries;
    for (const auto [cell, millis] : simdjson::dom::object(record_[name])) {
      entries.push_back({parse_bigint(cell).value_or(0), millis});
    }
    return entries;
  }

 private:
  simdjson::dom::object record_;
};

/// Most lines are heat maps and sliding windows. As the sink writes them, they need no parsing.
bool is_of_no_interest(std::string_view line) {
  constexpr std::string_view total = R"({"query":"running_total","win":")";
  return line.starts_with(R"({"query":"heatmap")") ||
         (line.starts_with(total) && !line.substr(total.size()).starts_with("all"));
}

/// The lines of a file, or of standard input.
class line_reader {
 public:
  explicit line_reader(const std::string& path)
      : path_(path), file_(path == "-" ? stdin : std::fopen(path.c_str(), "rb")) {
    if (file_ == nullptr) fail();
  }
  ~line_reader() {
    std::free(line_);
    if (file_ != stdin) std::fclose(file_);
  }
  line_reader(const line_reader&) = delete;
  line_reader& operator=(const line_reader&) = delete;

  std::optional<std::string_view> next() {
    const auto length = getline(&line_, &capacity_, file_);
    if (length >= 0) return std::string_view(line_, static_cast<std::size_t>(length));
    if (std::ferror(file_) != 0) fail();
    return std::nullopt;
  }

 private:
  [[noreturn]] void fail() const {
    throw user_error("cannot read '" + printable(path_) +
                     "': " + std::generic_category().message(errno));
  }

  std::string path_;
  std::FILE* file_;
  char* line_ = nullptr;
  std::size_t capacity_ = 0;
};

/// Gives the number of lines that could not be read.
std::uint64_t read_figures(const std::string& path, match_figures& found) {
  std::uint64_t unreadable_lines = 0;
  simdjson::dom::parser parser;
  line_reader lines(path);
  bool any_result = false;
  while (const auto line = lines.next()) {
    if (line->find_first_not_of(" \r\n") == std::string_view::npos) continue;
    try {
      if (!is_of_no_interest(*line)) {
        const simdjson::dom::object record = parser.parse(line->data(), line->size());
        // A sink may take other streams too.
        if (record["query"].is_string()) found.take(json_record(record));
      }
      any_result = true;
    } catch (const simdjson::simdjson_error&) {
      if (++unreadable_lines == 100 && !any_result) break;
    }
  }
  if (unreadable_lines > 0 && !any_result) {
    throw user_error("'" + printable(path) + "' does not hold results", {},
                     "give the uncompressed JSON Lines that the soccer pipeline wrote");
  }
  return unreadable_lines;
}

}  // namespace

std::string summarise(const std::string& results, const std::optional<std::string>& match_file) {
  match_figures found;
  if (match_file) found.describe(read_match(*match_file));
  const std::uint64_t unreadable_lines = read_figures(results, found);
  if (unreadable_lines == 0) return text_report(found);
  return text_report(found) + fmt::format("\nLines that could not be read: {}\n", unreadable_lines);
}

}  // namespace cep::soccer

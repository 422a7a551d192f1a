// A log whose fields are the named groups of a regular expression.
#include "libcep/formats/builtin_formats.hpp"
#include "libcep/formats/logs/log_format.hpp"
#include "libcep/formats/logs/regex_setting.hpp"

namespace cep {
namespace {

class pattern_splitter final : public log_splitter {
 public:
  explicit pattern_splitter(const settings& values) : pattern_(regex_setting(values, "pattern")) {
    if (!pattern_) return;
    for (const auto& [group, name] : pattern_->CapturingGroupNames()) {
      groups_.push_back(static_cast<std::size_t>(group));
      names.push_back(name);
    }
    if (names.empty()) {
      throw user_error("'pattern' has no named group", values.where("pattern"),
                       R"(each column is written as (?P<level>\w+))");
    }
    found_.resize(groups_.back() + 1);
  }

  const char* split(std::string_view record, std::vector<log_field>& fields) override {
    // A match from the very start takes RE2 one pass, and any other takes three.
    if (!matches(record, RE2::ANCHOR_START) && !matches(record, RE2::UNANCHORED))
      return "it does not match the source's 'pattern'";
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      const re2::StringPiece text = found_[groups_[i]];
      if (text.data() != nullptr) fields.push_back({i, {text.data(), text.size()}});
    }
    return nullptr;
  }

 private:
  bool matches(std::string_view record, RE2::Anchor anchor) {
    return pattern_->Match({record.data(), record.size()}, 0, record.size(), anchor, found_.data(),
                           static_cast<int>(found_.size()));
  }

  std::unique_ptr<RE2> pattern_;
  std::vector<std::size_t> groups_;
  std::vector<re2::StringPiece> found_;
};

}  // namespace

format_type pattern_format() {
  return make_log_format(
      {.name = "pattern",
       .title = "a log read by a pattern",
       .accepts = {{.name = "pattern",
                    .description = "A regular expression whose named groups are a log's columns.",
                    .required = true}},
       .make = [](const settings& values) { return std::make_unique<pattern_splitter>(values); }});
}

}  // namespace cep

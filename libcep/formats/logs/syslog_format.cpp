// Syslog, as RFC 3164 and RFC 5424 send it and as its daemons write it to files.
#include <algorithm>

#include "libcep/data/parse_value.hpp"
#include "libcep/formats/builtin_formats.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/logs/log_format.hpp"

namespace cep {
namespace {

class syslog_splitter final : public log_splitter {
 public:
  static schema columns() {
    using enum data_type;
    return {{"ts", timestamp},    {"host", varchar},
            {"app", varchar},     {"pid", bigint},
            {"message", varchar}, {"facility", bigint},
            {"severity", bigint}, {"procid", varchar},
            {"msgid", varchar},   {"structured_data", varchar}};
  }

  const char* split(std::string_view record, std::vector<log_field>& fields) override {
    fields_ = &fields;
    rest_ = record;
    const bool has_priority = take_priority();
    if (has_priority && rest_.starts_with("1 "))
      return take_rfc_5424() ? nullptr : "its structured data is not as RFC 5424 has it";
    if (take_old_time()) {
      // A sender on the same host may leave that out.
      std::string_view ahead = rest_;
      if (const auto word = take_log_word(ahead);
          !word.ends_with(':') && word.find('[') == std::string_view::npos)
        add(host, take_log_word(rest_));
    } else if (!has_priority) {
      return "it does not begin as a line of syslog does, with a priority or a time";
    }
    take_tag();
    fields.push_back({message, rest_});
    return nullptr;
  }

 private:
  enum field_index : std::uint8_t {
    ts,
    host,
    app,
    pid,
    message,
    facility,
    severity,
    procid,
    msgid,
    structured_data
  };

  static bool is_number(std::string_view text) {
    return !text.empty() && text.size() < 19 && std::ranges::all_of(text, is_digit);
  }

  void add(field_index index, std::string_view text) {
    if (text != "-" && !text.empty()) fields_->push_back({index, text});
  }

  void add_process(std::string_view id) {
    add(procid, id);
    if (is_number(id)) add(pid, id);
  }

  /// With the count of bytes that may stand before it.
  bool take_priority() {
    std::string_view text = rest_;
    if (is_number(text.substr(0, text.substr(0, 8).find(" <")))) take_log_word(text);
    const std::size_t close = text.substr(0, 5).find('>');
    if (!text.starts_with('<') || close == std::string_view::npos ||
        !is_number(text.substr(1, close - 1)))
      return false;
    const std::int64_t priority = parse_bigint(text.substr(1, close - 1)).value_or(0);
    add(facility, facility_ = std::to_string(priority / 8));
    add(severity, severity_ = std::to_string(priority % 8));
    rest_ = text.substr(close + 1);
    return true;
  }

  bool take_rfc_5424() {
    take_log_word(rest_);
    for (const field_index each : {ts, host, app}) add(each, take_log_word(rest_));
    add_process(take_log_word(rest_));
    add(msgid, take_log_word(rest_));
    std::size_t end = rest_.starts_with('-') ? 1 : 0;
    for (bool is_quoted = false, is_open = false;
         end < rest_.size() && (is_open || rest_[end] == '['); ++end) {
      if (is_quoted && rest_[end] == '\\') {
        ++end;
      } else if (rest_[end] == '"') {
        is_quoted = !is_quoted;
      } else if (!is_quoted) {
        is_open = rest_[end] != ']';
      }
    }
    const std::string_view data = rest_.substr(0, end);
    add(structured_data, data);
    if (end < rest_.size())
      fields_->push_back(
          {message, without_byte_order_mark(rest_.substr(end + (rest_[end] == ' ' ? 1 : 0)))});
    return data == "-" || data.ends_with(']');
  }

  /// "Dec 10 06:55:46", perhaps with a year before the clock; or one word of RFC 3339.
  bool take_old_time() {
    std::string_view text = rest_;
    std::string_view last = take_log_word(text);
    if (last.size() == 3 && is_number(take_log_word(text))) {
      last = take_log_word(text);
      if (is_number(last)) last = take_log_word(text);
      if (last.size() < 7 || !is_digit(last[0]) || last.find(':') > 2) return false;
    } else if (last.size() < 19 || last[4] != '-' || last[10] != 'T') {
      return false;
    }
    add(ts, {rest_.begin(), last.end() - (last.ends_with(':') ? 1 : 0)});
    rest_ = text;
    return true;
  }

  /// "sshd[200]: " or "kernel: ".
  void take_tag() {
    constexpr std::size_t longest_tag = 100;
    const std::string_view start = rest_.substr(0, longest_tag);
    std::size_t end = start.find_first_of("[:");
    if (end == std::string_view::npos || end == 0) return;
    const std::string_view name = start.substr(0, end);
    if (start[end] == '[') {
      const std::size_t close = start.find(']', end);
      const std::string_view id = start.substr(end + 1, close - end - 1);
      if (close == std::string_view::npos || name.ends_with(' ') ||
          (name.find(' ') != std::string_view::npos && !is_number(id)))
        return;
      add_process(id);
      end = close + 1;
    } else if (name.find(' ') != std::string_view::npos) {
      return;
    }
    add(app, name);
    rest_.remove_prefix(end);
    for (const char mark : {':', ' '}) rest_.remove_prefix(rest_.starts_with(mark) ? 1 : 0);
  }

  std::vector<log_field>* fields_ = nullptr;
  std::string_view rest_;
  std::string facility_;
  std::string severity_;
};

}  // namespace

format_type syslog_format() {
  return make_log_format(
      {.name = "syslog",
       .title = "syslog",
       .fixed_columns = syslog_splitter::columns(),
       .make = [](const settings&) { return std::make_unique<syslog_splitter>(); }});
}

}  // namespace cep

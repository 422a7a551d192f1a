// The common and combined logs of Apache and nginx.
#include <algorithm>
#include <array>
#include <utility>

#include "libcep/formats/builtin_formats.hpp"
#include "libcep/formats/logs/log_format.hpp"

namespace cep {
namespace {

class access_log_splitter final : public log_splitter {
 public:
  static schema columns() {
    using enum data_type;
    return {{"ts", timestamp},       {"client", varchar},   {"method", varchar},
            {"path", varchar},       {"status", bigint},    {"bytes", bigint},
            {"user", varchar},       {"protocol", varchar}, {"referer", varchar},
            {"user_agent", varchar}, {"vhost", varchar},    {"extra", varchar}};
  }

  const char* split(std::string_view record, std::vector<log_field>& fields) override {
    fields_ = &fields;
    // A user's name is whatever the client sent, but cannot hold a bare quote.
    const std::size_t close = record.find("] \"");
    const std::size_t open = close == std::string_view::npos ? close : record.rfind('[', close);
    if (open == std::string_view::npos || open == 0)
      return "it has no client, [time] and \"request\", as a line of an access log does";
    add_peers(record.substr(0, open - 1));
    add(ts, record.substr(open + 1, close - open - 1));
    record.remove_prefix(close + 2);
    const auto request = take_log_string(record, scratch_[0]);
    const std::string_view code = take_log_word(record);
    const std::string_view size = take_log_word(record);
    if (!request || size.empty()) return "its request, status or size is cut off";
    add_request(*request);
    add(status, code);
    add(bytes, size);
    for (const field_index each : {referer, user_agent}) {
      const bool is_quoted = record.starts_with('"');
      const auto text = take_log_string(record, scratch_[each == referer ? 1 : 2]);
      if (is_quoted && !text) return "a quote is not closed";
      add(each, text.value_or(""));
    }
    add(extra, record);
    return nullptr;
  }

 private:
  enum field_index : std::uint8_t {
    ts,
    client,
    method,
    path,
    status,
    bytes,
    user,
    protocol,
    referer,
    user_agent,
    vhost,
    extra
  };

  void add(field_index index, std::string_view text) {
    if (text.empty() || (text.size() == 1 && text[0] == '-')) return;
    log_field& added = fields_->emplace_back();
    added.index = index;
    added.text = text;
  }

  /// "[vhost] client ident user". A proxy's list of clients has commas.
  void add_peers(std::string_view text) {
    std::string_view first = take_log_word(text);
    std::string_view second = take_log_word(text);
    if (second != "-" && !first.ends_with(',') && text.find(' ') != std::string_view::npos) {
      add(vhost, std::exchange(first, std::exchange(second, take_log_word(text))));
    }
    for (std::string_view last = first; last.ends_with(',');) {
      last = std::exchange(second, take_log_word(text));
      first = {first.begin(), last.end()};
    }
    add(client, first);
    add(user, text);
  }

  /// What a scanner sends may be no request at all, and is then the path.
  void add_request(std::string_view request) {
    const std::size_t space = request.find(' ');
    const auto is_upper = [](char each) {
      return (each >= 'A' && each <= 'Z') || each == '-' || each == '_';
    };
    if (space == std::string_view::npos || !std::ranges::all_of(request.substr(0, space), is_upper))
      return add(path, request);
    add(method, take_log_word(request));
    const std::size_t last = request.rfind(' ');
    const bool has_protocol =
        last != std::string_view::npos && request.substr(last + 1).starts_with("HTTP/");
    add(path, has_protocol ? request.substr(0, last) : request);
    if (has_protocol) add(protocol, request.substr(last + 1));
  }

  std::vector<log_field>* fields_ = nullptr;
  std::array<std::string, 3> scratch_;
};

}  // namespace

format_type access_log_format() {
  return make_log_format(
      {.name = "access_log",
       .title = "an access log",
       .fixed_columns = access_log_splitter::columns(),
       .make = [](const settings&) { return std::make_unique<access_log_splitter>(); }});
}

}  // namespace cep

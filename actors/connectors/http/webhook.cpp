// The sink that posts rows to a URL.

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "actors/connectors/connectors.hpp"
#include "actors/connectors/http/web_peer.hpp"
#include "actors/connectors/peer_settings.hpp"
#include "actors/connectors/sink/feed_sink.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/compression/compressor.hpp"
#include "libcep/formats/format.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

enum class body_shape : std::uint8_t { lines, array, object };

struct webhook_rules {
  body_shape shape = body_shape::lines;
  std::size_t max_body_bytes = std::numeric_limits<std::size_t>::max();
  bool compresses = false;
  bool skips_refused = false;
};

bool is_worth_repeating(const http_response& answer) {
  return answer.status >= 500 || answer.status == 408 || answer.status == 429 ||
         (answer.status >= 400 && find_header(answer.headers, "Retry-After"));
}

/// The others speak of the URL or the credentials, and would set every row aside.
bool blames_the_rows(unsigned status) {
  constexpr std::array<unsigned, 6> others{401, 403, 404, 405, 407, 410};
  return status / 100 == 4 && std::find(others.begin(), others.end(), status) == others.end();
}

class webhook final : public sink_client {
 public:
  webhook(const web_peer& peer, webhook_rules rules)
      : request_(peer.request), rules_(rules), client_(peer.options) {}

  std::size_t deliver(payload rows, const std::stop_token& stop) override {
    if (!pause_for(not_before_ - steady::now(), stop)) return 0;
    payload rest = rows;
    const http_response answer = post(request_for(rest), stop);
    if (answer.status / 100 == 2) return rows.text.size() - rest.text.size();
    const std::string cause = fmt::format("it answered with status {}", answer.status);
    if (is_worth_repeating(answer)) {
      not_before_ = steady::now() + retry_after(answer);
      throw peer_error(cause);
    }
    if (!rules_.skips_refused || !blames_the_rows(answer.status)) throw run_error(cause);
    if (rest.index - rows.index == 1) throw refused_row(cause);
    suspects_end_ = number_of(rest);
    return 0;
  }

 private:
  using steady = std::chrono::steady_clock;

  http_response post(http_request request, const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [this] { client_.cancel(); });
    try {
      return client_.send(std::move(request));
    } catch (const http_error& error) {
      throw peer_error(error.what());
    }
  }

  /// Takes the rows of the body.
  http_request request_for(payload& rows) const {
    const row_form& form = *rows.whole->form;
    const std::uint64_t first = number_of(rows);
    // Rows that were queued before a reload may have another format.
    const bool is_json = rules_.shape != body_shape::lines && form.format.name == "jsonl";
    http_request request = request_;
    request.method = "POST";
    request.body = take_body(rows, is_json && rules_.shape == body_shape::array);
    if (!find_header(request.headers, "Content-Type")) {
      request.headers.emplace_back("Content-Type",
                                   is_json ? "application/json" : rows.media_type());
    }
    // After a crash a number may go to another row, or begin another body.
    request.headers.emplace_back("Idempotency-Key", fmt::format("{:016x}-{}-{:016x}", form.series,
                                                                first, stable_hash(request.body)));
    if (rules_.compresses) {
      const buffer<char> packed = gzip_frame(request.body);
      request.body.assign(packed.begin(), packed.end());
      request.headers.emplace_back("Content-Encoding", "gzip");
    }
    return request;
  }

  std::string take_body(payload& rows, bool as_array) const {
    const bool is_single = rules_.shape == body_shape::object ||
                           rows.whole->form->format.writer->traits.is_one_per_message;
    const std::uint64_t most = is_single ? 1 : most_rows_from(number_of(rows));
    std::string body(as_array ? "[" : rows.header);
    std::uint64_t count = 0;
    for (payload next = rows; count < most && !next.text.empty(); rows = next, ++count) {
      const std::string_view row = is_single || as_array ? next.take_message() : next.take_row();
      if (body.size() + row.size() + (as_array ? 1 : 0) > rules_.max_body_bytes) break;
      body += row;
      if (as_array) body += ',';
    }
    if (count == 0) throw refused_row("the row is larger than 'max_body_bytes'");
    if (as_array) body.back() = ']';
    return body;
  }

  /// The rows of a body that was refused are sent in halves, until the one to blame is alone.
  std::uint64_t most_rows_from(std::uint64_t first) const {
    return first < suspects_end_ ? (suspects_end_ - first + 1) / 2
                                 : std::numeric_limits<std::uint64_t>::max();
  }

  http_request request_;
  webhook_rules rules_;
  http_client client_;
  steady::time_point not_before_;
  /// The number of the row after the latest body that was refused.
  std::uint64_t suspects_end_ = 0;
};

/// Each is "NAME: VALUE", and in `headers_env` "NAME: VARIABLE". No message shows a value.
void add_users_headers(const stage_setup& setup, std::string_view setting, web_peer& peer) {
  if (!setup.values.has(setting)) return;
  const http_headers reserved{{"Content-Length", ""},
                              {"Content-Encoding", ""},
                              {"Transfer-Encoding", ""},
                              {"Idempotency-Key", ""}};
  const location where = place_unquoted(setup.values, setting);
  http_headers& headers = peer.request.headers;
  for (const std::string_view each : setup.values.get<std::vector<std::string>>(setting)) {
    const std::size_t colon = each.find(':');
    if (colon == std::string_view::npos) {
      throw user_error("a header has no ':'", where, "write NAME: VALUE");
    }
    const std::string name(each.substr(0, colon));
    std::string text(absl::StripAsciiWhitespace(std::string(each.substr(colon + 1))));
    if (find_header(reserved, name) || find_header(headers, name)) {
      throw user_error("the header " + in_quotes(name) + " is set already", where);
    }
    if (setting == "headers_env") {
      text = secret_in(text, setup, setting).value_or("");
      peer.options.secret_headers.push_back(name);
    }
    headers.emplace_back(name, text);
  }
  try {
    check_headers(headers);
  } catch (const http_error& error) {
    throw user_error(error.what(), where);
  }
}

webhook_rules webhook_rules_of(const settings& values) {
  webhook_rules rules{.compresses = values.get<std::string>("compression") == "gzip",
                      .skips_refused = values.get<std::string>("on_refusal") == "skip"};
  if (values.has("max_body_bytes")) rules.max_body_bytes = max_body_bytes_of(values);
  const auto& body = values.get<std::string>("body");
  if (body == "object") rules.shape = body_shape::object;
  if (body == "array") rules.shape = body_shape::array;
  if (body == "array" && values.has("format") && values.get<std::string>("format") != "jsonl") {
    throw user_error("only JSON rows make an array", values.where("body"),
                     "set format = \"jsonl\", or body = \"lines\"");
  }
  return rules;
}

sink_client_plan plan_webhook(const stage_setup& setup) {
  web_peer peer = web_peer_of(setup);
  // The status is the receipt. To post again because of a flaw in the body would repeat the rows.
  peer.options.discards_body = true;
  add_users_headers(setup, "headers", peer);
  add_users_headers(setup, "headers_env", peer);
  return {peer.name, [peer, rules = webhook_rules_of(setup.values)](back_off& /*link*/) {
            return std::make_unique<webhook>(peer, rules);
          }};
}

}  // namespace

void add_http_sink(registry& types) {
  using type = setting_type;
  std::vector<setting_spec> accepts = web_peer_settings();
  accepts.insert(
      accepts.end(),
      {{.name = "body",
        .description = "Whether a POST has lines, a JSON array of rows, or one row.",
        .fallback = std::string("lines"),
        .choices = {"lines", "array", "object"}},
       {"headers", type::text_list, "Further headers, as \"NAME: VALUE\"."},
       {"headers_env", type::text_list, "Headers that are secrets, as \"NAME: VARIABLE\"."},
       {"max_body_bytes", type::integer, "The largest body, before it is compressed."},
       {.name = "compression",
        .description = "How bodies are compressed.",
        .fallback = std::string("none"),
        .choices = {"none", "gzip"}}});
  types.add_sink(feed_sink_type("http", "Posts rows to a webhook.", std::move(accepts),
                                plan_webhook, {.tells_refusals = true, .names_rows = true}));
}

}  // namespace cep

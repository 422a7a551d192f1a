#include "actors/connectors/http/curl_session.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <exception>
#include <new>
#include <system_error>
#include <utility>

#include <fmt/core.h>
#include <openssl/ssl.h>

#include "actors/connectors/http/libcurl.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

constexpr std::size_t max_response_header_bytes = std::size_t{64} << 10U;
constexpr int longest_poll_ms = 1000;
constexpr const char* cut_off_answer = "the connection closed before the answer was whole";

template <auto Free>
struct freed_by {
  void operator()(auto* handle) const { (libcurl().*Free)(handle); }
};

using curl_header_list = std::unique_ptr<curl_slist, freed_by<&libcurl_functions::slist_free_all>>;

CURLM* new_multi_handle() {
  static const CURLcode initialised = libcurl().global_init(CURL_GLOBAL_DEFAULT);
  if (initialised != CURLE_OK) throw http_error(libcurl().easy_strerror(initialised));
  return libcurl().multi_init();
}

curl_header_list header_list_of(const http_headers& headers) {
  check_headers(headers);
  curl_header_list list;
  const auto add = [&](const std::string& line) {
    curl_slist* const head = libcurl().slist_append(list.get(), line.c_str());
    if (head == nullptr) throw std::bad_alloc();
    if (!list) list.reset(head);
  };
  // To libcurl, "Name;" is a header without a value, and "Name:" leaves out one that it would add.
  for (const auto& [name, text] : headers) {
    const bool is_blank = text.find_first_not_of(" \t\v\f") == std::string::npos;
    add(is_blank ? name + ";" : fmt::format("{}: {}", name, text));
  }
  add("Expect:");
  add("Content-Type:");
  return list;
}

/// Whether only the end of the connection marks the end of the body.
bool ends_with_connection(const http_request& request, const http_response& response) {
  return request.method != "HEAD" && response.status != 204 && response.status != 304 &&
         !find_header(response.headers, "Content-Length") &&
         !find_header(response.headers, "Transfer-Encoding").value_or("").ends_with("chunked");
}

}  // namespace

class curl_session::state {
 public:
  explicit state(http_client_options options)
      : options_(std::move(options)), multi_(new_multi_handle()), easy_(libcurl().easy_init()) {
    if (!multi_ || !easy_) throw std::bad_alloc();
  }

  curl_answer exchange(const http_request& request, const http_origin& origin,
                       const http_client::body_handler& on_body,
                       std::chrono::steady_clock::time_point started, const std::stop_token& stop) {
    const curl_header_list headers = header_list_of(request.headers);
    now_ = {.on_body = &on_body, .secure = origin.secure};
    libcurl().easy_reset(easy_.get());
    set_connection(origin, started);
    set_trust();
    set_request(request, headers.get());
    set_callbacks();
    const CURLcode result = perform(stop);
    if (now_.thrown) std::rethrow_exception(now_.thrown);

    curl_answer answer{{status(), response_headers(), std::move(now_.body)}};
    const bool has_enough = now_.reader_left || (options_.discards_body && now_.header_ended);
    if (!has_enough) check_whole(result, request, answer.response);
    if (const char* const next = info<const char*>(CURLINFO_REDIRECT_URL)) answer.redirect = next;
    return answer;
  }

 private:
  /// What the callbacks know of the exchange under way.
  struct progress {
    const http_client::body_handler* on_body = nullptr;
    bool secure = false;
    std::size_t header_bytes = 0;
    bool header_ended = false;
    std::string body;
    bool reader_left = false;
    /// The TLS connection, until the server has said that it will send no more.
    const SSL* open_tls = nullptr;
    std::exception_ptr thrown;
  };

  template <class Value>
  void set(CURLoption option, Value setting) {
    const CURLcode result = libcurl().easy_setopt(easy_.get(), option, setting);
    if (result != CURLE_OK) throw http_error(libcurl().easy_strerror(result));
  }

  template <class Value>
  Value info(CURLINFO which) const {
    Value found{};
    libcurl().easy_getinfo(easy_.get(), which, &found);
    return found;
  }

  unsigned status() const { return static_cast<unsigned>(info<long>(CURLINFO_RESPONSE_CODE)); }

  http_headers response_headers() const {
    http_headers headers;
    for (curl_header* each = nullptr;
         (each = libcurl().easy_nextheader(easy_.get(), CURLH_HEADER, -1, each)) != nullptr;) {
      headers.emplace_back(each->name, each->value);
    }
    return headers;
  }

  void set_connection(const http_origin& origin, std::chrono::steady_clock::time_point started) {
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set(CURLOPT_NOSIGNAL, 1L);
    // Without it, a timeout or a cancellation would wait for a name lookup to end.
    set(CURLOPT_QUICK_EXIT, 1L);
    // An empty proxy overrides those of the environment.
    if (origin.is_loopback) set(CURLOPT_PROXY, "");
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    if (!options_.timeout) return;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(
        started + *options_.timeout - std::chrono::steady_clock::now());
    set(CURLOPT_TIMEOUT_MS, std::max<long>(left.count(), 1));
  }

  void set_trust() {
    set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
    if (!options_.ca_file.empty()) {
      set(CURLOPT_CAINFO, options_.ca_file.c_str());
      set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
      return;
    }
    // OpenSSL's variables say where the system's certificates are, and libcurl does not read them.
    for (const auto& [option, variable] :
         {std::pair(CURLOPT_CAINFO, "SSL_CERT_FILE"), std::pair(CURLOPT_CAPATH, "SSL_CERT_DIR")}) {
      const char* const path = ::secure_getenv(variable);
      if (path != nullptr && *path != '\0') set(option, path);
    }
  }

  void set_request(const http_request& request, curl_slist* headers) {
    set(CURLOPT_URL, request.target.c_str());
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_USERAGENT, "cep");
    set(CURLOPT_HTTPHEADER, headers);
    if (request.method == "HEAD") {
      set(CURLOPT_NOBODY, 1L);
    } else if (request.method != "GET" || !request.body.empty()) {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      set(CURLOPT_POSTFIELDS, request.body.data());
      set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    }
  }

  void set_callbacks() {
    set(CURLOPT_ERRORBUFFER, error_text_.data());
    set(CURLOPT_PREREQFUNCTION, &watch_tls);
    set(CURLOPT_HEADERFUNCTION, &pass_bytes<&state::take_header_line>);
    set(CURLOPT_WRITEFUNCTION, &pass_bytes<&state::take_body>);
    for (const CURLoption each : {CURLOPT_PREREQDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA}) {
      set(each, this);
    }
  }

  /// The multi interface, since only its wait can be woken from another thread.
  CURLcode perform(const std::stop_token& stop) {
    CURLM* const multi = multi_.get();
    const std::stop_callback wake(stop, [multi] { libcurl().multi_wakeup(multi); });
    CURLMcode trouble = libcurl().multi_add_handle(multi, easy_.get());
    for (int running = 1; running != 0 && trouble == CURLM_OK && !stop.stop_requested();) {
      trouble = libcurl().multi_perform(multi, &running);
      if (running != 0 && trouble == CURLM_OK) {
        trouble = libcurl().multi_poll(multi, nullptr, 0, longest_poll_ms, nullptr);
      }
    }
    int unread = 0;
    const CURLMsg* const end = libcurl().multi_info_read(multi, &unread);
    const CURLcode result = end != nullptr ? end->data.result : CURLE_ABORTED_BY_CALLBACK;
    libcurl().multi_remove_handle(multi, easy_.get());
    if (trouble != CURLM_OK) throw http_error(libcurl().multi_strerror(trouble));
    return result;
  }

  /// An exception must not pass through libcurl, so it is kept for later.
  template <bool (state::*Take)(std::string_view)>
  static std::size_t pass_bytes(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    auto& session = *static_cast<state*>(self);
    try {
      if ((session.*Take)({bytes, count})) return count;
    } catch (...) {
      session.now_.thrown = std::current_exception();
    }
    return CURL_WRITEFUNC_ERROR;
  }

  bool take_header_line(std::string_view line) {
    now_.header_bytes += line.size();
    if (now_.header_bytes > max_response_header_bytes) {
      throw http_error("the answer's header is too long");
    }
    if ((line == "\r\n" || line == "\n") && status() >= 200) now_.header_ended = true;
    return true;
  }

  bool take_body(std::string_view piece) {
    if (options_.discards_body || piece.empty()) return true;
    if (*now_.on_body && status() / 100 == 2) {
      now_.reader_left = !(*now_.on_body)(piece);
      return !now_.reader_left;
    }
    check_body_size(now_.body.size() + piece.size(), options_.max_body_bytes);
    now_.body += piece;
    return true;
  }

  /// On OpenSSL 3.0, libcurl takes a TLS connection that was cut for one that the server closed. So
  /// we look out for the server's close_notify ourselves.
  static int watch_tls(void* self, char* /*peer*/, char* /*local*/, int /*peer_port*/,
                       int /*local_port*/) {
    auto& session = *static_cast<state*>(self);
    const auto* const tls = session.info<const curl_tlssessioninfo*>(CURLINFO_TLS_SSL_PTR);
    if (session.now_.secure && tls->backend == CURLSSLBACKEND_OPENSSL) {
      auto* const connection = static_cast<SSL*>(tls->internals);
      session.now_.open_tls = connection;
      SSL_set_msg_callback(connection, &note_tls_message);
      SSL_set_msg_callback_arg(connection, self);
    }
    return CURL_PREREQFUNC_OK;
  }

  static void note_tls_message(int is_ours, int /*version*/, int type, const void* message,
                               std::size_t size, SSL* connection, void* self) {
    progress& now = static_cast<state*>(self)->now_;
    if (is_ours == 0 && connection == now.open_tls && type == SSL3_RT_ALERT && size == 2 &&
        static_cast<const unsigned char*>(message)[1] == SSL_AD_CLOSE_NOTIFY) {
      now.open_tls = nullptr;
    }
  }

  void check_whole(CURLcode result, const http_request& request,
                   const http_response& response) const {
    if (result != CURLE_OK) throw http_error(describe_failure(result));
    // libcurl is content with a status line.
    if (!now_.header_ended) throw http_error(cut_off_answer);
    if (now_.open_tls != nullptr && response.status / 100 == 2 &&
        ends_with_connection(request, response)) {
      throw http_error("the answer may be cut off: it has no length, and TLS had no close_notify");
    }
  }

  /// libcurl's own text is used only where it cannot hold a URL or a proxy's password.
  std::string describe_failure(CURLcode result) const {
    const std::string detail = printable(error_text_.data());
    switch (result) {
      case CURLE_ABORTED_BY_CALLBACK: return "the request was cancelled";
      case CURLE_OPERATION_TIMEDOUT:
        if (!options_.timeout) break;
        return fmt::format("no whole answer within {} ms", options_.timeout->count());
      case CURLE_COULDNT_RESOLVE_HOST: return "cannot find the host";
      case CURLE_COULDNT_CONNECT:
        if (const auto error = static_cast<int>(info<long>(CURLINFO_OS_ERRNO)); error != 0) {
          return "cannot connect: " + std::generic_category().message(error);
        }
        return "cannot connect";
      case CURLE_SSL_CACERT_BADFILE: return "cannot read certificates: " + detail;
      case CURLE_PEER_FAILED_VERIFICATION:
        return "the server's certificate is not trusted: " + detail;
      case CURLE_SSL_CONNECT_ERROR: return "the TLS handshake failed: " + detail;
      case CURLE_SEND_ERROR:
      case CURLE_RECV_ERROR: return "the connection broke: " + detail;
      case CURLE_GOT_NOTHING:
      case CURLE_PARTIAL_FILE: return cut_off_answer;
      case CURLE_UNSUPPORTED_PROTOCOL:
      case CURLE_WEIRD_SERVER_REPLY: return "the answer is not HTTP";
      default: break;
    }
    return libcurl().easy_strerror(result);
  }

  http_client_options options_;
  /// Before the handles, whose callbacks use them until the last connection has closed.
  progress now_;
  std::array<char, CURL_ERROR_SIZE> error_text_{};
  std::unique_ptr<CURLM, freed_by<&libcurl_functions::multi_cleanup>> multi_;
  std::unique_ptr<CURL, freed_by<&libcurl_functions::easy_cleanup>> easy_;
};

curl_session::curl_session(http_client_options options)
    : state_(std::make_unique<state>(std::move(options))) {}

curl_session::~curl_session() = default;

curl_answer curl_session::exchange(const http_request& request, const http_origin& origin,
                                   const http_client::body_handler& on_body,
                                   std::chrono::steady_clock::time_point started,
                                   const std::stop_token& stop) {
  return state_->exchange(request, origin, on_body, started, stop);
}

}  // namespace cep

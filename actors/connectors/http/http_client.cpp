#include "actors/connectors/http/http_client.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <limits>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::uint32_t max_response_header_bytes = 64U << 10U;

void split_authority(http_url& url) {
  std::string_view host = url.authority;
  url.port = url.secure ? "443" : "80";
  if (const auto colon = host.rfind(':'); colon != std::string_view::npos && !host.ends_with(']')) {
    url.port = host.substr(colon + 1);
    host = host.substr(0, colon);
  }
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  url.host = bracketed ? host.substr(1, host.size() - 2) : host;
  std::uint16_t number = 0;
  const char* end = url.port.data() + url.port.size();
  if (std::from_chars(url.port.data(), end, number).ptr != end || number == 0) {
    throw http_error("the URL's port must be from 1 to 65535");
  }
  if (url.host.empty()) {
    throw http_error("the URL has no host");
  }
}

std::string request_head(const http_request& request, const http_url& url) {
  http_headers headers = request.headers;
  const auto add_default = [&](const char* name, const std::string& value) {
    if (!find_header(headers, name)) {
      headers.emplace_back(name, value);
    }
  };
  add_default("Host", url.authority);
  add_default("User-Agent", "cep");
  add_default("Connection", "close");
  if (!request.body.empty() || (request.method != "GET" && request.method != "HEAD")) {
    add_default("Content-Length", std::to_string(request.body.size()));
  }
  return request.method + " " + url.target + " HTTP/1.1\r\n" + header_lines(headers) + "\r\n";
}

/// A connection, in clear or in TLS, whose calls block until the deadline or a cancellation.
class client_connection {
 public:
  client_connection(asio::io_context& io, const std::atomic<bool>& cancelled,
                    std::optional<std::chrono::milliseconds> timeout)
      : io_(io), cancelled_(cancelled), timeout_(timeout), socket_(io) {}

  void connect(const http_url& url) {
    error_code error = asio::error::host_not_found;
    for (const tcp::endpoint& place : resolve(url)) {
      socket_.close();
      socket_.async_connect(place, [done = completion()](error_code result) { done(result, 0); });
      error = await();
      if (!error) {
        socket_.set_option(tcp::no_delay(true));
        return;
      }
    }
    check(error, "cannot connect");
  }

  void start_tls(asio::ssl::context& context, const std::string& host) {
    tls_.emplace(socket_, context);
    SSL* session = tls_->native_handle();
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host.c_str()) != 1) {
      std::string name = host;
      if (SSL_set1_host(session, name.c_str()) != 1 ||
          SSL_ctrl(session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data()) !=
              1) {
        throw http_error("TLS cannot use this host name");
      }
    }
    tls_->async_handshake(asio::ssl::stream_base::client,
                          [done = completion()](error_code result) { done(result, 0); });
    const error_code error = await();
    if (const auto verdict = SSL_get_verify_result(session); verdict != X509_V_OK) {
      throw http_error(std::string("the server's certificate is not trusted: ") +
                       X509_verify_cert_error_string(verdict));
    }
    check(error, "the TLS handshake failed");
  }

  /// Stops at an error: a server that refuses early has an answer that is still worth reading.
  void write(std::string_view bytes) {
    while (!bytes.empty()) {
      const asio::const_buffer rest(bytes.data(), bytes.size());
      tls_ ? tls_->async_write_some(rest, completion())
           : socket_.async_write_some(rest, completion());
      if (await()) {
        return;
      }
      bytes.remove_prefix(outcome_->size);
    }
  }

  /// Empty at the end.
  std::string_view read() {
    const asio::mutable_buffer room(block_.data(), block_.size());
    tls_ ? tls_->async_read_some(room, completion()) : socket_.async_read_some(room, completion());
    const error_code error = await();
    if (error != asio::error::eof && error != asio::ssl::error::stream_truncated) {
      check(error, "the connection broke");
    }
    return {block_.data(), outcome_->size};
  }

 private:
  struct outcome {
    bool done = false;
    error_code error;
    std::size_t size = 0;
    std::vector<tcp::endpoint> places;
  };

  static void check(error_code error, const std::string& what) {
    if (error) {
      throw http_error(what + ": " + error.message());
    }
  }

  std::vector<tcp::endpoint> resolve(const http_url& url) {
    error_code not_numeric;
    const auto address = asio::ip::make_address(url.host, not_numeric);
    if (!not_numeric) {
      return {tcp::endpoint(address, static_cast<std::uint16_t>(std::stoi(url.port)))};
    }
    tcp::resolver resolver(io_);
    auto done = completion();
    resolver.async_resolve(
        url.host, url.port,
        [done, result = outcome_](error_code error, const tcp::resolver::results_type& found) {
          result->places.assign(found.begin(), found.end());
          done(error, 0);
        });
    check(await(), "cannot find the host");
    return outcome_->places;
  }

  /// It shares the outcome, because a look-up that was given up on ends in its own time.
  std::function<void(error_code, std::size_t)> completion() {
    outcome_ = std::make_shared<outcome>();
    return [result = outcome_](error_code error, std::size_t size) {
      result->done = true;
      result->error = error;
      result->size = size;
    };
  }

  error_code await() {
    using clock = std::chrono::steady_clock;
    const auto deadline = timeout_ ? started_ + *timeout_ : clock::time_point::max();
    io_.restart();
    while (!outcome_->done) {
      if (cancelled_) {
        give_up("the request was cancelled");
      }
      if (timeout_ && clock::now() >= deadline) {
        give_up("no whole answer within " + std::to_string(timeout_->count()) + " ms");
      }
      io_.run_one_until(deadline);
    }
    return outcome_->error;
  }

  [[noreturn]] void give_up(const std::string& why) {
    // The operation under way refers to this object, so it has to end first.
    socket_.close();
    io_.poll();
    throw http_error(why);
  }

  asio::io_context& io_;
  const std::atomic<bool>& cancelled_;
  std::optional<std::chrono::milliseconds> timeout_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  tcp::socket socket_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  std::shared_ptr<outcome> outcome_;
  std::array<char, std::size_t{32} << 10U> block_{};
};

class response_reader {
 public:
  response_reader(client_connection& connection, bool has_body)
      : connection_(connection), has_body_(has_body) {}

  http_response read(std::size_t max_body_bytes, const http_client::body_handler& on_body) {
    http_response response = read_head();
    const bool streamed = on_body && response.status / 100 == 2;
    std::string& piece = parser_->get().body();
    while (!parser_->is_done()) {
      parse_some();
      if (!streamed) {
        response.body += piece;
      } else if (!piece.empty() && !on_body(piece)) {
        break;
      }
      piece.clear();
      if (response.body.size() > max_body_bytes) {
        throw http_error("the body is longer than " + std::to_string(max_body_bytes) + " bytes");
      }
    }
    return response;
  }

 private:
  /// string_body would reserve whatever length the server claims.
  struct piece_body : http::string_body {
    struct reader : http::string_body::reader {
      using http::string_body::reader::reader;
      static void init(const boost::optional<std::uint64_t>& /*length*/, error_code& error) {
        error = {};
      }
    };
  };

  http_response read_head() {
    http_response response;
    response.status = 100;
    while (response.status / 100 == 1) {
      parser_.emplace();
      parser_->header_limit(max_response_header_bytes);
      parser_->body_limit(std::numeric_limits<std::uint64_t>::max());
      parser_->skip(!has_body_);
      while (!parser_->is_header_done()) {
        header_bytes_ += parse_some();
        check_framing(header_bytes_);
      }
      response.status = parser_->get().result_int();
    }
    for (const auto& field : parser_->get()) {
      response.headers.emplace_back(std::string(field.name_string()), std::string(field.value()));
    }
    return response;
  }

  static void check_framing(std::size_t bytes) {
    if (bytes > max_response_header_bytes) {
      throw http_error("the answer's header is too long");
    }
  }

  std::size_t parse_some() {
    error_code error = http::error::need_more;
    std::size_t used = 0;
    if (!received_.empty()) {
      used = parser_->put(asio::const_buffer(asio::buffer(received_)), error);
      received_.erase(0, used);
    }
    if (error == http::error::need_more) {
      check_framing(received_.size());
      receive();
    } else if (error) {
      throw http_error("the answer is not HTTP: " + error.message());
    }
    return used;
  }

  void receive() {
    const std::string_view more = connection_.read();
    received_ += more;
    if (!more.empty()) {
      return;
    }
    error_code error = http::error::partial_message;
    if (parser_->is_header_done()) {
      parser_->put_eof(error);
    }
    if (error) {
      throw http_error("the connection closed before the answer was whole");
    }
  }

  client_connection& connection_;
  bool has_body_;
  std::string received_;
  std::size_t header_bytes_ = 0;
  std::optional<http::response_parser<piece_body>> parser_;
};

}  // namespace

http_url parse_url(std::string_view url) {
  http_url parts;
  parts.secure = url.starts_with("https://");
  if (!parts.secure && !url.starts_with("http://")) {
    throw http_error("a URL must start with http:// or https://");
  }
  if (std::ranges::any_of(url, [](char c) { return c <= ' ' || c > '~'; })) {
    throw http_error("a URL must have spaces and other special characters percent-encoded");
  }
  url = url.substr(0, url.find('#')).substr(url.find("//") + 2);
  parts.authority = url.substr(0, url.find_first_of("/?"));
  if (parts.authority.find('@') != std::string::npos) {
    throw http_error("a URL must not hold a user or password; send an Authorization header");
  }
  url.remove_prefix(parts.authority.size());
  parts.target = std::string(url.starts_with('/') ? "" : "/").append(url);
  split_authority(parts);
  return parts;
}

class http_client::state {
 public:
  explicit state(http_client_options options) : options_(std::move(options)) {}

  http_response send(const http_request& request, const body_handler& on_body) {
    const http_url url = parse_url(request.target);
    const std::string head = request_head(request, url);
    client_connection connection(io_, cancelled_, options_.timeout);
    connection.connect(url);
    if (url.secure) {
      connection.start_tls(tls_context(), url.host);
    }
    connection.write(head + request.body);
    return response_reader(connection, request.method != "HEAD")
        .read(options_.max_body_bytes, on_body);
  }

  void cancel() {
    cancelled_ = true;
    asio::post(io_, [] {});
  }

 private:
  asio::ssl::context& tls_context() {
    if (!tls_) {
      asio::ssl::context context(asio::ssl::context::tls_client);
      context.set_verify_mode(asio::ssl::verify_peer);
      context.set_options(asio::ssl::context::no_tlsv1 | asio::ssl::context::no_tlsv1_1);
      error_code error;
      error = options_.ca_file.empty() ? context.set_default_verify_paths(error)
                                       : context.load_verify_file(options_.ca_file, error);
      if (error) {
        throw http_error("cannot read certificates from " + in_quotes(options_.ca_file));
      }
      tls_.emplace(std::move(context));
    }
    return *tls_;
  }

  http_client_options options_;
  std::optional<asio::ssl::context> tls_;
  asio::io_context io_{1};
  std::atomic<bool> cancelled_ = false;
};

http_client::http_client(http_client_options options)
    : state_(std::make_unique<state>(std::move(options))) {}

http_client::~http_client() = default;

http_response http_client::send(const http_request& request, const body_handler& on_body) {
  try {
    return state_->send(request, on_body);
  } catch (const boost::system::system_error& error) {
    throw http_error(error.code().message());
  }
}

void http_client::cancel() { state_->cancel(); }

}  // namespace cep

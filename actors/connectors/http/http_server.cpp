#include "actors/connectors/http/http_server.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <thread>
#include <vector>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <pthread.h>
#include <sys/socket.h>

#include "actors/connectors/http/reply_buffer.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::chrono::milliseconds time_to_flush{250};
constexpr std::chrono::milliseconds accept_pause{100};

/// Feeds Beast's parser by hand: its composed operations take many times as long to compile.
class http_connection : public std::enable_shared_from_this<http_connection> {
 public:
  http_connection(asio::io_context& io, tcp::socket socket, const http_server_options& options,
                  const http_server::handler& handle)
      : io_(io), socket_(std::move(socket)), timer_(io), options_(options), handle_(handle) {
    if (options.tls) tls_.emplace(options.tls);
  }

  void await_request() {
    phase_ = phase::request;
    request_ = {};
    header_bytes_ = 0;
    parser_.emplace();
    parser_->header_limit(static_cast<std::uint32_t>(options_.max_header_bytes));
    parser_->body_limit(options_.max_body_bytes);
    set_deadline();
    parse();
  }

  void close() {
    phase_ = phase::closed;
    release_buffer();
    error_code ignored;
    ignored = socket_.close(ignored);
    timer_.cancel();
  }

  /// Closes now, or as soon as an answer that is complete has left.
  void wind_down() {
    winding_down_ = true;
    if (phase_ != phase::answer || !answer_is_complete()) {
      close();
    }
  }

  bool closed() const { return phase_ == phase::closed; }
  bool expendable() const { return phase_ == phase::request || phase_ == phase::draining; }
  asio::steady_timer::time_point deadline() const { return timer_.expiry(); }

 private:
  enum class phase : std::uint8_t { request, answer, draining, closed };

  void set_deadline() {
    timer_.expires_after(options_.timeout);
    timer_.async_wait([self = shared_from_this()](error_code error) {
      if (!error && self->deadline() <= asio::steady_timer::clock_type::now()) {
        self->close();
      }
    });
  }

  void read() {
    if (std::exchange(reading_, true)) {
      return;
    }
    socket_.async_read_some(asio::buffer(block_),
                            [self = shared_from_this()](error_code error, std::size_t size) {
                              self->reading_ = false;
                              self->on_read(error, size);
                            });
  }

  void on_read(error_code error, std::size_t size) {
    if (error || closed()) {
      close();
    } else if (phase_ == phase::request) {
      receive({block_.data(), size});
      parse();
    } else {
      read();
    }
  }

  void receive(std::string_view bytes) {
    if (!tls_) {
      received_ += bytes;
      return;
    }
    received_ += tls_->decrypt(bytes);
    if (tls_->failure().empty()) return write();
    end_tls();
    close();
  }

  /// Its last few bytes are not worth waiting for.
  void end_tls() {
    tls_->close();
    const std::string last = tls_->take_output();
    ::send(socket_.native_handle(), last.data(), last.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  }

  void parse() {
    while (phase_ == phase::request && !received_.empty() && parse_some()) {
    }
    if (phase_ == phase::request) {
      read();
    }
  }

  /// False if it takes more bytes to go on.
  bool parse_some() {
    const bool in_header = !parser_->is_header_done();
    error_code error;
    const std::size_t used = parser_->put(asio::const_buffer(asio::buffer(received_)), error);
    received_.erase(0, used);
    header_bytes_ += in_header ? used : 0;
    const bool starved = error == http::error::need_more;
    // The parser limits each line, but not their sum, nor the lines between chunks.
    const std::size_t framing = (in_header ? header_bytes_ : 0) + (starved ? received_.size() : 0);
    if (error == http::error::header_limit || framing > options_.max_header_bytes) {
      refuse(too_large(431, "header", options_.max_header_bytes));
    } else if (error == http::error::body_limit) {
      refuse(too_large(413, "body", options_.max_body_bytes));
    } else if (error && !starved) {
      refuse(text_response(400, "this is not an HTTP request: " + error.message() + "\n"));
    } else if (!starved) {
      advance(in_header && parser_->is_header_done());
    }
    return !starved;
  }

  static http_response too_large(unsigned status, const std::string& part, std::size_t limit) {
    return text_response(status,
                         "the " + part + " is longer than " + std::to_string(limit) + " bytes\n");
  }

  void advance(bool header_just_ended) {
    try {
      if (header_just_ended) {
        take_header();
      }
      if (phase_ == phase::request && parser_->is_done()) {
        dispatch();
      }
    } catch (const std::exception& error) {
      refuse(text_response(500, std::string(error.what()) + "\n"));
    }
  }

  void take_header() {
    const auto& message = parser_->get();
    request_.method = std::string(message.method_string());
    request_.target = std::string(message.target());
    for (const auto& field : message) {
      request_.headers.emplace_back(std::string(field.name_string()), std::string(field.value()));
    }
    if (const auto refusal = options_.screen ? options_.screen(request_) : std::nullopt) {
      refuse(*refusal);
    } else if (!parser_->is_done() && find_header(request_.headers, "Expect")) {
      if (tls_) {
        tls_->encrypt(continue_response());
      } else {
        unsent_ += continue_response();
      }
      write();
    }
  }

  void dispatch() {
    request_.body = std::move(parser_->get().body());
    try {
      if (is_gzip(request_.headers)) gunzip(request_.body, options_.max_body_bytes);
    } catch (const body_too_large&) {
      return refuse(too_large(413, "body", options_.max_body_bytes));
    } catch (const http_error& error) {
      return refuse(text_response(400, std::string(error.what()) + "\n"));
    }
    auto reply = open_reply(parser_->keep_alive());
    handle_(std::move(request_), std::move(reply));
  }

  void refuse(const http_response& response) { open_reply(false)->send(response); }

  std::shared_ptr<http_reply> open_reply(bool keep_alive) {
    phase_ = phase::answer;
    keep_alive_ = keep_alive;
    timer_.expires_at(asio::steady_timer::time_point::max());
    release_buffer();
    pending_ = std::make_shared<reply_buffer>();
    pending_->wake = [&io = io_, weak = weak_from_this()] {
      asio::post(io, [weak] {
        if (const auto self = weak.lock()) {
          self->write();
        }
      });
    };
    return reply_into(pending_, keep_alive, request_.method != "HEAD", options_.max_unsent_bytes);
  }

  void release_buffer() {
    if (const auto pending = std::exchange(pending_, nullptr)) {
      const std::lock_guard lock(pending->mutex);
      pending->wake = nullptr;
    }
  }

  bool answer_is_complete() {
    const std::lock_guard lock(pending_->mutex);
    return pending_->complete;
  }

  void write() {
    if (writing_ || closed()) {
      return;
    }
    if (unsent_.empty() && tls_) {
      unsent_ = tls_->take_output();
    }
    if (unsent_.empty() && pending_) {
      collect();
    }
    if (unsent_.empty() || writing_) {
      return;
    }
    writing_ = true;
    socket_.async_write_some(asio::buffer(unsent_),
                             [self = shared_from_this()](error_code error, std::size_t size) {
                               self->writing_ = false;
                               self->unsent_.erase(0, size);
                               error ? self->close() : self->write();
                             });
  }

  void collect() {
    std::unique_lock lock(pending_->mutex);
    unsent_.swap(pending_->bytes);
    const bool in_chunks = pending_->in_chunks;
    const bool complete = pending_->complete;
    const bool abandoned = pending_->abandoned;
    lock.unlock();
    if (tls_ && !unsent_.empty()) {
      tls_->encrypt(unsent_);
      unsent_ = tls_->take_output();
    }
    if (in_chunks) {
      keep_alive_ = false;
      read();  // To learn when the client leaves.
    }
    if (!unsent_.empty()) {
      if (complete && !in_chunks) {
        set_deadline();
      }
    } else if (complete) {
      end_exchange();
    } else if (abandoned) {
      close();
    }
  }

  void end_exchange() {
    release_buffer();
    if (winding_down_) {
      close();
    } else if (keep_alive_) {
      await_request();
    } else {
      // To close with bytes unread would reset the connection, and the client could lose the
      // answer.
      phase_ = phase::draining;
      if (tls_) end_tls();
      error_code ignored;
      ignored = socket_.shutdown(tcp::socket::shutdown_send, ignored);
      set_deadline();
      read();
    }
  }

  asio::io_context& io_;
  tcp::socket socket_;
  asio::steady_timer timer_;
  const http_server_options& options_;
  const http_server::handler& handle_;

  std::optional<tls_session> tls_;
  phase phase_ = phase::request;
  bool reading_ = false;
  bool writing_ = false;
  bool keep_alive_ = false;
  bool winding_down_ = false;
  std::array<char, std::size_t{32} << 10U> block_{};
  std::string received_;
  std::size_t header_bytes_ = 0;
  std::optional<http::request_parser<http::string_body>> parser_;
  http_request request_;
  std::shared_ptr<reply_buffer> pending_;
  std::string unsent_;
};

}  // namespace

class http_server::state {
 public:
  state(http_server_options options, handler handle)
      : options_(std::move(options)), handle_(std::move(handle)) {
    listen();
    accept();
    thread_ = std::thread([this] { serve(); });
  }

  ~state() {
    io_.stop();
    thread_.join();
  }

  std::uint16_t port() const { return port_; }

 private:
  void listen() {
    const std::string& address = options_.address;
    try {
      const tcp::endpoint place(
          asio::ip::make_address(address == "localhost" ? "127.0.0.1" : address), options_.port);
      acceptor_ = tcp::acceptor(io_, place);
      port_ = acceptor_.local_endpoint().port();
    } catch (const boost::system::system_error& error) {
      throw http_error("cannot listen on " + printable(address) + " port " +
                       std::to_string(options_.port) + ": " + error.code().message());
    }
  }

  void serve() {
    ::pthread_setname_np(::pthread_self(), "cep-http");
    io_.run();
    acceptor_.close();
    pause_.cancel();
    for (const auto& connection : connections_) {
      connection->wind_down();
    }
    io_.restart();
    io_.run_for(time_to_flush);
    for (const auto& connection : connections_) {
      connection->close();
    }
  }

  void accept() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (!acceptor_.is_open()) {
        return;
      }
      if (!error) {
        admit(std::move(socket));
        accept();
        return;
      }
      // Most likely there is no file descriptor to spare, and to try again at once would spin.
      pause_.expires_after(accept_pause);
      pause_.async_wait([this](error_code) { accept(); });
    });
  }

  void admit(tcp::socket socket) {
    error_code ignored;
    if (!make_room()) {
      const auto busy = whole_response(text_response(503, "too many connections\n"), false, true);
      if (!options_.tls) socket.write_some(asio::buffer(busy), ignored);
      return;
    }
    ignored = socket.set_option(tcp::no_delay(true), ignored);
    connections_.push_back(
        std::make_shared<http_connection>(io_, std::move(socket), options_, handle_));
    connections_.back()->await_request();
  }

  bool make_room() {
    std::erase_if(connections_, [](const auto& connection) { return connection->closed(); });
    if (connections_.size() < options_.max_connections) {
      return true;
    }
    http_connection* oldest = nullptr;
    for (const auto& connection : connections_) {
      if (connection->expendable() &&
          (oldest == nullptr || connection->deadline() < oldest->deadline())) {
        oldest = connection.get();
      }
    }
    if (oldest != nullptr) {
      oldest->close();
    }
    return oldest != nullptr;
  }

  http_server_options options_;
  handler handle_;
  asio::io_context io_{1};
  tcp::acceptor acceptor_{io_};
  asio::steady_timer pause_{io_};
  std::vector<std::shared_ptr<http_connection>> connections_;
  std::uint16_t port_ = 0;
  std::thread thread_;
};

http_server::http_server(http_server_options options, handler handle)
    : state_(std::make_unique<state>(std::move(options), std::move(handle))) {}

http_server::~http_server() = default;

std::uint16_t http_server::port() const { return state_->port(); }

}  // namespace cep

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <utility>

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "actors/connectors/connectors.hpp"
#include "actors/connectors/event_queue.hpp"
#include "actors/connectors/listener_tls.hpp"
#include "actors/connectors/peer_settings.hpp"
#include "actors/sockets/socket_set.hpp"

namespace cep {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using asio::ip::tcp;
using boost::system::error_code;
using tcp_socket = asio::basic_stream_socket<tcp, asio::io_context::executor_type>;

constexpr auto dialling_timeout = 10s;
/// How long a blocking step goes without looking for a stop.
constexpr auto tcp_step = 20ms;

/// Finds out within a minute that a silent peer is gone, and sends small writes at once.
void tune(tcp_socket& socket) {
  for (const auto& [level, option, value] :
       {std::array{SOL_SOCKET, SO_KEEPALIVE, 1}, std::array{SOL_TCP, TCP_KEEPIDLE, 30},
        std::array{SOL_TCP, TCP_KEEPINTVL, 10}, std::array{SOL_TCP, TCP_KEEPCNT, 3},
        std::array{SOL_TCP, TCP_NODELAY, 1}}) {
    ::setsockopt(socket.native_handle(), level, option, &value, sizeof value);
  }
  socket.non_blocking(true);
}

auto resolve(asio::io_context& io, const peer_address& address, error_code& error) {
  asio::ip::basic_resolver<tcp, asio::io_context::executor_type> resolver(io);
  return resolver.resolve(address.host, std::to_string(address.port),
                          tcp::resolver::numeric_service, error);
}

/// Throws peer_error.
tcp_socket dial(asio::io_context& io, const peer_address& address, const std::stop_token& stop) {
  error_code error;
  tcp_socket socket(io);
  for (const auto& each : resolve(io, address, error)) {
    socket = tcp_socket(io);
    std::optional<error_code> outcome;
    socket.async_connect(each, [&](error_code given) { outcome = given; });
    const auto deadline = std::chrono::steady_clock::now() + dialling_timeout;
    while (!outcome) {
      if (stop.stop_requested() || std::chrono::steady_clock::now() > deadline) socket.close(error);
      io.restart();
      io.run_for(tcp_step);
    }
    error = *outcome == asio::error::operation_aborted ? asio::error::timed_out : *outcome;
    // With no listener on a local port, a socket may by chance be given that port and meet itself.
    if (!error && socket.local_endpoint() == each.endpoint())
      error = asio::error::connection_refused;
    if (!error) break;
  }
  if (error) throw peer_error(error.message());
  tune(socket);
  return socket;
}

/// Reads any number of connections.
class tcp_reader : public feed_reader {
 public:
  explicit tcp_reader(event_queue& queue) : queue_(queue) { queue.set_sockets(sockets_); }
  ~tcp_reader() override {
    while (!links_.empty()) drop(links_.begin()->first);
  }
  tcp_reader(const tcp_reader&) = delete;
  tcp_reader& operator=(const tcp_reader&) = delete;

 protected:
  struct link {
    tcp_socket socket;
    bool has_spoken = false;
    std::optional<tls_session> tls;
  };

  void add(tcp_socket socket, const tls_identity& tls = nullptr) {
    link& added = links_.emplace(++last_id_, link{std::move(socket)}).first->second;
    if (tls) added.tls.emplace(tls);
    sockets_->add(last_id_, added.socket.native_handle());
  }

  void drop(std::uint64_t id) {
    sockets_->remove(id, links_.at(id).socket.native_handle());
    links_.erase(id);
  }

  /// See socket_set::serve.
  void serve(const std::stop_token& stop, int listener = -1, std::function<bool()> accept = {}) {
    sockets_->serve(
        {queue_, std::bind_front(&tcp_reader::read_or_drop, this), listener, std::move(accept)},
        stop);
    for (auto& [id, each] : links_) take_what_has_arrived(id, each);
  }

  /// A connection has sent its first bytes.
  virtual void on_heard() {}

  feed_queue& queue_;
  asio::io_context io_{1};
  std::map<std::uint64_t, link> links_;
  /// Why the latest connection ended.
  error_code last_error_;

 private:
  void read_or_drop(std::uint64_t id) {
    error_code error;
    read(id, links_.at(id), error);
    if (!error || error == asio::error::would_block) return;
    last_error_ = error;
    drop(id);
    queue_.close_split(id);
  }

  std::size_t read(std::uint64_t id, link& from, error_code& error) {
    const std::size_t count = from.socket.read_some(asio::buffer(block_), error);
    std::string_view bytes(block_.data(), count);
    std::string decrypted;
    if (from.tls && count > 0) bytes = decrypted = decrypt(*from.tls, from.socket, bytes, error);
    if (bytes.empty()) return count;
    queue_.add_bytes(id, bytes);
    if (!std::exchange(from.has_spoken, true)) on_heard();
    return count;
  }

  /// The answers of TLS are short, so a client that has no room for one is not waited for.
  std::string decrypt(tls_session& tls, tcp_socket& socket, std::string_view received,
                      error_code& error) {
    std::string text = tls.decrypt(received);
    if (tls.has_ended()) tls.close();
    const std::string answer = tls.take_output();
    if (socket.write_some(asio::buffer(answer), error) < answer.size() || tls.has_ended()) {
      error = asio::error::eof;
    }
    if (!tls.failure().empty() && !std::exchange(has_warned_of_tls_, true)) {
      queue_.warn("a connection was closed, since its TLS failed: " + tls.failure());
    }
    return text;
  }

  /// The sender has been told that these bytes arrived.
  void take_what_has_arrived(std::uint64_t id, link& from) {
    error_code error;
    for (std::size_t left = from.socket.available(error); left > 0 && !error;) {
      left -= std::min(left, read(id, from, error));
    }
  }

  std::shared_ptr<socket_set> sockets_ = std::make_shared<socket_set>();
  std::uint64_t last_id_ = 0;
  bool has_warned_of_tls_ = false;
  std::array<char, std::size_t{128} << 10U> block_{};
};

class tcp_listener final : public tcp_reader {
 public:
  tcp_listener(const peer_address& address, std::size_t max_links, const settings& values,
               event_queue& queue)
      : tcp_reader(queue), max_links_(max_links), tls_(load_tls_identity(values)) {
    error_code error;
    const auto found = resolve(io_, address, error);
    try {
      if (!error) acceptor_ = tcp_acceptor(io_, found.begin()->endpoint());
    } catch (const boost::system::system_error& problem) {
      error = problem.code();
    }
    if (error)
      throw user_error("cannot listen on " + address.text() + ": " + error.message(),
                       values.where("listen"));
  }

  void run(const std::stop_token& stop) override {
    acceptor_.non_blocking(true);
    serve(stop, acceptor_.native_handle(), [this] { return accept(); });
  }

 private:
  using tcp_acceptor = asio::basic_socket_acceptor<tcp, asio::io_context::executor_type>;

  bool accept() {
    error_code error;
    tcp_socket socket(io_);
    acceptor_.accept(socket, error);
    if (error == asio::error::would_block || error == asio::error::connection_aborted) return true;
    if (error) {
      // Most likely there is no descriptor to be had, and asking again at once would spin.
      refuse(error.message());
    } else if (links_.size() < max_links_ || drop_silent_link()) {
      tune(socket);
      add(std::move(socket), tls_);
    } else {
      refuse("there are " + std::to_string(max_links_) + " already; raise 'max_connections'");
    }
    return !error;
  }

  bool drop_silent_link() {
    const auto silent = std::find_if(links_.begin(), links_.end(), [](auto& each) {
      error_code ignored;
      return !each.second.has_spoken && each.second.socket.available(ignored) == 0;
    });
    if (silent == links_.end()) return false;
    drop(silent->first);
    return true;
  }

  void refuse(const std::string& cause) {
    if (!std::exchange(has_refused_, true)) queue_.warn("a connection was refused: " + cause);
  }

  tcp_acceptor acceptor_{io_};
  std::size_t max_links_;
  tls_identity tls_;
  bool has_refused_ = false;
};

class tcp_dialler final : public tcp_reader {
 public:
  tcp_dialler(peer_address address, event_queue& queue)
      : tcp_reader(queue),
        address_(std::move(address)),
        peer_("tcp://" + address_.text(), std::bind_front(&feed_queue::warn, &queue_)) {}

  void run(const std::stop_token& stop) override {
    do {
      try {
        add(dial(io_, address_, stop));
        serve(stop);
        throw peer_error(last_error_ == asio::error::eof ? "it closed the connection"
                                                         : last_error_.message());
      } catch (const peer_error& error) {
        if (!stop.stop_requested()) peer_.failed(error.what());
      }
    } while (peer_.pause(stop));
  }

 private:
  /// A peer that accepts and then hangs up at once has not been reached.
  void on_heard() override { peer_.succeeded(); }

  peer_address address_;
  back_off peer_;
};

class tcp_client final : public sink_client {
 public:
  explicit tcp_client(peer_address address) : address_(std::move(address)) {}

  std::size_t deliver(payload rows, const std::stop_token& stop) override {
    if (!socket_.is_open()) {
      socket_ = dial(io_, address_, stop);
      header_.clear();
      begun_ = 0;
      error_.clear();
    }
    while (header_ != rows.header && !error_ && !stop.stop_requested()) {
      if (rows.header.empty() || write_whole_rows({{}, rows.header}, true) > 0)
        header_ = rows.header;
    }
    if (stop.stop_requested()) return 0;
    // A peer that has closed its side may still be reading. Only its answer to a write tells.
    const bool is_in_doubt = peer_has_closed();
    const std::size_t count = write_whole_rows(rows, true);
    if (is_in_doubt && !await_acknowledgement(stop)) return 0;
    check();
    return count;
  }

  std::size_t deliver_at_once(payload rows) override {
    if (!socket_.is_open() || header_ != rows.header || peer_has_closed()) return 0;
    return write_whole_rows(rows, false);
  }

  bool finish(const std::stop_token& stop) override {
    return !socket_.is_open() || await_acknowledgement(stop);
  }

 private:
  /// The start of a row that it could not finish is remembered, and is not written again.
  std::size_t write_whole_rows(payload rows, bool may_wait) {
    if (error_) return 0;
    pollfd room{socket_.native_handle(), POLLOUT, 0};
    if (may_wait) ::poll(&room, 1, static_cast<int>(tcp_step.count()));
    begun_ += socket_.write_some(asio::buffer(rows.text.substr(begun_)), error_);
    if (error_ == asio::error::would_block) error_.clear();
    if (begun_ == rows.text.size()) return std::exchange(begun_, 0);
    std::size_t whole = 0;
    for (std::size_t size = 0; (size = rows.take_row().size()) <= begun_; begun_ -= size) {
      whole += size;
    }
    return whole;
  }

  /// Also throws away what the peer has sent, since unread bytes would turn a close into a reset.
  bool peer_has_closed() {
    std::array<char, 4096> ignored;
    error_code error;
    socket_.read_some(asio::buffer(ignored), error);
    if (!error || error == asio::error::would_block) return false;
    if (error != asio::error::eof) error_ = error;
    return true;
  }

  bool await_acknowledgement(const std::stop_token& stop) {
    do {
      peer_has_closed();
      int fault = 0;
      socklen_t size = sizeof fault;
      ::getsockopt(socket_.native_handle(), SOL_SOCKET, SO_ERROR, &fault, &size);
      if (fault != 0) error_.assign(fault, boost::system::system_category());
      check();
      int unacknowledged = 0;
      ::ioctl(socket_.native_handle(), SIOCOUTQ, &unacknowledged);
      if (unacknowledged == 0) return true;
    } while (pause_for(1ms, stop));
    return false;
  }

  void check() {
    if (!error_) return;
    error_code ignored;
    socket_.close(ignored);
    throw peer_error(error_.message());
  }

  peer_address address_;
  asio::io_context io_{1};
  tcp_socket socket_{io_};
  /// What this connection has been sent: the latest header, and so many bytes of the next row.
  std::string header_;
  std::size_t begun_ = 0;
  error_code error_;
};

feed_plan plan_tcp_source(const stage_setup& setup) {
  const settings& values = setup.values;
  const bool listens = require_one_of(values, "listen", "connect");
  const peer_address address = address_of(values, listens ? "listen" : "connect");
  const std::int64_t max_links = values.get<std::int64_t>("max_connections");
  if (!listens) refuse_if_set(values, "max_connections", "listen");
  check_tls_settings(values);
  if (max_links < 1) {
    throw user_error("'max_connections' must be at least 1", values.where("max_connections"));
  }
  return {"tcp://" + address.text(), [=](feed_queue& given) -> std::unique_ptr<feed_reader> {
            auto& queue = dynamic_cast<event_queue&>(given);
            if (!listens) return std::make_unique<tcp_dialler>(address, queue);
            return std::make_unique<tcp_listener>(address, max_links, values, queue);
          }};
}

sink_client_plan plan_tcp_sink(const stage_setup& setup) {
  const peer_address address = address_of(setup.values, "connect");
  return {"tcp://" + address.text(),
          [address](back_off& /*link*/) { return std::make_unique<tcp_client>(address); }};
}

}  // namespace

void add_tcp_types(registry& types) {
  types.add_source(feed_source_type(
      "tcp", "Reads records from the clients of a port, or from a server.",
      with_tls_settings({{"listen", setting_type::text,
                          "The port to listen on, or HOST:PORT for another address."},
                         {"connect", setting_type::text, "The server to read from, as HOST:PORT."},
                         {"max_connections", setting_type::integer, "The most clients at once.",
                          std::int64_t{256}}}),
      plan_tcp_source));
  types.add_sink(feed_sink_type(
      "tcp", "Writes records to a server.",
      {{.name = "connect", .description = "The server, as HOST:PORT.", .required = true}},
      plan_tcp_sink));
}

}  // namespace cep

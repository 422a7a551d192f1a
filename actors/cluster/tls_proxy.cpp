#include "actors/cluster/tls_proxy.hpp"

#include <array>
#include <chrono>
#include <deque>
#include <future>
#include <optional>
#include <system_error>
#include <thread>
#include <vector>

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <fmt/core.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

/// For connecting, TLS and the greeting together.
constexpr std::chrono::seconds entry_deadline(5);
/// Beyond this many, the one that has waited longest is dropped, so silent ones lock nobody out.
constexpr std::size_t max_pending_handshakes = 128;
constexpr std::size_t relay_buffer_bytes = std::size_t{256} << 10U;
constexpr std::size_t tls_record_bytes = SSL3_RT_MAX_PLAIN_LENGTH;
constexpr std::chrono::milliseconds pause_after_failed_accept(100);

bool is_tls_refusal(const error_code& error) {
  return error.category() == asio::error::get_ssl_category();
}

/// One connection, on the TLS proxy's thread.
class passage : public std::enable_shared_from_this<passage> {
 public:
  using step = std::function<void()>;
  using failure_handler = std::function<void(const error_code&)>;

  passage(asio::io_context& loop, asio::ssl::context& tls)
      : outer_(loop, tls), inner_(loop), names_(loop), deadline_(loop) {}

  tcp::socket& socket() { return outer_.next_layer(); }
  bool is_entering() const { return static_cast<bool>(on_failure_); }
  std::string holder() { return holder_of(SSL_get0_peer_certificate(outer_.native_handle())); }
  std::string heard() const { return frame_.data(); }

  /// Until relay() or close(), `on_failure` hears of the first thing that goes wrong.
  void begin(failure_handler on_failure) {
    on_failure_ = std::move(on_failure);
    deadline_.expires_after(entry_deadline);
    deadline_.async_wait([self = shared_from_this()](const error_code& cancelled) {
      if (!cancelled && self->is_entering()) self->fail(asio::error::timed_out);
    });
  }

  void connect(const peer_address& address, const step& next) {
    names_.async_resolve(
        address.host, std::to_string(address.port),
        [self = shared_from_this(), next](const error_code& error, const auto& endpoints) {
          if (error || !self->is_entering()) return self->fail(error);
          asio::async_connect(self->socket(), endpoints,
                              [done = self->then(next)](const error_code& failure, const auto&) {
                                done(failure, 0);
                              });
        });
  }

  void shake_hands(asio::ssl::stream_base::handshake_type side, const step& next) {
    error_code ignored;
    socket().set_option(tcp::no_delay(true), ignored);
    outer_.async_handshake(side, [done = then(next)](const error_code& error) { done(error, 0); });
  }

  void hear(const step& next) {
    asio::async_read(outer_, asio::buffer(frame_, tls_proxy::greeting_bytes), then(next));
  }

  void say(const std::string& text, const step& next) {
    frame_ = {};
    text.copy(frame_.data(), tls_proxy::greeting_bytes);
    asio::async_write(outer_, asio::buffer(frame_, tls_proxy::greeting_bytes), then(next));
  }

  /// Null, after a failure, if the process has no descriptors left.
  std::unique_ptr<host_link> open_inner() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      fail({errno, boost::system::system_category()});
      return nullptr;
    }
    inner_.assign({}, ends[0]);
    return std::make_unique<host_link>(ends[1],
                                       [loop = inner_.get_executor(), weak = weak_from_this()] {
                                         asio::post(loop, [weak] {
                                           if (const auto self = weak.lock()) self->close();
                                         });
                                       });
  }

  void relay() {
    on_failure_ = nullptr;
    deadline_.cancel();
    inward_.resize(relay_buffer_bytes);
    outward_.resize(relay_buffer_bytes);
    pump_inward(0);
    pump_outward();
  }

  void fail(const error_code& error) {
    const failure_handler tell = std::exchange(on_failure_, nullptr);
    close();
    if (tell) tell(error);
  }

  void close() {
    error_code ignored;
    on_failure_ = nullptr;
    deadline_.cancel();
    names_.cancel();
    socket().close(ignored);
    inner_.close(ignored);
  }

 private:
  /// Every step goes through this one type of handler, since each other would be compiled anew.
  using completion = std::function<void(const error_code&, std::size_t)>;

  completion then(const step& next) {
    return [self = shared_from_this(), next](const error_code& error, std::size_t) {
      error || !self->is_entering() ? self->fail(error) : next();
    };
  }

  template <class Next>
  completion unless_cut(Next next) {
    return [self = shared_from_this(), next](const error_code& error, std::size_t count) {
      error ? self->close() : next(count);
    };
  }

  /// TLS gives a record at a time. Those that have come go on together, and wake CAF once.
  void pump_inward(std::size_t held) {
    outer_.async_read_some(
        asio::buffer(inward_) + held, unless_cut([this, held](std::size_t count) {
          error_code ignored;
          const std::size_t all = held + count;
          if (all < inward_.size() && count == tls_record_bytes && socket().available(ignored) > 0)
            return pump_inward(all);
          asio::async_write(inner_, asio::buffer(inward_, all),
                            unless_cut([this](std::size_t) { pump_inward(0); }));
        }));
  }

  void pump_outward() {
    inner_.async_read_some(asio::buffer(outward_), unless_cut([this](std::size_t count) {
                             const bool has_several_records = count > tls_record_bytes;
                             if (has_several_records) hold_segments(true);
                             asio::async_write(outer_, asio::buffer(outward_, count),
                                               unless_cut([this, has_several_records](std::size_t) {
                                                 if (has_several_records) hold_segments(false);
                                                 pump_outward();
                                               }));
                           }));
  }

  /// Each record is a write of its own, and would otherwise go through the network's code alone.
  void hold_segments(bool held) {
    const int value = held ? 1 : 0;
    setsockopt(socket().native_handle(), IPPROTO_TCP, TCP_CORK, &value, sizeof value);
  }

  asio::ssl::stream<tcp::socket> outer_;
  asio::local::stream_protocol::socket inner_;
  tcp::resolver names_;
  asio::steady_timer deadline_;
  failure_handler on_failure_;
  /// It always ends in a zero.
  std::array<char, tls_proxy::greeting_bytes + 1> frame_{};
  std::vector<char> inward_;
  std::vector<char> outward_;
};

dial_error explain_failed_dial(const error_code& error) {
  if (!is_tls_refusal(error)) return {error.message(), true};
  return {"TLS failed: " + error.message() + "; both certificates must be from one authority",
          false};
}

}  // namespace

host_link::~host_link() {
  if (descriptor_ >= 0) ::close(descriptor_);
  cut_();
}

class tls_proxy::state {
 public:
  explicit state(const credentials& own) {
    own.install(tls_.native_handle());
    SSL_CTX_set_num_tickets(tls_.native_handle(), 0);
    SSL_CTX_set_ciphersuites(tls_.native_handle(),
                             "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256");
    thread_ = std::thread([this] {
      pthread_setname_np(pthread_self(), "cep-tls");
      const auto keep_running = asio::make_work_guard(loop_);
      loop_.run();
    });
  }

  ~state() {
    loop_.stop();
    thread_.join();
  }

  state(const state&) = delete;
  state& operator=(const state&) = delete;

  std::uint16_t listen(const peer_address& address, greeter greet,
                       std::function<void(const std::string&)> on_refusal) {
    greet_ = std::move(greet);
    on_refusal_ = std::move(on_refusal);
    try {
      const auto found = tcp::resolver(loop_).resolve(address.host, std::to_string(address.port));
      acceptor_ = tcp::acceptor(loop_, found.begin()->endpoint());
    } catch (const boost::system::system_error& error) {
      throw user_error(
          fmt::format("cannot listen on {}: {}", address.text(), error.code().message()));
    }
    const std::uint16_t port = acceptor_.local_endpoint().port();
    asio::post(loop_, [this] { accept(); });
    return port;
  }

  dialled dial(const peer_address& address, const std::string& holder,
               const std::string& greeting) {
    const auto outcome = std::make_shared<std::promise<dialled>>();
    auto awaited = outcome->get_future();
    asio::post(loop_, [=, this] { go_out(address, holder, greeting, outcome); });
    return awaited.get();
  }

 private:
  void go_out(const peer_address& address, const std::string& holder, const std::string& greeting,
              const std::shared_ptr<std::promise<dialled>>& outcome) {
    const auto made = std::make_shared<passage>(loop_, tls_);
    passage* const way = made.get();
    way->begin([outcome](const error_code& error) {
      outcome->set_exception(std::make_exception_ptr(explain_failed_dial(error)));
    });
    const auto enter = [way, outcome] {
      auto link = way->open_inner();
      if (!link) return;
      way->relay();
      outcome->set_value({way->heard(), std::move(link)});
    };
    const auto greet = [=] {
      if (way->holder() == holder) return way->say(greeting, [=] { way->hear(enter); });
      outcome->set_exception(std::make_exception_ptr(
          dial_error("the certificate there is that of " + in_quotes(way->holder()), false)));
      way->close();
    };
    way->connect(address, [=] { way->shake_hands(asio::ssl::stream_base::client, greet); });
  }

  void accept() {
    const auto way = std::make_shared<passage>(loop_, tls_);
    acceptor_.async_accept(way->socket(), [this, way](const error_code& error) {
      if (!error) come_in(way);
      pause_.expires_after(error ? pause_after_failed_accept : std::chrono::milliseconds(0));
      pause_.async_wait([this](const error_code&) { accept(); });
    });
  }

  void come_in(const std::shared_ptr<passage>& arrived) {
    std::erase_if(waiting_, [](const auto& each) { return !each->is_entering(); });
    if (waiting_.size() >= max_pending_handshakes) waiting_.front()->fail(asio::error::timed_out);
    waiting_.push_back(arrived);
    error_code gone;
    passage* const way = arrived.get();
    way->begin([this, from = way->socket().remote_endpoint(gone).address()](
                   const error_code& error) { note_refusal(from.to_string(), error); });
    way->shake_hands(asio::ssl::stream_base::server,
                     [this, way] { way->hear([this, way] { answer(*way); }); });
  }

  void answer(passage& way) {
    auto link = way.open_inner();
    if (!link) return;
    const std::string text = greet_(way.holder(), way.heard(), link);
    // A link that was not taken lasts until the answer has gone.
    way.say(text, [&way, refused = std::shared_ptr(std::move(link))] {
      refused ? way.close() : way.relay();
    });
  }

  void note_refusal(const std::string& from, const error_code& error) {
    const auto now = std::chrono::steady_clock::now();
    if (now < next_refusal_note_) {
      ++untold_refusals_;
      return;
    }
    next_refusal_note_ = now + std::chrono::seconds(1);
    const std::size_t others = std::exchange(untold_refusals_, 0);
    on_refusal_(fmt::format("refused a connection from {}: {}{}", from, error.message(),
                            others == 0 ? "" : fmt::format("; and {} before it", others)));
  }

  asio::ssl::context tls_{asio::ssl::context::tlsv13};
  asio::io_context loop_{1};
  tcp::acceptor acceptor_{loop_};
  asio::steady_timer pause_{loop_};
  greeter greet_;
  std::function<void(const std::string&)> on_refusal_;
  std::deque<std::shared_ptr<passage>> waiting_;
  std::chrono::steady_clock::time_point next_refusal_note_;
  std::size_t untold_refusals_ = 0;
  std::thread thread_;
};

tls_proxy::tls_proxy(const credentials& own) : state_(std::make_unique<state>(own)) {}

tls_proxy::~tls_proxy() = default;

std::uint16_t tls_proxy::listen(const peer_address& address, greeter greet,
                                std::function<void(const std::string&)> on_refusal) {
  return state_->listen(address, std::move(greet), std::move(on_refusal));
}

tls_proxy::dialled tls_proxy::dial(const peer_address& address, const std::string& holder,
                                   const std::string& greeting) {
  return state_->dial(address, holder, greeting);
}

}  // namespace cep

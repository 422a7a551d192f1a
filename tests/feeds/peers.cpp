#include "tests/feeds/peers.hpp"

#include <array>
#include <atomic>
#include <csignal>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <stdexcept>
#include <thread>
#include <utility>

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <openssl/pem.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actors/cluster/argument_vector.hpp"
#include "libcep/migration/checkpoint.hpp"
#include "tests/support/checkpoints.hpp"

namespace cep::test {
namespace {

constexpr int peer_timeout_millis = 30'000;

/// A socket after bind or connect; -1 if that failed.
int open_socket(const std::string& port, int (*attach)(int, const sockaddr*, socklen_t)) {
  const int descriptor = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int yes = 1;
  ::setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  const sockaddr_in address{
      AF_INET, htons(static_cast<std::uint16_t>(std::stoi(port))), {htonl(INADDR_LOOPBACK)}};
  if (attach(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
    return descriptor;
  }
  ::close(descriptor);
  return -1;
}

void await_readable(int descriptor) {
  pollfd ready{descriptor, POLLIN, 0};
  if (::poll(&ready, 1, peer_timeout_millis) != 1) throw std::runtime_error("nothing came");
}

/// It inherits no socket, which would keep a connection or a port open.
int spawn_peer(std::vector<std::string> words) {
  const std::vector<char*> pointers = argument_vector(words);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  int id = -1;
  const int error = ::posix_spawn(&id, pointers[0], &actions, nullptr, pointers.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::runtime_error("cannot start " + words[0]);
  return id;
}

/// As Kafka's protocol has a broker's address.
std::string advertised(const std::string& port) {
  const std::uint32_t number = htonl(static_cast<std::uint32_t>(std::stoi(port)));
  return "127.0.0.1" + std::string(reinterpret_cast<const char*>(&number), sizeof number);
}

/// With its size. Empty once the connection has ended.
std::string read_frame(int from) {
  std::uint32_t size = 0;
  if (::recv(from, &size, sizeof size, MSG_WAITALL) != sizeof size) return {};
  std::string frame(reinterpret_cast<const char*>(&size), sizeof size);
  frame.resize(sizeof size + ntohl(size));
  return ::recv(from, &frame[sizeof size], ntohl(size), MSG_WAITALL) == ntohl(size) ? frame : "";
}

bool send_frame(int to, const std::string& frame) {
  return ::send(to, frame.data(), frame.size(), MSG_NOSIGNAL) == std::ssize(frame);
}

}  // namespace

/// A broker does not write a batch again that an idempotent producer repeats because it missed the
/// answer. The mock does that only for transactions, so here such a request gets its first answer.
class kafka_relay::writes {
 public:
  explicit writes(const std::string& broker_port) : broker_(open_socket(broker_port, ::connect)) {}
  ~writes() { ::close(broker_); }
  writes(const writes&) = delete;
  writes& operator=(const writes&) = delete;

  /// After its size, a request has its kind, its version and its id, and an answer has that id.
  static bool is_one(const std::string& request) { return request[4] == 0 && request[5] == 0; }

  std::string answer(const std::string& request) {
    const std::lock_guard lock(mutex_);
    std::string& first = answers_[request.substr(12)];
    if (first.empty() && send_frame(broker_, request)) first = read_frame(broker_);
    return first.empty() ? "" : first.replace(4, 4, request, 8, 4);
  }

 private:
  int broker_;
  std::mutex mutex_;
  std::map<std::string, std::string> answers_;
};

namespace {

/// One connection through a kafka_relay.
class relayed_link {
 public:
  relayed_link(int client, const std::string& broker_port, const std::string& own_port,
               kafka_relay::writes& writes)
      : ends_{client, open_socket(broker_port, ::connect)}, writes_(writes) {
    for (std::size_t i = 0; i < ends_.size(); ++i) {
      const int yes = 1;
      ::setsockopt(ends_[i], IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
      threads_[i] =
          std::thread([this, i, real = advertised(broker_port), own = advertised(own_port)] {
            while (pass_frame(ends_[i], ends_[1 - i], real, own)) continue;
            hang_up();
          });
    }
  }

  ~relayed_link() {
    hang_up();
    for (std::thread& each : threads_) each.join();
    for (const int each : ends_) ::close(each);
  }

  bool has_ended() const { return has_ended_; }

 private:
  bool pass_frame(int from, int to, const std::string& real, const std::string& own) {
    std::string frame = read_frame(from);
    if (frame.empty()) return false;
    if (from == ends_[0] && kafka_relay::writes::is_one(frame))
      return send_frame(from, writes_.answer(frame));
    for (std::size_t at = 0; (at = frame.find(real, at)) != std::string::npos;) {
      frame.replace(at, real.size(), own);
    }
    return send_frame(to, frame);
  }

  void hang_up() {
    for (const int each : ends_) ::shutdown(each, SHUT_RDWR);
    has_ended_ = true;
  }

  std::array<int, 2> ends_;
  kafka_relay::writes& writes_;
  std::atomic<bool> has_ended_ = false;
  std::array<std::thread, 2> threads_;
};

}  // namespace

std::string free_port() {
  std::random_device random;
  for (int tries = 0; tries < 100; ++tries) {
    std::string port = std::to_string(12'000 + random() % 20'000);
    if (const int descriptor = open_socket(port, ::bind); descriptor >= 0) {
      ::close(descriptor);
      return port;
    }
  }
  throw std::runtime_error("no port is free");
}

peer_socket peer_socket::connected_to(const std::string& port) {
  for (int waited = 0; waited < peer_timeout_millis; waited += 5) {
    if (const int made = open_socket(port, ::connect); made >= 0) return peer_socket(made);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  throw std::runtime_error("nothing listens on " + port);
}

peer_socket peer_socket::listening_on(const std::string& port) {
  const int made = open_socket(port, ::bind);
  if (::listen(made, 8) != 0) throw std::runtime_error("cannot listen on " + port);
  return peer_socket(made);
}

peer_socket peer_socket::accept() const {
  await_readable(descriptor_);
  return peer_socket(::accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC));
}

void peer_socket::send(std::string_view text) const {
  if (::send(descriptor_, text.data(), text.size(), MSG_NOSIGNAL) != std::ssize(text)) {
    throw std::runtime_error("cannot send");
  }
}

std::size_t peer_socket::send_until_full(std::string_view text) const {
  std::size_t sent = 0;
  for (pollfd room{descriptor_, POLLOUT, 0}; sent < text.size() && ::poll(&room, 1, 300) == 1;) {
    const ssize_t count =
        ::send(descriptor_, &text[sent], text.size() - sent, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count < 0) throw std::runtime_error("cannot send");
    sent += static_cast<std::size_t>(count);
  }
  return sent;
}

std::string peer_socket::read_line() {
  std::array<char, 4096> block{};
  while (unread_.find('\n') == std::string::npos) {
    await_readable(descriptor_);
    const ssize_t count = ::read(descriptor_, block.data(), block.size());
    if (count <= 0) return std::exchange(unread_, {});
    unread_.append(block.data(), static_cast<std::size_t>(count));
  }
  std::string line = unread_.substr(0, unread_.find('\n') + 1);
  unread_.erase(0, line.size());
  return line;
}

void peer_socket::close() {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
}

kafka_relay::kafka_relay(std::string broker_port)
    : broker_port_(std::move(broker_port)),
      writes_(std::make_unique<writes>(broker_port_)),
      listener_(open_socket(port_, ::bind)) {
  set_up(true);
}

kafka_relay::~kafka_relay() {
  set_up(false);
  ::close(listener_);
}

void kafka_relay::set_up(bool is_up) {
  if (is_up == server_.joinable()) return;
  if (is_up) {
    EXPECT_EQ(::listen(listener_, SOMAXCONN), 0);
    server_ = std::thread(&kafka_relay::serve, this);
  } else {
    // The socket stays bound, and no longer listens even in a child that has inherited it.
    ::shutdown(listener_, SHUT_RDWR);
    server_.join();
  }
}

void kafka_relay::serve() const {
  std::list<relayed_link> links;
  for (int client = 0; (client = ::accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    links.remove_if([](const relayed_link& each) { return each.has_ended(); });
    links.emplace_back(client, broker_port_, port_, *writes_);
  }
}

peer_program::peer_program(std::vector<std::string> words, int end_signal)
    : id_(spawn_peer(std::move(words))), end_signal_(end_signal) {}

peer_program::~peer_program() {
  ::kill(id_, end_signal_);
  ::waitpid(id_, nullptr, 0);
}

void write_certificate(const std::string& name) {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
  const std::unique_ptr<X509, decltype(&X509_free)> made(X509_new(), X509_free);
  X509_gmtime_adj(X509_getm_notBefore(made.get()), -60);
  X509_gmtime_adj(X509_getm_notAfter(made.get()), 3600);
  X509_set_pubkey(made.get(), key.get());
  X509_NAME* subject = X509_get_subject_name(made.get());
  X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>("localhost"), -1, -1, 0);
  X509_set_issuer_name(made.get(), subject);
  X509_sign(made.get(), key.get(), nullptr);
  const auto file = [&](const char* ending) {
    return std::unique_ptr<BIO, decltype(&BIO_free_all)>(BIO_new_file((name + ending).c_str(), "w"),
                                                         BIO_free_all);
  };
  PEM_write_bio_X509(file(".crt").get(), made.get());
  PEM_write_bio_PrivateKey(file(".key").get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
}

bool run_in_shell(const std::string& command) {
  int status = -1;
  ::waitpid(spawn_peer({"/bin/sh", "-c", command}), &status, 0);
  return status == 0;
}

std::string output_of_shell(const std::string& command) {
  const scratch_folder folder;
  run_in_shell("timeout 30 " + command + " >" + folder.file("out"));
  return read_file(folder.file("out"));
}

std::string installed(const std::string& name) {
  for (const std::string folder : {"/usr/bin/", "/usr/sbin/", "/usr/local/bin/"}) {
    if (std::filesystem::exists(folder + name)) return folder + name;
  }
  return {};
}

process_result feed_run::stop() {
  program.send_signal(SIGINT);
  return program.wait();
}

std::string declared_source(const std::string& settings) {
  return "[sources.in]\ncolumns = ['id BIGINT', 'name VARCHAR']\n" + settings + "\n";
}

std::string sink_of_stdin(const std::string& settings) {
  return declared_source("type = 'file'\npath = '-'") + "[sinks.out]\ninput = 'in'\n" + settings +
         "\n";
}

process_setup checkpointed(const scratch_folder& folder, const std::string& source) {
  folder.write("feed.toml", source +
                                "\n[checkpoints]\ndir = 'state'\nevery = '10ms'\n"
                                "[sinks.out]\ntype = 'file'\ninput = 'in'\npath = 'out.jsonl'\n");
  return {{"run", "feed.toml"}, folder.path()};
}

process_setup resumed_from_format1(const scratch_folder& folder, const std::string& name,
                                   const std::string& stored, const std::string& port) {
  namespace fs = std::filesystem;
  if (stored.size() != port.size()) throw std::runtime_error("the port has another length");
  fs::copy(source_path("tests/feeds/format1/" + name), folder.path(), fs::copy_options::recursive);
  for (const auto& entry : fs::recursive_directory_iterator(folder.path())) {
    if (!entry.is_regular_file() || stored.empty()) continue;
    std::string bytes = read_file(entry.path());
    for (std::size_t at = 0; (at = bytes.find(stored, at)) != std::string::npos;
         at += port.size()) {
      bytes.replace(at, port.size(), port);
    }
    if (entry.path().parent_path().filename() == "state") seal_checkpoint(bytes);
    folder.write(entry.path().lexically_relative(folder.path()).string(), bytes);
  }
  return {{"run", "topology.toml"}, folder.path()};
}

std::string stored_row(int time, const std::string& name) {
  return R"({"t":)" + std::to_string(time) + R"(,"name":")" + name + "\"}\n";
}

std::string printed(const std::string& stream) {
  return "[sinks.shown]\ntype = 'file'\npath = '-'\ninput = '" + stream + "'\n";
}

std::string json_row(int id, const std::string& name) {
  return R"({"id":)" + std::to_string(id) + R"(,"name":")" + name + "\"}\n";
}

testing::AssertionResult has(const std::string& text, const std::string& part) {
  return testing::AssertionResult(text.find(part) != std::string::npos) << text;
}

bool is_unbuilt(const std::string& source_settings) {
  const scratch_folder folder;
  const std::string path = folder.write("probe.toml", declared_source(source_settings));
  return run_cep({{"check", path}}).errors.find("was built without") != std::string::npos;
}

}  // namespace cep::test

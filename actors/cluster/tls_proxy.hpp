// The only socket of a host that faces the network. CAF's protocol is not safe against a stranger,
// so each connection completes mutual TLS here, within a deadline, and only then are its bytes
// relayed to a socket pair that CAF reads.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "actors/cluster/certificates.hpp"
#include "libcep/topology/peer_address.hpp"

namespace cep {

/// A connection that has passed the TLS proxy, which must outlive it. Destroying it cuts the
/// connection.
class host_link {
 public:
  host_link(int descriptor, std::function<void()> cut)
      : descriptor_(descriptor), cut_(std::move(cut)) {}
  ~host_link();
  host_link(const host_link&) = delete;
  host_link& operator=(const host_link&) = delete;

  /// The plain end, which the caller then owns.
  int take_descriptor() { return std::exchange(descriptor_, -1); }

 private:
  int descriptor_;
  std::function<void()> cut_;
};

/// A connection could not be made. What it says is the reason alone.
class dial_error : public run_error {
 public:
  dial_error(const std::string& reason, bool may_pass) : run_error(reason), may_pass_(may_pass) {}

  /// Whether it is worth trying again, as when the node is not up yet.
  bool may_pass() const { return may_pass_; }

 private:
  bool may_pass_;
};

/// Any thread may call any member.
class tls_proxy {
 public:
  /// Past TLS, the dialler says this much at most, and gets as much for an answer.
  static constexpr std::size_t greeting_bytes = 256;

  /// Called on the TLS proxy's thread, with the holder of the dialler's certificate. It returns the
  /// answer, and lets the dialler in by moving the link away.
  using greeter = std::function<std::string(const std::string& holder, const std::string& greeting,
                                            std::unique_ptr<host_link>& link)>;

  struct dialled {
    std::string answer;
    std::unique_ptr<host_link> link;
  };

  explicit tls_proxy(const credentials& own);
  ~tls_proxy();
  tls_proxy(const tls_proxy&) = delete;
  tls_proxy& operator=(const tls_proxy&) = delete;

  /// Gives the port, which is any free one if the address has 0. `on_refusal` hears of connections
  /// that fail TLS, once a second at most. Throws user_error if it cannot listen there.
  std::uint16_t listen(const peer_address& address, greeter greet,
                       std::function<void(const std::string&)> on_refusal);

  /// Connects to the holder of that certificate, and to nobody else. Throws dial_error.
  dialled dial(const peer_address& address, const std::string& holder, const std::string& greeting);

 private:
  class state;
  std::unique_ptr<state> state_;
};

}  // namespace cep

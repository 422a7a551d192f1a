// A plain blocking socket on loopback, to say to a server what no well-behaved client would.
#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

namespace cep::test {

inline sockaddr_in loopback_address(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

class loopback_socket {
 public:
  explicit loopback_socket(std::uint16_t port)
      : descriptor_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const timeval timeout{.tv_sec = 30};
    setsockopt(descriptor_, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    const sockaddr_in place = loopback_address(port);
    if (connect(descriptor_, reinterpret_cast<const sockaddr*>(&place), sizeof place) != 0) {
      close(descriptor_);
      throw std::runtime_error("cannot connect");
    }
  }
  ~loopback_socket() { close(descriptor_); }

  loopback_socket(const loopback_socket&) = delete;
  loopback_socket& operator=(const loopback_socket&) = delete;

  int descriptor() const { return descriptor_; }

  const loopback_socket& say(std::string_view text) const {
    send(descriptor_, text.data(), text.size(), MSG_NOSIGNAL);
    return *this;
  }

  /// What the server sends until it closes the connection. Throws if it never does.
  std::string read_to_end() const {
    std::string text;
    std::array<char, 4096> block{};
    for (ssize_t count = 0; (count = read(descriptor_, block.data(), block.size())) != 0;) {
      if (count < 0) throw std::runtime_error("the server did not close the connection in order");
      text.append(block.data(), static_cast<std::size_t>(count));
    }
    return text;
  }

 private:
  int descriptor_;
};

}  // namespace cep::test

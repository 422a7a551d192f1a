// A server on loopback that answers each request with the next of some given bytes, in clear or in
// TLS, to say to a client what no well-behaved server would.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <openssl/types.h>

#include "actors/connectors/http/http_client.hpp"
#include "tests/support/paths.hpp"

namespace cep::test {

struct server_script {
  std::vector<std::string> answers;
  /// With one, it speaks TLS, under a new self-signed certificate for this name.
  std::string certified_name;
  /// Whether TLS ends with close_notify, or the connection is just cut.
  bool closes_tls = true;
  /// Whether one connection carries all the answers, and no other is accepted.
  bool keeps_connection = false;
};

class scripted_server {
 public:
  explicit scripted_server(server_script script);
  ~scripted_server();

  scripted_server(const scripted_server&) = delete;
  scripted_server& operator=(const scripted_server&) = delete;

  std::string certificate_file() const { return folder_.file("certificate.pem"); }
  /// https://localhost:PORT or http://127.0.0.1:PORT.
  std::string url() const;
  /// Each with its header and body.
  std::vector<std::string> requests() const;

 private:
  void certify();
  void serve(int connection);

  server_script script_;
  scratch_folder folder_;
  SSL_CTX* context_ = nullptr;
  int listener_;
  std::uint16_t port_ = 0;
  mutable std::mutex mutex_;
  std::vector<std::string> requests_;
  std::thread thread_;
};

/// The text of the error that the request ends in.
std::string failure_of(http_client& client, const http_request& request);

}  // namespace cep::test

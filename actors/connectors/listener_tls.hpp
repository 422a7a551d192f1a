// The server's side of TLS for the TCP and HTTP listeners. It does no I/O: bytes go in and out.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/flow/settings.hpp"

struct ssl_ctx_st;
struct ssl_st;

namespace cep {

/// A certificate and its key. Null means no TLS.
using tls_identity = std::shared_ptr<ssl_ctx_st>;

/// Adds `cert_file` and `key_file`.
std::vector<setting_spec> with_tls_settings(std::vector<setting_spec> accepts);
/// Throws user_error if they are set without `listen`, or a key has no certificate. Opens nothing.
void check_tls_settings(const settings& values);
/// Reads the files. Throws user_error.
tls_identity load_tls_identity(const settings& values);

class tls_session {
 public:
  explicit tls_session(const tls_identity& identity);

  /// Takes bytes from the client, and gives the text that they complete.
  std::string decrypt(std::string_view received);
  /// Whether the client has closed the session, or it has failed.
  bool has_ended() const { return has_ended_; }
  /// Empty unless it has failed.
  const std::string& failure() const { return failure_; }

  /// Each adds to the output.
  void encrypt(std::string_view text);
  void close();
  /// The bytes that are due to the client, those of the handshake included.
  std::string take_output();

 private:
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  bool has_ended_ = false;
  std::string failure_;
};

}  // namespace cep

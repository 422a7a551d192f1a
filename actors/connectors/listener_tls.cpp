#include "actors/connectors/listener_tls.hpp"

#include <array>
#include <new>
#include <system_error>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "actors/connectors/peer_settings.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

/// The first of this thread's errors, which is the cause of the others.
std::string take_openssl_error() {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "unknown error";
}

}  // namespace

std::vector<setting_spec> with_tls_settings(std::vector<setting_spec> accepts) {
  accepts.push_back({"cert_file", setting_type::path,
                     "The listener's certificate and its chain, in PEM; it turns on TLS."});
  accepts.push_back(
      {"key_file", setting_type::path, "The certificate's key, if that is not in 'cert_file'."});
  return accepts;
}

void check_tls_settings(const settings& values) {
  if (!values.has("listen")) refuse_if_set(values, "cert_file", "listen");
  if (!values.has("cert_file")) refuse_if_set(values, "key_file", "cert_file");
}

tls_identity load_tls_identity(const settings& values) {
  if (!values.has("cert_file")) return nullptr;
  tls_identity identity(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* context = identity.get();
  if (context == nullptr) throw std::bad_alloc();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  // A sender that closes with a ticket unread resets the connection, and its last rows are lost.
  SSL_CTX_set_num_tickets(context, 0);
  // Otherwise an encrypted key would have the terminal asked for its password.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  const auto refuse = [&](const char* key, const std::string& what) {
    throw user_error("cannot use " + in_quotes(values.get<std::string>(key)) + " as " + what +
                         ": " + take_openssl_error(),
                     values.where(key),
                     "'cert_file' and 'key_file' are in PEM, and the key has no password");
  };
  ERR_clear_error();
  const auto& certificate = values.get<std::string>("cert_file");
  if (SSL_CTX_use_certificate_chain_file(context, certificate.c_str()) != 1) {
    refuse("cert_file", "a certificate");
  }
  const char* key = values.has("key_file") ? "key_file" : "cert_file";
  const auto& key_path = values.get<std::string>(key);
  if (SSL_CTX_use_PrivateKey_file(context, key_path.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    refuse(key, "the certificate's key");
  }
  return identity;
}

tls_session::tls_session(const tls_identity& identity) : ssl_(SSL_new(identity.get()), SSL_free) {
  if (!ssl_) throw std::bad_alloc();
  SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_accept_state(ssl_.get());
}

std::string tls_session::decrypt(std::string_view received) {
  std::string text;
  if (has_ended_) return text;
  ERR_clear_error();
  BIO_write(SSL_get_rbio(ssl_.get()), received.data(), static_cast<int>(received.size()));
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record;
  std::size_t size = 0;
  while (SSL_read_ex(ssl_.get(), record.data(), record.size(), &size) == 1) {
    text.append(record.data(), size);
  }
  const int cause = SSL_get_error(ssl_.get(), 0);
  has_ended_ = cause != SSL_ERROR_WANT_READ;
  if (has_ended_ && cause != SSL_ERROR_ZERO_RETURN) failure_ = take_openssl_error();
  return text;
}

void tls_session::encrypt(std::string_view text) {
  std::size_t taken = 0;
  SSL_write_ex(ssl_.get(), text.data(), text.size(), &taken);
}

void tls_session::close() {
  if (failure_.empty()) SSL_shutdown(ssl_.get());
}

std::string tls_session::take_output() {
  BIO* output = SSL_get_wbio(ssl_.get());
  std::string bytes(BIO_ctrl_pending(output), '\0');
  BIO_read(output, bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

}  // namespace cep

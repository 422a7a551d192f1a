#include "tests/server/scripted_server.hpp"

#include <array>
#include <csignal>
#include <memory>
#include <utility>

#include <gtest/gtest.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "tests/server/loopback_socket.hpp"

namespace cep::test {
namespace {

bool is_whole_request(const std::string& bytes) {
  const std::size_t gap = bytes.find("\r\n\r\n");
  if (gap == std::string::npos) return false;
  const std::string field = "Content-Length: ";
  const std::size_t at = bytes.find(field);
  return at > gap || bytes.size() >= gap + 4 + std::stoul(bytes.substr(at + field.size()));
}

}  // namespace

scripted_server::scripted_server(server_script script)
    : script_(std::move(script)), listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  std::signal(SIGPIPE, SIG_IGN);
  if (!script_.certified_name.empty()) certify();
  sockaddr_in place = loopback_address(0);
  socklen_t size = sizeof place;
  auto* general = reinterpret_cast<sockaddr*>(&place);
  EXPECT_TRUE(bind(listener_, general, size) == 0 && listen(listener_, 1) == 0 &&
              getsockname(listener_, general, &size) == 0);
  port_ = ntohs(place.sin_port);
  thread_ = std::thread([this] {
    for (int connection = 0; (connection = accept(listener_, nullptr, nullptr)) >= 0;) {
      if (script_.keeps_connection) shutdown(listener_, SHUT_RDWR);
      serve(connection);
      close(connection);
    }
  });
}

scripted_server::~scripted_server() {
  shutdown(listener_, SHUT_RDWR);
  thread_.join();
  close(listener_);
  SSL_CTX_free(context_);
}

std::string scripted_server::url() const {
  return (context_ != nullptr ? "https://localhost:" : "http://127.0.0.1:") + std::to_string(port_);
}

std::vector<std::string> scripted_server::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

void scripted_server::certify() {
  const std::string& name = script_.certified_name;
  context_ = SSL_CTX_new(TLS_server_method());
  EVP_PKEY* key = EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519");
  X509* certificate = X509_new();
  X509_gmtime_adj(X509_getm_notBefore(certificate), -60);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
  X509_set_pubkey(certificate, key);
  X509_NAME* subject = X509_get_subject_name(certificate);
  X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
  X509_set_issuer_name(certificate, subject);
  X509_sign(certificate, key, nullptr);
  BIO* file = BIO_new_file(certificate_file().c_str(), "w");
  PEM_write_bio_X509(file, certificate);
  BIO_free(file);
  SSL_CTX_use_certificate(context_, certificate);
  SSL_CTX_use_PrivateKey(context_, key);
  X509_free(certificate);
  EVP_PKEY_free(key);
}

void scripted_server::serve(int connection) {
  const std::unique_ptr<SSL, void (*)(SSL*)> tls(context_ != nullptr ? SSL_new(context_) : nullptr,
                                                 SSL_free);
  if (tls && (SSL_set_fd(tls.get(), connection) != 1 || SSL_accept(tls.get()) != 1)) return;
  for (std::size_t next = requests().size(); next < script_.answers.size(); ++next) {
    std::string request;
    while (!is_whole_request(request)) {
      std::array<char, 4096> block{};
      const ssize_t count = tls ? SSL_read(tls.get(), block.data(), block.size())
                                : read(connection, block.data(), block.size());
      if (count <= 0) return;
      request.append(block.data(), static_cast<std::size_t>(count));
    }
    {
      const std::lock_guard lock(mutex_);
      requests_.push_back(request);
    }
    const std::string& answer = script_.answers[next];
    tls ? SSL_write(tls.get(), answer.data(), static_cast<int>(answer.size()))
        : send(connection, answer.data(), answer.size(), MSG_NOSIGNAL);
    if (!script_.keeps_connection) break;
  }
  if (tls && script_.closes_tls) SSL_shutdown(tls.get());
}

std::string failure_of(http_client& client, const http_request& request) {
  try {
    return "no failure: " + client.send(request).body;
  } catch (const http_error& error) {
    return error.what();
  }
}

}  // namespace cep::test

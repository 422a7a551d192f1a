// A cluster's authority and its certificates. Each is one PEM text, so that it is one file to copy:
// the private key, its certificate, and then the authority's.
#pragma once

#include <string>

#include "libcep/diagnostics/error.hpp"

struct ssl_ctx_st;
struct x509_st;

namespace cep {

std::string make_authority();

/// Throws user_error if `authority` is not what make_authority gave.
std::string make_certificate(const std::string& authority, const std::string& holder);

class credentials {
 public:
  /// `name` says in messages where the text came from. Throws user_error unless it is a certificate
  /// that its authority has signed, with its key, and is valid today.
  credentials(std::string pem, const std::string& name, const location& where = {});

  /// A node's name, or coordinator_name.
  const std::string& holder() const { return holder_; }

  /// Has the context show this certificate, and insist on one from the same authority.
  void install(ssl_ctx_st* context) const;

 private:
  std::string pem_;
  std::string holder_;
};

/// Reads the file; "-" is standard input. Throws user_error.
credentials read_credentials(const std::string& path, const location& where = {});

/// Empty if there is no certificate.
std::string holder_of(const x509_st* certificate);

}  // namespace cep

#include "actors/cluster/certificates.hpp"

#include <array>
#include <memory>
#include <utility>

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/topology/cluster_plan.hpp"
#include "libcep/topology/document_file.hpp"

namespace cep {
namespace {

constexpr int valid_days = 3653;
/// Allows for hosts whose clocks are behind.
constexpr int backdated_days = 1;
constexpr int serial_bits = 127;
constexpr std::size_t max_pem_bytes = std::size_t{64} << 10U;
constexpr const char* make_them = "make a cluster's certificates with `cep certs`";

template <auto Free>
struct freed_by {
  template <class T>
  void operator()(T* made) const {
    Free(made);
  }
};

template <class T, auto Free>
using owned = std::unique_ptr<T, freed_by<Free>>;
using owned_key = owned<EVP_PKEY, EVP_PKEY_free>;
using owned_certificate = owned<X509, X509_free>;
using owned_stream = owned<BIO, BIO_free>;

void require_openssl(bool succeeded) {
  if (succeeded) return;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  throw run_error(std::string("OpenSSL failed: ") + (reason == nullptr ? "no reason" : reason));
}

/// A part that the text lacks is null.
struct pem_parts {
  explicit pem_parts(const std::string& pem) {
    const auto open = [&] {
      return owned_stream(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
    };
    // Without this, an encrypted key would have OpenSSL ask at the terminal.
    const auto no_password = [](char*, int, int, void*) { return -1; };
    key.reset(PEM_read_bio_PrivateKey(open().get(), nullptr, no_password, nullptr));
    const owned_stream certificates = open();
    own.reset(PEM_read_bio_X509(certificates.get(), nullptr, no_password, nullptr));
    authority.reset(PEM_read_bio_X509(certificates.get(), nullptr, no_password, nullptr));
    ERR_clear_error();
  }

  bool has_its_key() const {
    return key && own && X509_check_private_key(own.get(), key.get()) == 1;
  }

  owned_key key;
  owned_certificate own;
  owned_certificate authority;
};

void add_extension(X509* to, X509* issuer, int kind, const char* text) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, to, nullptr, nullptr, 0);
  const owned<X509_EXTENSION, X509_EXTENSION_free> extension(
      X509V3_EXT_conf_nid(nullptr, &context, kind, text));
  require_openssl(extension && X509_add_ext(to, extension.get(), -1) == 1);
}

/// With no issuer, it is an authority's own.
std::string issue(const std::string& holder, const pem_parts* issuer) {
  const owned_key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  const owned_certificate made(X509_new());
  const owned<BIGNUM, BN_free> serial(BN_new());
  require_openssl(key && made && serial);
  X509* const signer = issuer != nullptr ? issuer->own.get() : made.get();
  require_openssl(
      X509_set_version(made.get(), X509_VERSION_3) == 1 &&
      BN_rand(serial.get(), serial_bits, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
      BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(made.get())) != nullptr &&
      X509_time_adj_ex(X509_getm_notBefore(made.get()), -backdated_days, 0, nullptr) != nullptr &&
      X509_time_adj_ex(X509_getm_notAfter(made.get()), valid_days, 0, nullptr) != nullptr &&
      X509_NAME_add_entry_by_NID(X509_get_subject_name(made.get()), NID_commonName, MBSTRING_UTF8,
                                 reinterpret_cast<const unsigned char*>(holder.c_str()), -1, -1,
                                 0) == 1 &&
      X509_set_issuer_name(made.get(), X509_get_subject_name(signer)) == 1 &&
      X509_set_pubkey(made.get(), key.get()) == 1);
  const bool is_authority = issuer == nullptr;
  add_extension(made.get(), signer, NID_basic_constraints,
                is_authority ? "critical,CA:TRUE,pathlen:0" : "critical,CA:FALSE");
  add_extension(made.get(), signer, NID_key_usage,
                is_authority ? "critical,keyCertSign" : "critical,digitalSignature");
  add_extension(made.get(), signer, NID_subject_key_identifier, "hash");
  if (!is_authority) add_extension(made.get(), signer, NID_authority_key_identifier, "keyid");
  require_openssl(
      X509_sign(made.get(), is_authority ? key.get() : issuer->key.get(), EVP_sha256()) > 0);

  const owned_stream out(BIO_new(BIO_s_mem()));
  require_openssl(
      PEM_write_bio_PrivateKey(out.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) == 1 &&
      PEM_write_bio_X509(out.get(), made.get()) == 1 &&
      (is_authority || PEM_write_bio_X509(out.get(), signer) == 1));
  std::string text(BIO_ctrl_pending(out.get()), '\0');
  require_openssl(BIO_read(out.get(), text.data(), static_cast<int>(text.size())) > 0);
  return text;
}

/// Null if there is nothing wrong with it.
const char* fault_in(const pem_parts& parts) {
  const owned<X509_STORE, X509_STORE_free> trusted(X509_STORE_new());
  const owned<X509_STORE_CTX, X509_STORE_CTX_free> check(X509_STORE_CTX_new());
  require_openssl(trusted && check &&
                  X509_STORE_add_cert(trusted.get(), parts.authority.get()) == 1 &&
                  X509_STORE_CTX_init(check.get(), trusted.get(), parts.own.get(), nullptr) == 1);
  if (X509_verify_cert(check.get()) == 1) return nullptr;
  return X509_verify_cert_error_string(X509_STORE_CTX_get_error(check.get()));
}

}  // namespace

std::string make_authority() { return issue(std::string(authority_name), nullptr); }

std::string make_certificate(const std::string& authority, const std::string& holder) {
  const pem_parts issuer(authority);
  if (!issuer.has_its_key() || X509_check_ca(issuer.own.get()) != 1) {
    throw user_error("the authority's file does not hold an authority's certificate and key");
  }
  return issue(holder, &issuer);
}

credentials::credentials(std::string pem, const std::string& name, const location& where)
    : pem_(std::move(pem)) {
  const pem_parts parts(pem_);
  holder_ = holder_of(parts.own.get());
  if (holder_ == authority_name) {
    throw user_error(in_quotes(name) + " is the authority, which only signs certificates", where,
                     "give the file that is named for this host");
  }
  if (!parts.has_its_key() || !parts.authority || holder_.empty()) {
    throw user_error(
        in_quotes(name) + " does not hold a key, its certificate and the authority's certificate",
        where, make_them);
  }
  if (const char* fault = fault_in(parts)) {
    throw user_error(fmt::format("{} cannot be used: {}", in_quotes(name), fault), where,
                     make_them);
  }
}

void credentials::install(SSL_CTX* context) const {
  const pem_parts parts(pem_);
  require_openssl(SSL_CTX_use_certificate(context, parts.own.get()) == 1 &&
                  SSL_CTX_use_PrivateKey(context, parts.key.get()) == 1 &&
                  X509_STORE_add_cert(SSL_CTX_get_cert_store(context), parts.authority.get()) == 1);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
}

credentials read_credentials(const std::string& path, const location& where) {
  std::string pem;
  try {
    pem = read_document(path, where, max_pem_bytes)->text;
  } catch (const user_error& error) {
    throw user_error(error.problems().front().message, where, make_them);
  }
  return {std::move(pem), path, where};
}

std::string holder_of(const X509* certificate) {
  if (certificate == nullptr) return {};
  std::array<char, 256> name{};
  const int length = X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName,
                                               name.data(), static_cast<int>(name.size()));
  return length < 0 ? std::string() : std::string(name.data(), static_cast<std::size_t>(length));
}

}  // namespace cep

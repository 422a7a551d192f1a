// Digests of text, and hexadecimal digits.
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/core.h>
#include <openssl/evp.h>

#include "libcep/expr/builtin.hpp"
#include "libcep/expr/scalar_function.hpp"

namespace cep {
namespace {

scalar_function digesting(const EVP_MD* (*algorithm)()) {
  return make_function([algorithm](std::string_view text) -> fallible<std::string> {
    std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
    unsigned size = 0;
    if (EVP_Digest(text.data(), text.size(), digest.data(), &size, algorithm(), nullptr) != 1) {
      return rejection{"a digest that this system's OpenSSL does not allow"};
    }
    return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), size});
  });
}

}  // namespace

void add_digest_functions(function_catalog& catalog) {
  catalog.add("md5", digesting(EVP_md5));
  catalog.add("sha1", digesting(EVP_sha1));
  catalog.add("sha256", digesting(EVP_sha256));
  catalog.add("hex", make_function([](std::int64_t number) {
                return fmt::format("{:X}", static_cast<std::uint64_t>(number));
              }));
  catalog.add("hex", make_function([](std::string_view text) {
                return absl::AsciiStrToUpper(absl::BytesToHexString({text.data(), text.size()}));
              }));
}

}  // namespace cep

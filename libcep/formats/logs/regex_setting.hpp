// A regular expression that a setting gives.
#pragma once

#include <memory>
#include <string_view>

#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/flow/settings.hpp"

namespace cep {

/// Null if it is not set. A dot matches a line end too. Throws user_error.
inline std::unique_ptr<RE2> regex_setting(const settings& values, std::string_view name) {
  if (!values.has(name)) return nullptr;
  RE2::Options options(RE2::Quiet);
  options.set_dot_nl(true);
  // Most other programs name a group without the P.
  const auto& written = values.get<std::string>(name);
  auto compiled = std::make_unique<RE2>(
      absl::StrReplaceAll(written, {{"\\(?<", "\\(?<"}, {"(?<", "(?P<"}}), options);
  if (compiled->ok()) return compiled;
  throw user_error(
      in_quotes(name) + " is not a regular expression: " + printable(compiled->error(), 100),
      values.where(name), "the syntax is RE2's, which has no look-around and no back-references");
}

}  // namespace cep

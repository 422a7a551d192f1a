#include "actors/connectors/peer_settings.hpp"

#include <cstdlib>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"

namespace cep {

std::optional<std::string> secret_of(const stage_setup& setup, std::string_view name) {
  if (!setup.values.has(name)) return std::nullopt;
  return secret_in(setup.values.get<std::string>(name), setup, name);
}

std::optional<std::string> secret_in(const std::string& variable, const stage_setup& setup,
                                     std::string_view name) {
  const char* secret = ::secure_getenv(variable.c_str());
  if (secret != nullptr && *secret != '\0') return secret;
  // The value is not shown, as it may be the secret itself, written there by mistake.
  const diagnostic problem{
      fmt::format("the environment variable that {} names is not set, or is empty",
                  in_quotes(name)),
      place_unquoted(setup.values, name)};
  if (setup.will_run) throw user_error({problem});
  if (setup.warn) setup.warn(problem);
  return std::nullopt;
}

std::string text_or_empty(const settings& values, std::string_view name) {
  return values.has(name) ? values.get<std::string>(name) : "";
}

bool require_one_of(const settings& values, std::string_view first, std::string_view second) {
  if (values.has(first) != values.has(second)) return values.has(first);
  throw user_error(fmt::format("give either {} or {}", in_quotes(first), in_quotes(second)),
                   place_unquoted(values, second));
}

void refuse_if_set(const settings& values, std::string_view name, std::string_view needed) {
  if (!values.was_set(name)) return;
  throw user_error(fmt::format("{} applies only with {}", in_quotes(name), in_quotes(needed)),
                   place_unquoted(values, name));
}

void refuse_unbuilt(const stage_setup& setup, std::string_view library) {
  throw user_error(fmt::format("{} needs {}, and this program was built without it",
                               in_quotes(setup.name), library),
                   setup.values.where(), fmt::format("install {}-dev, and build again", library));
}

}  // namespace cep

#include "actors/connectors/credentials.hpp"

#include <filesystem>
#include <system_error>

#include "actors/connectors/listener_tls.hpp"
#include "libcep/operators/source/text_settings.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

std::string credentials_of(const settings& values) {
  encoder out;
  for (const setting_spec& spec : values.specs()) {
    const setting_value* const given =
        is_credential_setting(spec.name) ? values.find(spec.name) : nullptr;
    if (given == nullptr) continue;
    out.write_text(spec.name);
    if (const auto* list = std::get_if<std::vector<std::string>>(given))
      write_list(out, *list, write_string);
    const auto* text = std::get_if<std::string>(given);
    if (text == nullptr) continue;
    out.write_text(*text);
    if (std::error_code unknown; spec.type == setting_type::path) {
      out.write(std::filesystem::last_write_time(*text, unknown).time_since_epoch().count());
    }
  }
  return out.finish();
}

bool has_usable_certificate(const settings& values,
                            const std::function<void(const std::string&)>& warn) {
  try {
    if (values.has("listen")) load_tls_identity(values);
    return true;
  } catch (const user_error& error) {
    warn(error.problems().front().message + "; the listener keeps the credentials that it has");
    return false;
  }
}

}  // namespace cep

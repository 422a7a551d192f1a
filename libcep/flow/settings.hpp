// The typed, documented settings of a source, stage or sink.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "libcep/data/time.hpp"
#include "libcep/diagnostics/error.hpp"

namespace cep {

/// A `path` is text that names a file; the topology resolves it, leaving "-" as it is. A `text`
/// setting also takes a number or a boolean, as written.
enum class setting_type : std::uint8_t { boolean, integer, real, text, duration, path, text_list };

using setting_value =
    std::variant<bool, std::int64_t, double, std::string, duration, std::vector<std::string>>;

struct setting_spec {
  std::string name;
  setting_type type = setting_type::text;
  /// One sentence, for the manual and for messages.
  std::string description;
  std::optional<setting_value> fallback;
  bool required = false;
  /// For text: the only values allowed, if there are any.
  std::vector<std::string> choices;
  /// The format whose own setting it is, if any. The engine fills this in.
  std::string format;
  /// For a path: whether a list will do. Its value then has a line for each.
  bool takes_list = false;
};

/// Reads a value from text, as `WITH ('key' = 'value')` gives it; a list is split at commas. Throws
/// user_error, at `where`, if it does not suit the spec.
setting_value parse_setting(const setting_spec& spec, std::string_view text, const location& where);

/// Values that have been checked against their specs, each with the place where it was written.
class settings {
 public:
  /// Starts with the specs' fallbacks. `where` is the table that holds the settings.
  explicit settings(const std::vector<setting_spec>& specs = {}, location where = {});

  /// Throws user_error for an unknown name or a value that does not suit the spec. Text is read by
  /// parse_setting where the spec has another type, and an integer serves as a real.
  void set(const std::string& name, setting_value item, location where = {});

  /// One problem for each required setting that has no value.
  std::vector<diagnostic> missing() const;

  /// Whether there is a value, if only the fallback.
  bool has(std::string_view name) const;
  /// Whether the user wrote it.
  bool was_set(std::string_view name) const;

  /// T is the alternative of setting_value that the spec's type has; there must be a value.
  template <class T>
  const T& get(std::string_view name) const {
    return std::get<T>(value_of(name));
  }

  /// Null if there is no value.
  const setting_value* find(std::string_view name) const {
    return has(name) ? &value_of(name) : nullptr;
  }

  const std::vector<setting_spec>& specs() const { return specs_; }

  /// Where the setting was written, or else where its table is.
  const location& where(std::string_view name = {}) const;

 private:
  struct written {
    setting_value item;
    location where;
  };

  const setting_spec* find_spec(std::string_view name) const;
  const setting_value& value_of(std::string_view name) const;

  std::vector<setting_spec> specs_;
  std::map<std::string, written, std::less<>> values_;
  location where_;
};

}  // namespace cep

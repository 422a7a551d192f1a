// What an extension adds to the live view of `cep run --ui`: stages and sinks that gather figures,
// and the answers that give them to a browser.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cep {

/// A topology that is about to be watched. It has not been checked yet.
class topology_editor {
 public:
  struct written_part {
    std::string name;
    std::string type;
    /// Those that are set, in its own table or by [defaults].
    std::vector<std::string> keys;
  };

  struct added_part {
    /// It is lengthened if it is taken.
    std::string name;
    std::string type;
    std::vector<std::string> inputs;
    /// A stage whose settings it shares, as far as its own type accepts them. May be empty.
    std::string settings_of;
  };

  virtual ~topology_editor() = default;

  /// In the order in which they were written.
  virtual std::vector<written_part> stages() const = 0;
  virtual std::vector<written_part> sinks() const = 0;

  /// Each gives the name that the part got.
  virtual std::string add_stage(const added_part& part) = 0;
  virtual std::string add_sink(const added_part& part) = 0;
};

/// GET /view/NAME, from a browser that has the view's token.
struct view_request {
  /// "/view/NAME".
  std::string_view path;
  /// The decoded value of a parameter of the query, if it has one.
  std::function<std::optional<std::string>(std::string_view name)> parameter;
};

/// Either function may be left out.
struct view_extension {
  /// Called before the run starts, and before each reload.
  std::function<void(topology_editor&)> prepare;
  /// Gives JSON, or nothing for a path that is not its own; throws user_error for a wrong
  /// parameter. It is called on the server's thread while rows flow, and must be quick.
  std::function<std::optional<std::string>(const view_request&)> answer;
};

}  // namespace cep

// What compiling rule sets takes from the program that does it: threads, and a memory of the rules
// that its running graph holds.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace cep {
struct document;
struct engine_options;
}  // namespace cep

namespace cep::rule_sets {

struct planned_rule;

/// Calls `task` with each number below `count`, perhaps on several threads. It returns when all the
/// calls have, and throws what one of them threw.
using task_spreader =
    std::function<void(std::size_t count, const std::function<void(std::size_t)>& task)>;

/// One compile uses it at a time.
class rule_compiler {
 public:
  /// With no spreader, all is done on the caller's thread.
  explicit rule_compiler(task_spreader spread = {}) : spread_(std::move(spread)) {}

  /// Calls `task` for stretches of the numbers below `count`, as the spreader does.
  void in_stretches(std::size_t count,
                    const std::function<void(std::size_t first, std::size_t end)>& task) const;

  /// Lets `recall` find these for as long as something else holds them.
  void remember(std::span<const std::shared_ptr<const planned_rule>> rules);
  /// Those that are still held.
  std::vector<std::shared_ptr<const planned_rule>> remembered() const;
  /// Null unless the file was planned as it is now, and with these options.
  std::shared_ptr<const planned_rule> recall(const document& text,
                                             const engine_options& options) const;

 private:
  task_spreader spread_;
  std::unordered_map<std::string, std::weak_ptr<const planned_rule>> by_path_;
};

}  // namespace cep::rule_sets

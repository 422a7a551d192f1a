#include "libcep/plan/rules/rule_compiler.hpp"

#include <algorithm>

#include "libcep/plan/rules/rule_files.hpp"

namespace cep::rule_sets {

void rule_compiler::in_stretches(std::size_t count,
                                 const std::function<void(std::size_t, std::size_t)>& task) const {
  constexpr std::size_t length = 32;
  const std::size_t stretches = (count + length - 1) / length;
  const auto do_one = [&](std::size_t i) { task(i * length, std::min((i + 1) * length, count)); };
  if (spread_) return spread_(stretches, do_one);
  for (std::size_t i = 0; i < stretches; ++i) do_one(i);
}

void rule_compiler::remember(std::span<const std::shared_ptr<const planned_rule>> rules) {
  std::erase_if(by_path_, [](const auto& each) { return each.second.expired(); });
  for (const auto& each : rules) by_path_[each->file] = each;
}

std::vector<std::shared_ptr<const planned_rule>> rule_compiler::remembered() const {
  std::vector<std::shared_ptr<const planned_rule>> held;
  for (const auto& each : by_path_) {
    if (auto known = each.second.lock()) held.push_back(std::move(known));
  }
  return held;
}

std::shared_ptr<const planned_rule> rule_compiler::recall(const document& text,
                                                          const engine_options& options) const {
  const auto found = by_path_.find(text.name);
  auto known = found == by_path_.end() ? nullptr : found->second.lock();
  if (known && (known->text->text != text.text || known->options != options)) known.reset();
  return known;
}

}  // namespace cep::rule_sets

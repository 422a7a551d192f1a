#include "libcep/operators/source/instances/source_instances.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

constexpr std::int64_t max_source_instances = 64;

}  // namespace

setting_spec instances_setting() {
  return {"instances", setting_type::integer,
          "How many readers share its files or partitions, each on any host; by default one."};
}

std::uint32_t instance_count_of(const settings& source) {
  // A user's type of source may have its own setting of this name.
  const setting_spec ours = instances_setting();
  if (!source.has(ours.name) ||
      std::ranges::count(source.specs(), ours.description, &setting_spec::description) == 0) {
    return 1;
  }
  const auto count = source.get<std::int64_t>(ours.name);
  if (count >= 1 && count <= max_source_instances) return static_cast<std::uint32_t>(count);
  throw user_error(fmt::format("a source's 'instances' must be from 1 to {}", max_source_instances),
                   source.where(ours.name));
}

void refuse_with_instances(const settings& source, const std::string& key) {
  if (instance_count_of(source) == 1 || !source.was_set(key)) return;
  throw user_error(in_quotes(key) + " needs a source of this type to have one instance",
                   source.where(key), "leave out either this or 'instances'");
}

std::string instance_name(const std::string& source, std::uint32_t instance) {
  return fmt::format("{}.{}", source, instance);
}

std::optional<stage_id> instance_behind(const graph& stages, stage_id id) {
  while (stages.at(id).inputs.size() == 1) id = stages.at(id).inputs.front().stage;
  const graph_stage& first = stages.at(id);
  const bool is_instance = first.plan.identity.role == stage_role::reader && !first.only_if_read &&
                           owner_name(first.name) != first.name;
  return is_instance ? std::optional(id) : std::nullopt;
}

}  // namespace cep

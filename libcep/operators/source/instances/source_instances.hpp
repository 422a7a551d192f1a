// A source whose splits are shared among several instances, each of which may be on a host of its
// own. NAME.0, NAME.1 ... read, and NAME.merge gives NAME.order what one reader would have.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "libcep/flow/graph.hpp"
#include "libcep/flow/settings.hpp"

namespace cep {

setting_spec instances_setting();
/// 1 unless the source takes that setting. Throws user_error if it is out of range.
std::uint32_t instance_count_of(const settings& source);
/// Throws user_error if the source has several instances and sets this.
void refuse_with_instances(const settings& source, const std::string& key);

/// That of its reader.
std::string instance_name(const std::string& source, std::uint32_t instance);

/// The reader of the one instance that all of the stage's rows come from, which may be the stage
/// itself. Nothing if they come by any other way.
std::optional<stage_id> instance_behind(const graph& stages, stage_id id);

/// Gives the answer of the host that an instance is on.
using instance_asker = std::function<std::string(std::uint32_t instance, const std::string&)>;

/// The `look` of stage_setup::learn, for an input of which each instance's host has a part. Called
/// as it is, it finds them all on this host.
struct shared_look {
  /// From what this host has.
  std::function<std::string(const std::string& question)> answer;
  std::function<std::string(const instance_asker&)> gather;

  std::string operator()() const {
    return gather([this](std::uint32_t, const std::string& question) { return answer(question); });
  }
};

}  // namespace cep

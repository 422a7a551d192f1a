// A type of feed whose partitions can be shared among several instances of the source.
#pragma once

#include <cstdint>

#include "cep/connector.hpp"

namespace cep {

/// An instance reads the partitions whose numbers leave its own when divided by `instances`.
struct partition_share {
  std::uint32_t instance = 0;
  std::uint32_t instances = 1;
};

/// As feed_source_type, with the setting `instances`. A reader fails if there is no partition of
/// its instance's number.
source_connector partitioned_feed_type(
    std::string name, std::string description, std::vector<setting_spec> accepts,
    std::function<feed_plan(const stage_setup&, partition_share)> plan);

}  // namespace cep

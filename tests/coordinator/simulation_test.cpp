#include <cstdint>
#include <cstdlib>
#include <string>

#include <gtest/gtest.h>

#include "tests/coordinator/simulated_run.hpp"

namespace cep::test {
namespace {

TEST(simulated_coordinator, keeps_its_promises_in_any_order_of_events) {
  const char* asked = std::getenv("CEP_TEST_SEEDS");
  const std::uint64_t seeds = asked != nullptr ? std::stoull(asked) : 3000;
  occurrences seen;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) simulate_coordinator(seed, seen);
  for (const char* expected :
       {"run succeeded", "run failed", "run suspended", "run finished at a checkpoint",
        "reload accepted", "reload accepted and durable", "reload refused", "reload impossible",
        "reload cut short", "dry run", "dry run refused", "commit noted", "checkpoint failed",
        "went back to a checkpoint", "went back to the start", "sink abandoned"}) {
    EXPECT_GT(seen[expected], 0U) << "no seed gave: " << expected;
  }
  if (asked != nullptr) RecordProperty("seen", testing::PrintToString(seen));
}

}  // namespace
}  // namespace cep::test

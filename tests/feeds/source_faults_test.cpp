// The manual's guarantees for the sources that need no broker. The others are in brokers_test.cpp.
#include "tests/feeds/source_faults.hpp"

#include <gtest/gtest.h>

namespace cep::test {
namespace {

class source_guarantee : public testing::TestWithParam<bool> {};

INSTANTIATE_TEST_SUITE_P(checkpoints, source_guarantee, testing::Bool(),
                         testing::PrintToStringParamName());

TEST_P(source_guarantee, holds_for_posts) {
  expect_guarantee([](const scratch_folder&) { return faulty_posts(GetParam()); });
}

TEST_P(source_guarantee, holds_for_tcp) {
  expect_guarantee([](const scratch_folder&) { return faulty_tcp(GetParam()); });
}

TEST_P(source_guarantee, holds_for_a_followed_file) {
  expect_guarantee(
      [](const scratch_folder& folder) { return faulty_followed_file(folder, GetParam()); });
}

TEST_P(source_guarantee, holds_for_a_pipe) {
  expect_guarantee([](const scratch_folder& folder) { return faulty_pipe(folder, GetParam()); });
}

}  // namespace
}  // namespace cep::test

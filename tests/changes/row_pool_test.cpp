#include "libcep/operators/changes/row_pool.hpp"

#include <string>
#include <vector>

#include <gtest/gtest.h>

namespace cep::test {
namespace {

TEST(byte_pool, keeps_every_run_as_it_grows_from_small_slabs_to_large_ones) {
  const auto text_of = [](std::size_t i) {
    return std::string(i % 1100, static_cast<char>('a' + i % 26));
  };
  byte_pool pool;
  std::vector<std::string_view> kept;
  while (pool.memory_bytes() < 30'000'000) kept.push_back(pool.keep(text_of(kept.size())));
  for (std::size_t i = 0; i < kept.size(); i += 3) pool.release(kept[i]);
  for (std::size_t i = 0; i < kept.size(); i += 3) kept[i] = pool.keep(text_of(i));
  for (std::size_t i = 0; i < kept.size(); ++i) ASSERT_EQ(kept[i], text_of(i));
}

}  // namespace
}  // namespace cep::test

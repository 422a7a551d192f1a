#include "tests/support/checkpoints.hpp"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <thread>

#include "libcep/migration/checkpoint.hpp"

namespace cep::test {

std::vector<std::filesystem::path> checkpoint_files(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(folder, missing)) {
    if (entry.path().filename().string().starts_with("checkpoint-")) files.push_back(entry.path());
  }
  std::sort(files.begin(), files.end());
  return files;
}

void await_checkpoint(const std::filesystem::path& folder, std::uint64_t rows) {
  await_that([&] {
    const auto files = checkpoint_files(folder);
    std::ifstream file(files.empty() ? "" : files.back(), std::ios::binary);
    // It may have been pruned just now.
    if (!file) return false;
    const checkpoint newest = decode_checkpoint(std::string(std::istreambuf_iterator(file), {}));
    std::uint64_t read = 0;
    for (const auto& each : newest.saved) read += each.second.report.rows_read;
    return read >= rows;
  });
}

void await_that(const std::function<bool()>& holds) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 1min;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("waited in vain");
    std::this_thread::sleep_for(2ms);
  }
}

}  // namespace cep::test

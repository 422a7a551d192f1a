// The folder that holds one run's checkpoints, a file for each.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "libcep/migration/checkpoint.hpp"

namespace cep {

class checkpoint_folder {
 public:
  /// Makes the folder, and has it to itself until it is destroyed or its process dies. This and
  /// newest throw user_error, at `where`.
  checkpoint_folder(std::filesystem::path path, location where);
  ~checkpoint_folder();
  checkpoint_folder(const checkpoint_folder&) = delete;
  checkpoint_folder& operator=(const checkpoint_folder&) = delete;

  const std::filesystem::path& path() const { return path_; }

  /// The newest that is whole, with a warning for each that is passed over. Nothing if the run has
  /// to begin at its start.
  std::optional<checkpoint> newest(const std::function<void(const std::string&)>& warn);

  /// Once it returns, the checkpoint survives a loss of power, and old ones are gone. If it throws
  /// run_error, the earlier ones are as they were.
  void commit(std::string_view bytes);

 private:
  void lock();
  std::set<std::uint64_t> numbers() const;
  std::filesystem::path file_of(std::uint64_t number) const;
  void prune();

  std::filesystem::path path_;
  location where_;
  int lock_ = -1;
  std::set<std::uint64_t> damaged_;
};

}  // namespace cep

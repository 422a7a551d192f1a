// The keys that have been met in JSON objects, each with what a reader has learned of it.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <absl/container/flat_hash_map.h>

namespace cep {

template <class Facts>
struct key_tree : Facts {
  /// Null if it has not been added.
  key_tree* find(std::string_view key) const {
    const auto found = children.find(absl::string_view(key.data(), key.size()));
    return found == children.end() ? nullptr : found->second.get();
  }

  key_tree& add(std::string_view key) {
    key_tree& child = *children.emplace(key, std::make_unique<key_tree>()).first->second;
    child.path = (is_root ? "" : path + ".") + std::string(key);
    child.is_root = false;
    return child;
  }

  /// The keys that lead to it, with dots between them.
  std::string path;
  bool is_root = true;
  absl::flat_hash_map<std::string, std::unique_ptr<key_tree>> children;
};

inline constexpr std::size_t no_json_column = SIZE_MAX;
/// Without a limit, one long key above many others would be copied into all their names.
inline constexpr std::size_t max_json_name_bytes = 4096;

}  // namespace cep

// Includes point one way: apps -> actors -> libcep, and down a fixed order of libcep's folders.

#include <algorithm>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "tests/support/paths.hpp"

namespace cep::test {
namespace {

namespace fs = std::filesystem;

const std::vector<std::string> layers = {
    "libcep/diagnostics/", "libcep/data/",    "libcep/state/",     "libcep/arrow/",
    "libcep/flow/",        "libcep/formats/", "libcep/expr/",      "libcep/operators/",
    "libcep/sql/",         "libcep/plan/",    "libcep/placement/", "libcep/topology/",
    "libcep/migration/",   "actors/",         "apps/arrow/",       "apps/python/",
    "apps/tuning/",        "apps/cli/",       "apps/soccer/",      "apps/bundled_extensions.cpp"};

std::size_t layer_of(const std::string& path) {
  const auto holds = [&](const std::string& layer) { return path.starts_with(layer); };
  return static_cast<std::size_t>(std::find_if(layers.begin(), layers.end(), holds) -
                                  layers.begin());
}

bool starts_with_any(const std::string& text, const std::vector<std::string>& prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](const std::string& prefix) { return text.starts_with(prefix); });
}

const std::vector<std::string> entry_folders = {"actors/include/", "apps/cli/include/"};

std::string place_in_tree(const std::string& included) {
  for (const std::string& folder : entry_folders) {
    if (fs::exists(source_path(folder + included))) return folder + included;
  }
  return included;
}

/// What a file includes. The library's own public headers are given by their place in the tree.
std::vector<std::string> includes_of(const std::string& file) {
  std::vector<std::string> included;
  std::ifstream in(source_path(file));
  for (std::string line; std::getline(in, line);) {
    if (!line.starts_with("#include ")) continue;
    included.push_back(place_in_tree(line.substr(10, line.find_first_of("\">", 10) - 10)));
  }
  return included;
}

std::vector<std::string> files_below(const std::string& folder) {
  std::vector<std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator(source_path(folder))) {
    if (entry.path().extension() != ".cpp" && entry.path().extension() != ".hpp") continue;
    files.push_back(entry.path().lexically_relative(source_path("")));
  }
  EXPECT_FALSE(files.empty()) << folder;
  return files;
}

void expect_none_includes(const std::string& folder, const std::vector<std::string>& forbidden) {
  for (const std::string& file : files_below(folder)) {
    for (const std::string& included : includes_of(file)) {
      EXPECT_FALSE(starts_with_any(included, forbidden)) << file << " includes " << included;
    }
  }
}

TEST(includes, point_from_later_layers_to_earlier_ones) {
  for (const char* folder : {"libcep", "actors", "apps"}) {
    for (const std::string& file : files_below(folder)) {
      ASSERT_LT(layer_of(file), layers.size()) << file << " is in no known layer";
      for (const std::string& included : includes_of(file)) {
        if (!fs::exists(source_path(included))) continue;
        EXPECT_LE(layer_of(included), layer_of(file)) << file << " includes " << included;
      }
    }
  }
}

TEST(includes, keep_actors_sockets_and_threads_out_of_libcep) {
  expect_none_includes("libcep", {"caf/", "boost/", "thread", "pthread.h", "future",
                                  "condition_variable", "sys/socket.h"});
}

/// The paths in the tree that cmake/public-headers.txt lists as `kind`.
std::set<std::string> listed_as(const std::string& kind) {
  std::set<std::string> paths;
  std::ifstream in(source_path("cmake/public-headers.txt"));
  for (std::string line; std::getline(in, line);) {
    if (line.starts_with(kind + " ")) paths.insert(line.substr(line.rfind(' ') + 1));
  }
  EXPECT_FALSE(paths.empty()) << kind;
  return paths;
}

std::set<std::string> public_headers() {
  std::set<std::string> paths = listed_as("entry");
  paths.merge(listed_as("support"));
  return paths;
}

bool is_of_the_standard_library(const std::string& included) {
  return included.find_first_of("./") == std::string::npos;
}

TEST(public_headers, include_only_each_other_and_the_standard_library) {
  const std::set<std::string> listed = public_headers();
  for (const std::string& file : listed) {
    ASSERT_TRUE(fs::exists(source_path(file))) << file;
    for (const std::string& included : includes_of(file)) {
      EXPECT_TRUE(listed.contains(included) || is_of_the_standard_library(included))
          << file << " includes " << included;
    }
  }
}

// The build enforces this too, but for a path that climbs out of the folder.
TEST(public_headers, are_all_that_the_soccer_application_includes) {
  const std::set<std::string> entries = listed_as("entry");
  for (const std::string& file : files_below("apps/soccer")) {
    for (const std::string& included : includes_of(file)) {
      EXPECT_EQ(included.find(".."), std::string::npos) << file << " includes " << included;
      if (!fs::exists(source_path(included)) || included.starts_with("apps/soccer/")) continue;
      EXPECT_TRUE(entries.contains(included)) << file << " includes " << included;
    }
  }
}

TEST(public_headers, are_all_reached_from_an_entry_or_a_kept_path) {
  std::set<std::string> unseen = listed_as("entry");
  unseen.merge(listed_as("kept"));
  std::set<std::string> reached;
  while (!unseen.empty()) {
    const std::string file = unseen.extract(unseen.begin()).value();
    if (is_of_the_standard_library(file) || !reached.insert(file).second) continue;
    for (const std::string& included : includes_of(file)) unseen.insert(included);
  }
  EXPECT_EQ(reached, public_headers());
}

TEST(public_headers, have_an_entry_for_each_file_of_the_include_folders) {
  std::set<std::string> files;
  for (const std::string& folder : entry_folders) {
    for (const std::string& file : files_below(folder)) files.insert(file);
  }
  EXPECT_EQ(files, listed_as("entry"));
}

}  // namespace
}  // namespace cep::test

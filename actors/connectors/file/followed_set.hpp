// Keeps track of which files a glob, a folder or a list has, through renaming, copying, compression
// and truncation, so that each of their bytes is read once.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/connectors/file/file_list.hpp"
#include "actors/connectors/file/followed_file.hpp"
#include "actors/connectors/file/input_file.hpp"
#include "libcep/formats/byte_source.hpp"

namespace cep {

struct set_member {
  file_position at;
  /// As of the latest scan.
  struct stat known {};
  bool is_compressed = false;
  bool is_listed = false;
  /// Whether its silence has been told of.
  bool is_silent = false;
  /// When it last gave bytes, and when it was last listed.
  std::chrono::steady_clock::time_point heard = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point seen = heard;
  /// Kept for a few that grow, since they may be deleted or moved away with bytes unread.
  std::unique_ptr<followed_file> open;
  /// For one that is compressed, while it is read.
  std::unique_ptr<byte_source> contents;

  bool has_unread() const {
    return is_compressed ? is_listed && !at.is_done
                         : (is_listed || open) && known.st_size > at.offset;
  }
};

class followed_set {
 public:
  explicit followed_set(std::string path) : path_(std::move(path)) {}

  /// By split.
  std::map<std::uint64_t, set_member>& members() { return members_; }

  /// Brings the members up to date, and gives what the user should be told. Nothing if files were
  /// renamed or emptied meanwhile, so that it has to be done again. Throws run_error if a folder
  /// cannot be listed.
  std::optional<std::vector<std::string>> scan();

 private:
  struct found_file {
    std::string path;
    struct stat status {};
    bool is_compressed = false;
  };

  /// A file that has the same bytes as a member.
  struct known_copy {
    file_stamp stamp;
    std::uint64_t split = 0;
    bool was_told = false;
  };

  std::vector<found_file> list() const;
  std::vector<found_file> match_by_inode(const std::vector<found_file>& listed);
  bool has_held_still(const std::vector<found_file>& listed) const;
  bool takes_over(const found_file& file);
  bool is_copy(const found_file& file, std::map<std::string, known_copy>& copies,
               std::vector<std::string>& warnings);
  void add(const found_file& file);

  std::string path_;
  std::map<std::uint64_t, set_member> members_;
  std::map<std::string, known_copy> copies_;
  std::multimap<std::string, std::uint64_t> by_family_;
  /// What this scan has decided: the members that it added, and where those stood that it moved.
  std::vector<std::uint64_t> added_;
  std::map<std::uint64_t, file_position> moved_;
  bool has_scanned_ = false;
};

/// The bytes of a file from `offset` on, decompressed; null if it has not that many.
std::unique_ptr<byte_source> contents_from(const std::string& path, std::uint64_t inode,
                                           off_t offset);

}  // namespace cep

#include "actors/coordinator/checkpoints/state_log_file.hpp"

#include <cerrno>
#include <fstream>
#include <memory>
#include <system_error>
#include <vector>

#include <fmt/core.h>

#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

/// What precedes a block.
struct block_frame {
  std::uint64_t size = 0;
  std::uint64_t checksum = 0;
};

struct block_place {
  std::uint64_t start = 0;
  std::uint64_t size = 0;
};

std::uint64_t checksum_after(std::uint64_t earlier, std::string_view block) {
  return stable_hash(earlier, block);
}

std::string bytes_at(std::ifstream& file, block_place place) {
  std::string bytes(place.size, '\0');
  file.seekg(static_cast<std::streamoff>(place.start));
  if (!file.read(bytes.data(), static_cast<std::streamsize>(bytes.size()))) {
    throw std::system_error(errno, std::generic_category());
  }
  return bytes;
}

std::vector<block_place> check_blocks(const std::filesystem::path& path, const log_record& record) {
  const auto flaw = [&](const std::string& what) {
    return run_error("its state log " + output_name(path) + " " + what);
  };
  if (!std::filesystem::exists(path)) throw flaw("is missing");
  if (const std::uint64_t length = std::filesystem::file_size(path); length < record.length) {
    throw flaw(fmt::format("is cut short, to {} bytes of {}", length, record.length));
  }
  std::ifstream file(path, std::ios::binary);
  std::vector<block_place> places;
  std::uint64_t checksum = 0;
  for (std::uint64_t at = 0; at < record.length; at = places.back().start + places.back().size) {
    const auto corrupt = [&] {
      return flaw(fmt::format("is corrupt in the block at byte {}", at));
    };
    const std::uint64_t start = at + sizeof(block_frame);
    if (start > record.length) throw corrupt();
    const auto frame = decoder(bytes_at(file, {at, sizeof(block_frame)})).read<block_frame>();
    if (frame.size > record.length - start) throw corrupt();
    places.push_back({start, frame.size});
    checksum = checksum_after(checksum, bytes_at(file, places.back()));
    if (checksum != frame.checksum) throw corrupt();
  }
  if (checksum != record.checksum) throw flaw("is not the one that it was written with");
  return places;
}

}  // namespace

state_log_writer::state_log_writer(const std::filesystem::path& path, log_record& record)
    : file_(path, {}), record_(&record) {
  if (file_.length() < record.length) {
    throw run_error("the state log " + file_.name() + " has been cut short or removed");
  }
  file_.start(record.length, {});
  // What is written then sets off for the disk at once.
  file_.syncer();
}

void state_log_writer::add(std::string_view block) {
  record_->checksum = checksum_after(record_->checksum, block);
  encoder frame;
  frame.write(block_frame{block.size(), record_->checksum});
  file_.write(frame.bytes(), {});
  file_.write(block, {});
  record_->length += sizeof(block_frame) + block.size();
}

void state_log_writer::finish() {
  file_.sync();
  file_.close();
}

state_log open_state_log(const std::filesystem::path& path, const log_record& record) {
  const auto places = std::make_shared<const std::vector<block_place>>(check_blocks(path, record));
  // A run may have more logs than it may have open files.
  const auto read_block = [path, places](std::size_t index) {
    if (index >= places->size()) return std::string();
    std::ifstream file(path, std::ios::binary);
    try {
      return bytes_at(file, places->at(places->size() - 1 - index));
    } catch (const std::system_error& problem) {
      throw run_error("cannot read " + output_name(path) + ": " + problem.code().message());
    }
  };
  return {record.scope, read_block};
}

}  // namespace cep

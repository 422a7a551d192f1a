// What passes between the engine and cep-arrow, over a socket that is the latter's standard input.
// Each message is its length and its bytes. Each request gets one reply, which begins with whether
// it succeeded, and if it did not, goes on with the reason.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sys/socket.h>

#include "libcep/data/buffer.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

/// Every request begins with it. Raise it when a message changes.
inline constexpr std::uint8_t helper_protocol_version = 3;

/// The file that both map; see frame_memory. It is empty until cep-arrow has given it this size.
inline constexpr int frame_memory_descriptor = 3;
inline constexpr std::size_t frame_memory_bytes = std::size_t{64} << 20U;

enum class helper_task : std::uint8_t {
  /// Gives the file's columns, their refusals and its signature.
  describe,
  /// Gives a list of the frames that follow `first_row`, which is empty at the end. Each has its
  /// number of rows, the share of the file that they reach, and whether its file_frame is in the
  /// shared memory; then its size, and its offset there or else its bytes.
  read,
  /// Gives up what has been read ahead for a cursor.
  forget,
  /// Writes the staged rows of `path` as the file `target`.
  seal,
  /// The other way.
  unseal,
};

struct helper_request {
  helper_task task = helper_task::describe;
  std::string format;
  std::string path;

  /// Requests of one cursor differ only in `first_row`, and mostly follow on from each other.
  std::uint64_t cursor = 0;
  std::string signature;
  std::vector<std::size_t> fields;
  std::uint64_t first_row = 0;
  /// The file is cut at its row groups, and those into frames of this many rows.
  std::uint64_t frame_rows = 0;

  std::string target;
  /// Empty for the format's default.
  std::string codec;
  /// Arrow's stream, which has no footer, and not its file.
  bool is_stream = false;

  /// The offsets of the shared frames that the engine is done with.
  std::vector<std::uint64_t> returned;

  std::string encode() const {
    encoder out;
    out.write(helper_protocol_version);
    out.write(task);
    for (const std::string* text : {&format, &path, &signature, &target, &codec})
      out.write_text(*text);
    for (const std::uint64_t number : {cursor, first_row, frame_rows}) out.write(number);
    out.write_array<std::size_t>(fields);
    out.write(is_stream);
    out.write_array<std::uint64_t>(returned);
    return out.finish();
  }

  /// Nothing if it is of another version.
  static std::optional<helper_request> decode(std::string_view bytes) {
    decoder in(bytes);
    if (in.read<std::uint8_t>() != helper_protocol_version) return std::nullopt;
    helper_request made{in.read<helper_task>()};
    for (std::string* text : {&made.format, &made.path, &made.signature, &made.target, &made.codec})
      *text = in.read_text();
    for (std::uint64_t* number : {&made.cursor, &made.first_row, &made.frame_rows})
      *number = in.read<std::uint64_t>();
    made.fields = in.read_array<std::size_t>();
    made.is_stream = in.read<bool>();
    made.returned = in.read_array<std::uint64_t>();
    return made;
  }
};

/// `step(done)` moves some more of the bytes, as send or recv does.
template <class Step>
bool transfer_all(std::size_t size, const Step& step) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = step(done);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return true;
}

/// False if the other side has gone.
inline bool send_to_peer(int socket, std::string_view message) {
  const auto send_all = [socket](const char* bytes, std::size_t size) {
    return transfer_all(size, [&](std::size_t done) {
      return ::send(socket, bytes + done, size - done, MSG_NOSIGNAL);
    });
  };
  const std::uint64_t size = message.size();
  return send_all(reinterpret_cast<const char*>(&size), sizeof size) &&
         send_all(message.data(), size);
}

/// Nothing if the other side has gone.
inline std::optional<buffer<char>> receive_from_peer(int socket) {
  const auto receive_all = [socket](char* bytes, std::size_t size) {
    return transfer_all(size, [&](std::size_t done) {
      return ::recv(socket, bytes + done, size - done, MSG_WAITALL);
    });
  };
  std::uint64_t size = 0;
  if (!receive_all(reinterpret_cast<char*>(&size), sizeof size)) return std::nullopt;
  buffer<char> message(size);
  if (!receive_all(message.data(), size)) return std::nullopt;
  return message;
}

}  // namespace cep

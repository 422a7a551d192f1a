#include "actors/server/tap_frames.hpp"

#include <charconv>

#include "libcep/diagnostics/error.hpp"

namespace cep {

std::string tap_frame(frame_kind kind, std::string_view text) {
  return (static_cast<char>(kind) + std::to_string(text.size()) + '\n').append(text);
}

void take_tap_frames(std::string& received,
                     const std::function<void(frame_kind, std::string_view)>& take) {
  std::string_view rest = received;
  for (std::size_t line = 0; (line = rest.find('\n')) != std::string_view::npos;) {
    std::size_t length = 0;
    const char* end = rest.data() + line;
    if (line < 2 || std::from_chars(rest.data() + 1, end, length).ptr != end) {
      throw run_error("the answer is not that of a tap");
    }
    if (rest.size() - line - 1 < length) break;
    take(static_cast<frame_kind>(rest.front()), rest.substr(line + 1, length));
    rest.remove_prefix(line + 1 + length);
  }
  received.erase(0, received.size() - rest.size());
}

}  // namespace cep

// The body of a tap's response: the text of headings and rows, and notices between them, as frames.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace cep {

enum class frame_kind : char { heading = 'H', rows = 'R', notice = 'N' };

/// The kind, the text's length in decimal, a line feed, and the text.
std::string tap_frame(frame_kind kind, std::string_view text);

/// Hands over the whole frames at the start of `received`, and removes them. Throws run_error if it
/// holds something else.
void take_tap_frames(std::string& received,
                     const std::function<void(frame_kind, std::string_view)>& take);

}  // namespace cep

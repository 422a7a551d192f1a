// The program cep-arrow, which alone links Arrow's libraries. Those need over a hundred others,
// among them their own libstdc++, OpenSSL and Protobuf. In our process they would add 40 ms to each
// start and clash with the system's, and in Python's with those of pyarrow.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include <sys/types.h>

#include "actors/connectors/columnar/frame_memory.hpp"
#include "actors/connectors/columnar/helper_protocol.hpp"
#include "libcep/diagnostics/error.hpp"

namespace cep {

/// It is looked for beside this program or module, and then on PATH. Throws user_error, at `where`,
/// if it is in neither place.
std::string find_arrow_helper(const location& where = {});

struct helper_frame {
  std::uint64_t rows = 0;
  /// Of the file, when these rows have been read.
  double share_read = 0;
  shared_span<char> bytes;
};

/// One such process, which is started when it is first asked, and again if it has died or we have
/// forked. Any thread may ask, and they take turns.
class arrow_helper {
 public:
  arrow_helper() = default;
  ~arrow_helper() { dismiss(); }
  arrow_helper(const arrow_helper&) = delete;
  arrow_helper& operator=(const arrow_helper&) = delete;

  /// The reply. Throws run_error with the reason if the request failed.
  shared_span<char> ask(helper_request request);
  /// The same for helper_task::read.
  std::deque<helper_frame> read(helper_request request);

 private:
  shared_span<char> exchange(helper_request request);
  void start();
  void dismiss();

  std::mutex mutex_;
  int socket_ = -1;
  std::shared_ptr<frame_memory> frames_;
  pid_t child_ = 0;
  /// A process that has been forked since must not use the same socket.
  pid_t parent_ = 0;
};

}  // namespace cep

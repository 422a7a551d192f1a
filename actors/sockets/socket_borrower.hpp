// Lets a thread of actors wait on the sockets of the feeds whose events it takes. It has them for
// as long as it often runs out of work. Once it is kept busy, their readers' threads read beside
// it.
#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include <poll.h>

namespace cep {

class socket_set;

/// It is for one thread, but for `interrupt`.
class socket_borrower {
 public:
  socket_borrower() = default;
  ~socket_borrower();
  socket_borrower(const socket_borrower&) = delete;
  socket_borrower& operator=(const socket_borrower&) = delete;

  /// Between these two, it takes the offers that are made on this thread.
  void begin();
  void end();
  /// Does nothing on a thread that has no borrower.
  static void offer(const std::shared_ptr<socket_set>& sockets);

  /// When the thread has run out of work.
  void borrow();
  bool has_any() const { return !borrowed_.empty(); }
  /// Reads what has come on any that it has. If it may wait, it does so for that or an interrupt.
  void read(bool may_wait);
  /// Any thread may call it once has_any has held.
  void interrupt() const;
  /// Between two pieces of work.
  void give_back_if_busy();

 private:
  void give_back();

  socket_borrower* outer_ = nullptr;
  int bell_ = -1;
  std::vector<std::shared_ptr<socket_set>> offered_;
  std::vector<socket_set*> borrowed_;
  std::vector<pollfd> waits_;
  std::chrono::steady_clock::time_point last_look_;
};

}  // namespace cep

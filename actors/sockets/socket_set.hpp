// The connections of one feed. Its reader's thread reads them, unless the thread of the feed's
// actor has borrowed them: a row then goes from socket to socket with no other thread to wake.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <set>
#include <stop_token>

#include "cep/connector.hpp"

namespace cep {

/// No two of its calls overlap, and none may wait.
struct socket_service {
  /// While it is full no connection is read, and their senders come to a halt.
  feed_queue& queue;
  /// Reads once, on either thread. There may be nothing to read.
  std::function<void(std::uint64_t id)> read;
  /// If it is not negative, `accept` is called when a client is there. False asks for a pause.
  int listener = -1;
  std::function<bool()> accept;
};

class socket_set {
 public:
  /// Throws std::system_error.
  socket_set();
  ~socket_set();
  socket_set(const socket_set&) = delete;
  socket_set& operator=(const socket_set&) = delete;

  /// For the calls of a service, and for the reader's thread while none is served. A socket is
  /// removed before it is closed. `add` throws std::system_error.
  void add(std::uint64_t id, int socket);
  void remove(std::uint64_t id, int socket);

  /// On the reader's thread. It returns at a stop, or when there is nothing left to wait for, and
  /// throws what a call of the service has thrown.
  void serve(const socket_service& service, const std::stop_token& stop);

  // The rest is for a socket_borrower.

  /// False if they are not to be read now, or another has them.
  bool borrow();
  /// It can be read when one of them can.
  int descriptor() const { return ready_; }
  /// False if they are not to be read now, and have to be given back.
  bool read_borrowed();
  void give_back();

 private:
  bool may_read() const;
  bool read_ready();
  template <class Call>
  void attempt(const Call& call);

  int ready_;
  /// Ends the wait of the reader's thread.
  int bell_;

  std::mutex mutex_;
  const socket_service* service_ = nullptr;
  std::set<std::uint64_t> ids_;
  bool is_lent_ = false;
  std::exception_ptr failure_;
};

}  // namespace cep

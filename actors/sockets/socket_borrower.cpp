#include "actors/sockets/socket_borrower.hpp"

#include <algorithm>
#include <utility>

#include <sys/eventfd.h>
#include <unistd.h>

#include "actors/sockets/socket_set.hpp"

namespace cep {
namespace {

/// Beside so much work, it costs little to wake another thread.
constexpr std::chrono::microseconds longest_unread(250);

thread_local socket_borrower* current_borrower = nullptr;

}  // namespace

socket_borrower::~socket_borrower() {
  if (bell_ >= 0) ::close(bell_);
}

void socket_borrower::begin() { outer_ = std::exchange(current_borrower, this); }

void socket_borrower::end() {
  give_back();
  offered_.clear();
  current_borrower = outer_;
}

void socket_borrower::offer(const std::shared_ptr<socket_set>& sockets) {
  socket_borrower* const self = current_borrower;
  if (self == nullptr || std::ranges::count(self->offered_, sockets) > 0) return;
  if (self->bell_ < 0) self->bell_ = ::eventfd(0, EFD_CLOEXEC);
  if (self->bell_ >= 0) self->offered_.push_back(sockets);
}

void socket_borrower::borrow() {
  for (const std::shared_ptr<socket_set>& each : offered_) {
    if (std::ranges::count(borrowed_, each.get()) > 0 || !each->borrow()) continue;
    borrowed_.push_back(each.get());
    last_look_ = std::chrono::steady_clock::now();
  }
}

void socket_borrower::read(bool may_wait) {
  if (borrowed_.empty()) return;
  waits_.clear();
  for (const socket_set* each : borrowed_) waits_.push_back({each->descriptor(), POLLIN, 0});
  waits_.push_back({bell_, POLLIN, 0});
  ::poll(waits_.data(), waits_.size(), may_wait ? -1 : 0);
  last_look_ = std::chrono::steady_clock::now();
  if (eventfd_t rings = 0; waits_.back().revents != 0) ::eventfd_read(bell_, &rings);
  for (std::size_t i = 0; i < borrowed_.size(); ++i) {
    if (waits_[i].revents != 0 && !borrowed_[i]->read_borrowed())
      std::exchange(borrowed_[i], nullptr)->give_back();
  }
  std::erase(borrowed_, nullptr);
}

void socket_borrower::interrupt() const { ::eventfd_write(bell_, 1); }

void socket_borrower::give_back_if_busy() {
  if (borrowed_.empty() || std::chrono::steady_clock::now() - last_look_ < longest_unread) return;
  // Otherwise a feed whose rows came during a long piece of work could be taken for silent.
  read(false);
  give_back();
}

void socket_borrower::give_back() {
  for (socket_set* each : std::exchange(borrowed_, {})) each->give_back();
}

}  // namespace cep

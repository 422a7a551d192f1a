#include "actors/sockets/socket_set.hpp"

#include <array>
#include <cerrno>
#include <chrono>
#include <system_error>
#include <utility>

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

namespace cep {
namespace {

/// How long the reader's thread waits for anything but its sockets without looking for a stop.
constexpr std::chrono::milliseconds serving_step(20);

}  // namespace

socket_set::socket_set()
    : ready_(::epoll_create1(EPOLL_CLOEXEC)), bell_(::eventfd(0, EFD_CLOEXEC)) {
  if (ready_ >= 0 && bell_ >= 0) return;
  const int cause = errno;
  ::close(ready_ >= 0 ? ready_ : bell_);
  throw std::system_error(cause, std::generic_category(), "cannot wait for connections");
}

socket_set::~socket_set() {
  ::close(ready_);
  ::close(bell_);
}

void socket_set::add(std::uint64_t id, int socket) {
  epoll_event wanted{EPOLLIN, {.u64 = id}};
  if (::epoll_ctl(ready_, EPOLL_CTL_ADD, socket, &wanted) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot wait for a connection");
  ids_.insert(id);
}

void socket_set::remove(std::uint64_t id, int socket) {
  ::epoll_ctl(ready_, EPOLL_CTL_DEL, socket, nullptr);
  ids_.erase(id);
  if (ids_.empty()) ::eventfd_write(bell_, 1);
}

template <class Call>
void socket_set::attempt(const Call& call) {
  try {
    call();
  } catch (...) {
    failure_ = std::current_exception();
    ::eventfd_write(bell_, 1);
  }
}

void socket_set::serve(const socket_service& service, const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] { ::eventfd_write(bell_, 1); });
  std::unique_lock lock(mutex_);
  service_ = &service;
  bool may_accept = true;
  while (!stop.stop_requested() && !failure_ && (service.listener >= 0 || !ids_.empty())) {
    std::array<pollfd, 3> waits{
        {{bell_, POLLIN, 0}, {service.listener, POLLIN, 0}, {is_lent_ ? -1 : ready_, POLLIN, 0}}};
    lock.unlock();
    if (!std::exchange(may_accept, true)) pause_for(serving_step, stop);
    if (service.queue.wait_for_room(serving_step)) ::poll(waits.data(), waits.size(), -1);
    if (eventfd_t rings = 0; waits[0].revents != 0) ::eventfd_read(bell_, &rings);
    lock.lock();
    if (waits[2].revents != 0 && !is_lent_) read_ready();
    if (waits[1].revents != 0) attempt([&] { may_accept = service.accept(); });
  }
  service_ = nullptr;
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

bool socket_set::may_read() const {
  return service_ != nullptr && !failure_ && service_->queue.wait_for_room(duration(0));
}

bool socket_set::read_ready() {
  if (!may_read()) return false;
  std::array<epoll_event, 64> ready;
  int count = 1;
  if (ids_.size() == 1) {
    ready[0].data.u64 = *ids_.begin();
  } else {
    count = ::epoll_wait(ready_, ready.data(), static_cast<int>(ready.size()), 0);
  }
  for (int i = 0; i < count; ++i) {
    if (i > 0 && !may_read()) return false;
    attempt([&] { service_->read(ready[static_cast<std::size_t>(i)].data.u64); });
  }
  return true;
}

bool socket_set::borrow() {
  const std::lock_guard lock(mutex_);
  return may_read() && !std::exchange(is_lent_, true);
}

bool socket_set::read_borrowed() {
  const std::lock_guard lock(mutex_);
  return read_ready();
}

void socket_set::give_back() {
  const std::lock_guard lock(mutex_);
  is_lent_ = false;
  ::eventfd_write(bell_, 1);
}

}  // namespace cep

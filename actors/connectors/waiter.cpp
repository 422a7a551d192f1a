#include "actors/connectors/waiter.hpp"

#include <cerrno>
#include <system_error>
#include <utility>

#include <sys/eventfd.h>
#include <unistd.h>

namespace cep {

waiter::waiter(std::function<void()> wake)
    : wake_(std::move(wake)), interrupt_(::eventfd(0, EFD_CLOEXEC)) {
  if (interrupt_ < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
}

waiter::~waiter() {
  {
    const std::lock_guard lock(mutex_);
    is_done_ = true;
  }
  changed_.notify_one();
  interrupt();
  if (thread_.joinable()) thread_.join();
  ::close(interrupt_);
}

void waiter::start(const input_file* file, std::optional<duration> timeout) {
  {
    const std::lock_guard lock(mutex_);
    file_ = file;
    timeout_ = timeout;
    is_waiting_ = true;
  }
  changed_.notify_one();
  if (!thread_.joinable()) thread_ = std::thread([this] { run(); });
}

void waiter::interrupt() const { ::eventfd_write(interrupt_, 1); }

void waiter::run() {
  while (true) {
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return is_waiting_ || is_done_; });
      if (is_done_) return;
    }
    timed_out_ = !input_file::wait_for(file_, timeout_, interrupt_);
    is_waiting_ = false;
    wake_();
  }
}

}  // namespace cep

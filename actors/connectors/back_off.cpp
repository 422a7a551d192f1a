// Defines the pacing that cep/connector.hpp declares.

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "cep/connector.hpp"

namespace cep {

bool pause_for(duration length, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, length, [] { return false; });
  return !stop.stop_requested();
}

void back_off::failed(const std::string& cause) {
  if (cause_.empty()) warn_("cannot reach " + peer_ + ": " + cause + "; trying again");
  cause_ = cause;
}

void back_off::succeeded() {
  if (!cause_.empty()) warn_("reached " + peer_);
  cause_.clear();
  next_ = shortest;
}

bool back_off::pause(const std::stop_token& stop) {
  return pause_for(std::exchange(next_, std::min(2 * next_, longest)), stop);
}

}  // namespace cep

#include "apps/cli/reloader.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "apps/cli/console.hpp"
#include "apps/cli/signals.hpp"

namespace cep::cli {
namespace {

/// A run may wait long for its first rows, and a file may be saved meanwhile.
const auto program_start = std::chrono::system_clock::now();

}  // namespace

reload_report reload_and_tell(live_topology& live) {
  try {
    reload_report report = live.reload();
    std::string text = "reloaded";
    for (const std::string& line : describe(report)) text += "\n  " + line;
    print_message(text);
    return report;
  } catch (const user_error& error) {
    print_error(error.what() + std::string("\nnot reloaded: the run goes on as it was"));
    throw;
  } catch (const std::exception& error) {
    print_error("not reloaded: " + std::string(error.what()));
    throw;
  }
}

reloader::reloader(std::shared_ptr<live_topology> live, bool watches_files)
    : live_(std::move(live)), read_at_(program_start) {
  if (watches_files) watch_.emplace().follow(live_->files(), read_at_);
}

reloader::~reloader() {
  if (!worker_.joinable()) return;
  const bool ends = finished_.wait_for(std::chrono::seconds(1)) == std::future_status::ready;
  ends ? worker_.join() : worker_.detach();
}

/// To look at thousands of rules takes time, so it is given only a small share of that.
bool reloader::was_saved() {
  constexpr int rest_for_each_look = 20;
  const auto start = std::chrono::steady_clock::now();
  if (!watch_ || start < next_look_) return false;
  watch_->follow(live_->files(), read_at_);
  const bool is_saved = watch_->was_saved();
  const auto rest = rest_for_each_look * (std::chrono::steady_clock::now() - start);
  next_look_ = start + std::min<std::chrono::nanoseconds>(rest, std::chrono::seconds(1));
  return is_saved;
}

void reloader::poll() {
  if (worker_.joinable()) {
    if (finished_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
    worker_.join();
  }
  const bool is_saved = was_saved();
  if (!take_reload_request() && !is_saved) return;
  read_at_ = std::chrono::system_clock::now();
  // The task keeps what it throws, which has been printed.
  std::packaged_task<void(const std::shared_ptr<live_topology>&)> task(
      [](const auto& live) { reload_and_tell(*live); });
  finished_ = task.get_future();
  worker_ = std::thread(std::move(task), live_);
}

}  // namespace cep::cli

#include "actors/coordinator/memory_watch.hpp"

#include <chrono>
#include <mutex>
#include <system_error>
#include <utility>

#include <fmt/core.h>

namespace cep {
namespace {

struct gauge_list {
  /// Nothing is allocated while it is held.
  std::timed_mutex mutex;
  std::list<size_gauge::reading> readings;
};

/// It is never destroyed, since a program's own static engine may outlive it.
gauge_list& all_gauges() {
  static union keeper {
    keeper() : gauges() {}
    ~keeper() {}  // NOLINT(modernize-use-equals-default)
    gauge_list gauges;
  } kept;
  return kept.gauges;
}

}  // namespace

size_gauge::size_gauge(const std::string& name) {
  std::list<reading> made(1);
  made.front().name = name;
  reading_ = made.begin();
  const std::lock_guard lock(all_gauges().mutex);
  all_gauges().readings.splice(all_gauges().readings.end(), made);
}

size_gauge::~size_gauge() {
  const std::lock_guard lock(all_gauges().mutex);
  all_gauges().readings.erase(reading_);
}

out_of_memory::out_of_memory(const char* cause) {
  char* const end = &text_.back();
  char* next = fmt::format_to_n(text_.data(), text_.size() - 1, "{}", cause).out;
  // A signal's handler may have interrupted the thread that holds it.
  const std::unique_lock lock(all_gauges().mutex, std::chrono::milliseconds(100));
  if (!lock) return;
  std::array<std::pair<std::size_t, const char*>, 3> largest{};
  for (const size_gauge::reading& each : all_gauges().readings) {
    std::pair candidate(each.bytes.load(), each.name.c_str());
    for (auto& place : largest) {
      if (candidate.first > place.first) std::swap(candidate, place);
    }
  }
  const char* separator = "; the largest stages: ";
  for (const auto& [bytes, name] : largest) {
    if (bytes == 0) break;
    const bool is_large = bytes >= std::size_t{10} << 20U;
    next =
        fmt::format_to_n(next, static_cast<std::size_t>(end - next), "{}{} ({} {})",
                         std::exchange(separator, ", "), name,
                         is_large ? bytes >> 20U : (bytes + 1023) >> 10U, is_large ? "MiB" : "KiB")
            .out;
  }
}

std::string reason_of(const std::exception& thrown) {
  if (dynamic_cast<const out_of_memory*>(&thrown) != nullptr) return thrown.what();
  if (dynamic_cast<const std::bad_alloc*>(&thrown) != nullptr) return out_of_memory().what();
  // This is all that std::thread says when there is no room for a stack.
  const auto* system = dynamic_cast<const std::system_error*>(&thrown);
  if (system != nullptr && system->code() == std::errc::resource_unavailable_try_again) {
    return out_of_memory("cannot start a thread: out of memory, or over the limit on threads")
        .what();
  }
  return thrown.what();
}

}  // namespace cep

#include "actors/coordinator/taps.hpp"

#include <utility>

#include "libcep/data/deferred.hpp"

namespace cep {

std::optional<stream_id> stream_in_use(const wiring& actors, const std::string& name) {
  const named_stream* named = actors.stages().find_stream(name);
  if (named == nullptr) return std::nullopt;
  for (const stream_id version : {named->id, named->arrival_order.value_or(named->id)}) {
    if (!actors.wanted(version.stage)[version.output].empty()) return version;
  }
  return std::nullopt;
}

tap_handle tap_list::add(std::string stream_name, tap_handler handler) {
  auto added = std::make_shared<const tap>(tap{std::move(stream_name), std::move(handler)});
  const std::lock_guard lock(mutex_);
  taps_.emplace_back(added);
  in_use_ = true;
  return added;
}

/// The mutex is held.
std::vector<std::shared_ptr<const tap_list::tap>> tap_list::open_taps() {
  std::vector<std::shared_ptr<const tap>> open;
  for (const auto& each : taps_) {
    if (auto held = each.lock()) open.push_back(std::move(held));
  }
  taps_.assign(open.begin(), open.end());
  in_use_ = !taps_.empty();
  return open;
}

std::set<std::string> tap_list::names() {
  const std::lock_guard lock(mutex_);
  std::set<std::string> tapped;
  for (const auto& open : open_taps()) tapped.insert(open->stream_name);
  return tapped;
}

void tap_list::show(const std::string& stream_name, const schema& columns, const batch& rows) {
  const std::lock_guard lock(mutex_);
  for (const auto& open : open_taps()) {
    if (open->stream_name == stream_name) open->handler(columns, rows);
  }
}

void tap_list::show_to_all(const wiring& actors, stream_id stream, const batch& rows) {
  const graph& stages = actors.stages();
  const std::lock_guard lock(mutex_);
  for (const auto& open : open_taps()) {
    const named_stream* named = stages.find_stream(open->stream_name);
    if (named != nullptr &&
        stream == stream_in_use(actors, open->stream_name).value_or(named->id)) {
      open->handler(stages.columns(stream), convert_deferred(rows));
    }
  }
}

}  // namespace cep

#include "libcep/operators/source/time_probe.hpp"

#include <algorithm>
#include <utility>

#include "libcep/formats/source_framer.hpp"
#include "libcep/operators/source/event_times.hpp"

namespace cep {
namespace {

column_mask needed_for_time(const completion_rules& rules, const time_rules& time,
                            std::size_t width) {
  column_mask needed(rules.given + rules.added.size());
  needed[time.column.value()] = true;
  rules.mark_inputs(needed);
  needed.resize(width);
  return needed;
}

std::shared_ptr<const completion_rules> without_spares(completion_rules rules) {
  rules.fills_spares = false;
  return std::make_shared<const completion_rules>(std::move(rules));
}

}  // namespace

time_probe::time_probe(const schema& columns, const std::shared_ptr<const completion_rules>& rules,
                       const time_rules& time)
    : time_(time),
      decoder_({columns, needed_for_time(*rules, time, columns.size()), {}, rules->options.get()},
               nullptr),
      completer_(without_spares(*rules),
                 needed_for_time(*rules, time, rules->given + rules->added.size()),
                 [](const std::string& /*told_later*/) {}) {}

timestamp time_probe::lowest(const batch& chunk, std::size_t bytes, file_place& place) {
  if (bytes == 0 || !chunk.column_at(chunk_control).text(0).empty()) return start_of_time;
  parsed_chunk parsed = decoder_.decode(chunk.column_at(chunk_text).bytes().slice(0, bytes), {},
                                        chunk.column_at(chunk_layout).text(0));
  const std::size_t count = parsed.raw.size();
  parsed.columns.push_back(std::move(parsed.raw));
  parsed.columns.push_back(std::move(parsed.controls));
  const batch rows = completer_.complete(
      {std::move(parsed.columns), {buffer<timestamp>(count, start_of_time).share()}}, place);
  timestamp found = start_of_time;
  for (const timestamp time : event_times(rows.column_at(time_.column.value()), time_.unit)) {
    if (time != start_of_time && (found == start_of_time || time < found)) found = time;
  }
  return found;
}

}  // namespace cep

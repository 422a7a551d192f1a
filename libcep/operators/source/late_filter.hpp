// With `late = "keep"`, a source's rows by time include the late ones, each placed at the watermark
// of its arrival. Every reader of them begins with one of these stages, which drops and counts
// those that it has no use for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "libcep/flow/stage_plan.hpp"

namespace cep {

/// Counts the rows that a stage drops as late, shows the first few, and under `strict` fails.
class late_tally {
 public:
  /// The reason follows "late: ".
  late_tally(const stage_context& context, std::string reason);

  void add(timestamp own_time, timestamp watermark);
  stage_report report() const { return {.rows_late = count_}; }

  /// Instances' counts add up, however many load them.
  void save(state_writer& out) const;
  /// False, with nothing read, if this is another entry.
  bool load(decoder& entry);
  void inherit(const late_tally& previous) { count_ = previous.count_; }

 private:
  std::string reason_;
  std::uint32_t instance_;
  bool is_strict_;
  std::function<void(const std::string&)> warn_;
  std::uint64_t count_ = 0;
};

struct late_filter {
  /// It has a time_attribute.
  std::size_t time_column = 0;
  /// The lowest time of a row that is of use at this watermark.
  std::function<timestamp(timestamp watermark)> earliest;
  std::string reason;
  /// Whether a last column gives each row's own time as a TIMESTAMP.
  bool shows_time = false;
};

stage_plan plan_late_filter(const schema& input, const late_filter& filter);

/// What the stream of a source's rows is called while it still has the late ones.
inline std::string with_late_rows(const std::string& source) { return source + ".kept"; }

}  // namespace cep

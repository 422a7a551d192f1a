#include "libcep/operators/lead.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "libcep/data/column_builder.hpp"
#include "libcep/operators/held_rows.hpp"
#include "libcep/operators/key_table.hpp"
#include "libcep/operators/plan_parts.hpp"
#include "libcep/state/batch_encoding.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

/// The row that a held one looks at comes after it, and so is held too. The rows are all the state.
class lead_stage final : public flushing_stage {
 public:
  lead_stage(const schema& input, lead_spec spec, column_ids ids, column_mask needed,
             const stage_context& context)
      : spec_(std::move(spec)),
        type_(input[spec_.function.argument].type),
        keys_(input, spec_.partition),
        loader_(input, std::move(ids), std::move(needed), context) {}

  void on_batch(std::size_t /*input*/, const batch& rows, emitter& out) override {
    take_up_loaded();
    hold(rows.compact());
    release_known(false, out);
  }

  void on_time(position /*frontier*/, emitter& out) override {
    take_up_loaded();
    release_known(false, out);
  }

  void on_end(timestamp /*last*/, emitter& out) override {
    take_up_loaded();
    release_known(true, out);
  }

  void save(state_writer& out) const override {
    loader_.save_ids(out.shared());
    std::vector<batch> parts = loaded_;
    for (const held_batch& each : held_) parts.push_back(each.rest());
    if (parts.empty()) return;
    for (const auto& [key, rows] : split_by_partition(concatenate(parts), spec_.partition)) {
      write_batch(spec_.partition.empty() ? out.shared() : out.keyed(key), rows);
    }
  }

  void load(decoder& entry) override {
    if (!loader_.load_ids(entry)) loaded_.push_back(loader_.load(entry));
  }

  std::size_t state_bytes() const override {
    return bytes_ + keys_.memory_bytes() + chains_.capacity() * sizeof(chain);
  }

 private:
  /// Counts the rows that have been held.
  using row_number = std::uint64_t;

  struct held_batch {
    batch rows;
    row_number first = 0;
    std::size_t released = 0;

    batch rest() const { return rows.slice(released, rows.size() - released); }
  };

  struct held_row {
    key_id key = no_key;
    /// The next of its key.
    row_number next = 0;
  };

  /// The held rows of one key.
  struct chain {
    std::int64_t length = 0;
    row_number last = 0;
    /// The one that the first looks at, if there are enough.
    row_number seen = 0;
  };

  position held_frontier(position input) const override {
    for (const batch& each : loaded_)
      input = std::min(input, each.position_at(each.rows().front()));
    return held_.empty() ? input
                         : std::min(input, held_.front().rows.position_at(
                                               static_cast<row_index>(held_.front().released)));
  }

  void take_up_loaded() {
    if (loaded_.empty()) return;
    const batch all = concatenate(std::exchange(loaded_, {}));
    hold(take(all, rows_ordered_by(all, [&](row_index row) { return all.position_at(row); })));
  }

  void hold(batch rows) {
    const row_number first = first_held_ + rows_.size();
    const std::span<const key_id> ids = keys_.insert(rows, spec_.partition);
    chains_.resize(keys_.id_limit());
    for (const key_id id : ids) {
      const row_number number = first_held_ + rows_.size();
      chain& own = chains_[id];
      if (own.length > 0) rows_[own.last - first_held_].next = number;
      if (own.length++ == spec_.function.offset) own.seen = number;
      own.last = number;
      rows_.push_back({id});
    }
    bytes_ += size_of(rows);
    held_.push_back({std::move(rows), first});
  }

  static std::size_t size_of(const batch& rows) {
    return rows.memory_bytes() + rows.size() * sizeof(held_row);
  }

  void release_known(bool has_ended, emitter& out) {
    while (!held_.empty()) {
      held_batch& front = held_.front();
      column_builder values(type_);
      const std::size_t start = front.released;
      while (front.released < front.rows.size() &&
             (has_ended || chains_[rows_.front().key].length > spec_.function.offset)) {
        release_first(front, values);
      }
      if (values.size() > 0) {
        const batch rows = front.rows.slice(start, values.size()).compact();
        release(with_more_columns(rows, {values.finish()}));
      }
      if (front.released < front.rows.size()) break;
      bytes_ -= size_of(front.rows);
      held_.pop_front();
    }
    resume(out);
  }

  void release_first(held_batch& front, column_builder& values) {
    const key_id id = rows_.front().key;
    chain& own = chains_[id];
    if (own.length > spec_.function.offset) {
      const held_batch& holder =
          *std::prev(std::ranges::upper_bound(held_, own.seen, {}, &held_batch::first));
      values.append_row(holder.rows.column_at(spec_.function.argument),
                        static_cast<row_index>(own.seen - holder.first));
      own.seen = rows_[own.seen - first_held_].next;
    } else if (const auto fallback = spec_.function.fallback) {
      values.append_row(front.rows.column_at(*fallback), static_cast<row_index>(front.released));
    } else {
      values.append_null();
    }
    if (--own.length == 0) keys_.erase(id);
    ++front.released;
    ++first_held_;
    rows_.pop_front();
  }

  lead_spec spec_;
  data_type type_;
  key_table keys_;
  held_row_loader loader_;
  /// By key.
  std::vector<chain> chains_;
  std::deque<held_batch> held_;
  std::deque<held_row> rows_;
  row_number first_held_ = 0;
  std::vector<batch> loaded_;
  std::size_t bytes_ = 0;
};

}  // namespace

std::uint64_t lead_id(const lead_spec& spec, const column_ids& input) {
  return stable_hash("lead", pick_ids(input, spec.partition),
                     over_function_id(spec.function, input));
}

stage_plan plan_lead(const schema& input, lead_spec spec, column_ids ids) {
  ids = or_source_ids(std::move(ids), input);
  const over_lag& function = spec.function;
  schema output = input;
  output.push_back({function.name, input[function.argument].type});
  column_mask needed = mask_of(input, spec.partition);
  needed[function.argument] = needed[function.fallback.value_or(function.argument)] = true;
  stage_plan plan = keyed_plan(std::move(output), tie_source::inherited, spec.partition);
  pass_columns_on(plan, needed);
  plan.description = "over" + describe_keys(input, spec.partition) + ": " + function.name;
  plan.cost = 20;
  plan.identity = {.role = stage_role::stateful, .state = lead_id(spec, ids)};
  add_held_columns(input, ids, column_mask(ids.size(), true), plan.identity);
  plan.make = [input, spec = std::move(spec), ids, needed](const stage_context& context) {
    return std::make_unique<lead_stage>(input, spec, ids, needed, context);
  };
  return plan;
}

}  // namespace cep

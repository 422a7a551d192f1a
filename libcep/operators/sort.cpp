// ORDER BY and top N. Rows are held as they come, and sorted when their group is due. With a bound
// on the rank, they are also sorted and cut down each time that their number has doubled.
#include "libcep/operators/sort.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "libcep/operators/held_rows.hpp"
#include "libcep/operators/plan_parts.hpp"
#include "libcep/state/batch_encoding.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

/// Fewer rows than this are not worth cutting down.
constexpr std::size_t fewest_to_prune = 1024;

struct ranking {
  /// The rows that are within the bound, in order.
  buffer<row_index> rows;
  buffer<std::int64_t> ranks;
  /// For every row, in its old place.
  column partition_keys;
};

column_mask ranking_columns(const top_n_spec& spec) {
  column_mask needed = mask_of(spec.input, spec.partition);
  for (const sort_key& key : spec.order) needed[key.column] = true;
  return needed;
}

class sort_stage final : public flushing_stage {
 public:
  sort_stage(top_n_spec spec, bool gives_rank, column_ids ids, const stage_context& context)
      : spec_(std::move(spec)),
        gives_rank_(gives_rank),
        rule_(spec_.closing),
        loader_(spec_.input, std::move(ids), ranking_columns(spec_), context) {
    if (spec_.closing) order_.push_back({spec_.closing->column});
    for (const std::size_t key : spec_.partition) order_.push_back({key});
    order_.insert(order_.end(), spec_.order.begin(), spec_.order.end());
  }

  void on_batch(std::size_t /*input*/, const batch& rows, emitter& out) override {
    hold(rows);
    close(rows.times()[rows.rows().back()], out);
  }
  void on_time(position frontier, emitter& out) override {
    close(std::min(frontier.time, end_of_input), out);
  }
  void on_end(timestamp /*last*/, emitter& out) override { close(end_of_time, out); }

  void save(state_writer& out) const override {
    loader_.save_ids(out.shared());
    for (const auto& entry : groups_) {
      const batch rows = concatenate(entry.second.parts);
      for (const auto& [key, part] : split_by_partition(rows, spec_.partition)) {
        write_batch(out.keyed(key), part);
      }
    }
  }
  void load(decoder& entry) override {
    if (!loader_.load_ids(entry)) hold(loader_.load(entry));
  }
  std::size_t state_bytes() const override { return bytes_; }

 private:
  /// The rows that are due at one time. Those that tie are in order of arrival.
  struct group {
    std::vector<batch> parts;
    std::size_t rows = 0;
    std::size_t bytes = 0;
    std::size_t prune_at = fewest_to_prune;
  };

  position held_frontier(position input) const override {
    return {rule_.earliest_result(input.time)};
  }

  void hold(const batch& rows) {
    if (!spec_.closing) return hold(groups_[end_of_time], rows.compact());
    std::map<timestamp, buffer<row_index>> by_due;
    auto last = by_due.end();
    for (const row_index row : rows.rows()) {
      const timestamp due = rule_.due(rows, row);
      if (last == by_due.end() || last->first != due) last = by_due.try_emplace(due).first;
      last->second.push_back(row);
    }
    for (const auto& [due, picks] : by_due) hold(groups_[due], take(rows, picks));
  }

  void hold(group& held, batch rows) {
    append(held, std::move(rows));
    if (!spec_.max_rank || held.rows < held.prune_at) return;
    const batch all = concatenate(held.parts);
    bytes_ -= std::exchange(held, {}).bytes;
    append(held, take(all, rank(all).rows));
    held.prune_at += 2 * held.rows;
  }

  void append(group& held, batch rows) {
    held.rows += rows.size();
    held.bytes += rows.memory_bytes();
    bytes_ += rows.memory_bytes();
    held.parts.push_back(std::move(rows));
  }

  ranking rank(const batch& rows) const {
    const column keys = encode_keys(rows.columns(), rows.rows(), order_);
    ranking ranked{.partition_keys =
                       encode_keys(rows.columns(), rows.rows(), ascending(spec_.partition))};
    const column& partitions = ranked.partition_keys;
    std::int64_t row_number = 0;
    std::int64_t current = 0;
    row_index previous = 0;
    for (const row_index row : sorted_order(keys)) {
      if (partitions.text(row) != partitions.text(previous)) row_number = current = 0;
      ++row_number;
      if (spec_.kind == rank_kind::row_number || row_number == 1 ||
          keys.text(row) != keys.text(previous)) {
        current = spec_.kind == rank_kind::dense_rank ? current + 1 : row_number;
      }
      previous = row;
      if (static_cast<std::uint64_t>(current) > spec_.max_rank.value_or(UINT64_MAX)) continue;
      ranked.rows.push_back(row);
      ranked.ranks.push_back(current);
    }
    return ranked;
  }

  void close(timestamp now, emitter& out) {
    std::vector<batch> parts;
    for (auto due = groups_.begin(); due != groups_.end() && due->first <= now;) {
      std::move(due->second.parts.begin(), due->second.parts.end(), std::back_inserter(parts));
      bytes_ -= due->second.bytes;
      due = groups_.erase(due);
    }
    const batch rows = concatenate(std::exchange(parts, {}));
    if (!rows.empty()) release(results_of(rows));
    resume(out);
  }

  batch results_of(const batch& rows) const {
    ranking ranked = rank(rows);
    buffer<timestamp> times;
    for (const row_index row : ranked.rows)
      times.push_back(rule_.result_time(rule_.due(rows, row)));
    batch sorted = take(rows, ranked.rows)
                       .with_order({.times = times.share(),
                                    .tie_keys = take(ranked.partition_keys, ranked.rows)});
    if (!gives_rank_) return sorted;
    return with_more_columns(sorted, {{data_type::bigint, ranked.ranks.share()}});
  }

  top_n_spec spec_;
  bool gives_rank_;
  closing_rule rule_;
  held_row_loader loader_;
  /// The order of the output.
  std::vector<sort_key> order_;
  std::map<timestamp, group> groups_;
  std::size_t bytes_ = 0;
};

stage_plan plan_ranking(top_n_spec spec, schema output, std::string description, column_ids ids) {
  ids = or_source_ids(std::move(ids), spec.input);
  const bool gives_rank = output.size() > spec.input.size();
  stage_plan plan = keyed_plan(std::move(output), tie_source::own, spec.partition);
  const char* separator = " in order of ";
  for (const sort_key& key : spec.order) {
    description += std::exchange(separator, ", ") + spec.input[key.column].name +
                   (key.descending ? " desc" : "") + (key.nulls_first ? " nulls first" : "");
  }
  if (spec.max_rank) description += ", up to " + std::to_string(*spec.max_rank) + ",";
  pass_columns_on(plan, ranking_columns(spec));
  plan.description = description + closing_rule(spec.closing).describe(spec.input);
  plan.definition = plan.description + describe_types(spec.input);
  plan.cost = 10;
  plan.identity = {.role = stage_role::stateful,
                   .state = stable_hash("sort", gives_rank, spec.kind,
                                        pick_ids(ids, spec.partition), hash_order(spec.order, ids),
                                        spec.max_rank, hash_closing(spec.closing, ids))};
  add_held_columns(spec.input, ids, column_mask(ids.size(), true), plan.identity);
  plan.make = [spec = std::move(spec), gives_rank, ids](const stage_context& context) {
    return std::make_unique<sort_stage>(spec, gives_rank, ids, context);
  };
  return plan;
}

std::string name_of(rank_kind kind) {
  if (kind == rank_kind::row_number) return "row_number";
  return kind == rank_kind::rank ? "rank" : "dense_rank";
}

}  // namespace

std::uint64_t hash_order(std::span<const sort_key> order, const column_ids& ids) {
  std::vector<std::tuple<std::uint64_t, bool, bool>> keys;
  keys.reserve(order.size());
  for (const sort_key& key : order)
    keys.emplace_back(ids[key.column], key.descending, key.nulls_first);
  return stable_hash(keys);
}

stage_plan plan_sort(const schema& input, std::vector<sort_key> order,
                     std::optional<std::uint64_t> keep, column_ids ids) {
  return plan_ranking({.input = input, .order = std::move(order), .max_rank = keep},
                      without_times(input), "sort", std::move(ids));
}

stage_plan plan_top_n(top_n_spec spec, column_ids ids) {
  const bool keeps_times = spec.closing && spec.closing->lag == duration(0);
  schema output = keeps_times ? spec.input : without_times(spec.input);
  if (spec.closing)
    output[spec.closing->column].time = closing_rule(spec.closing).result_attribute();
  output.push_back({spec.name, data_type::bigint});
  std::string description = name_of(spec.kind) + describe_keys(spec.input, spec.partition);
  return plan_ranking(std::move(spec), std::move(output), std::move(description), std::move(ids));
}

}  // namespace cep

#include "libcep/operators/over.hpp"

#include <algorithm>
#include <utility>

#include "libcep/operators/aggregate/aggregate_set.hpp"
#include "libcep/operators/held_rows.hpp"
#include "libcep/operators/over_columns.hpp"
#include "libcep/operators/plan_parts.hpp"
#include "libcep/state/batch_encoding.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

bool waits_for_peers(const over_spec& spec) {
  return std::any_of(spec.functions.begin(), spec.functions.end(), [](const over_function& each) {
    const auto* aggregate = std::get_if<over_aggregate>(&each);
    return aggregate != nullptr && std::holds_alternative<range_frame>(aggregate->frame);
  });
}

std::uint64_t frame_id(const over_frame& frame) {
  return std::visit(
      [&](const auto& each) { return stable_hash("frame", frame.index(), each.preceding); }, frame);
}

/// That of the piece of state that serves the function. The aggregates of a frame share one.
std::uint64_t piece_id(const over_function& function, const column_ids& input) {
  if (const auto* lag = std::get_if<over_lag>(&function)) {
    return stable_hash("lag", input[lag->argument], lag->offset);
  }
  const auto* aggregate = std::get_if<over_aggregate>(&function);
  return aggregate != nullptr ? frame_id(aggregate->frame) : stable_hash("row_number");
}

/// The state of an OVER, and which functions each piece of it serves.
struct over_pieces {
  over_pieces(const over_spec& spec, const column_ids& input) {
    for (std::size_t i = 0; i < spec.functions.size(); ++i) {
      const std::uint64_t id = piece_id(spec.functions[i], input);
      const auto known = std::ranges::find(ids, id);
      if (known != ids.end() && std::holds_alternative<over_aggregate>(spec.functions[i])) {
        places[static_cast<std::size_t>(known - ids.begin())].push_back(i);
      } else {
        ids.push_back(id);
        places.push_back({i});
      }
    }
  }

  column_ids ids;
  std::vector<std::vector<std::size_t>> places;
};

std::vector<aggregate_call> calls_at(const over_spec& spec, std::span<const std::size_t> places) {
  std::vector<aggregate_call> calls;
  for (const std::size_t place : places) {
    if (const auto* each = std::get_if<over_aggregate>(&spec.functions[place]))
      calls.push_back(each->call);
  }
  return calls;
}

class over_stage final : public flushing_stage {
 public:
  over_stage(over_spec spec, const column_ids& ids, column_mask read, const stage_context& context)
      : spec_(std::move(spec)),
        keys_(spec_.input, spec_.partition),
        loader_(spec_.input, ids, std::move(read), context) {
    const over_pieces pieces(spec_, ids);
    part_ids_ = pieces.ids;
    for (const auto& places : pieces.places) {
      saved_order_.push_back(
          parts_.emplace_back(part{make_columns(places, ids), places}).columns.get());
    }
  }

  void on_batch(std::size_t /*input*/, const batch& rows, emitter& out) override {
    const timestamp last = rows.times()[rows.rows().back()];
    if (waits_for_peers_) {
      take_whole_times(rows, last);
    } else {
      compute(rows.compact());
    }
    on_time({last}, out);
  }

  void on_time(position frontier, emitter& out) override {
    if (!waiting_.empty() && waiting_time() < frontier.time) compute_waiting();
    expire(frontier.time);
    resume(out);
  }

  void on_end(timestamp /*last*/, emitter& out) override { on_time({end_of_time}, out); }

  // After the ids, an entry is a key's state, or else some waiting rows.
  void save(state_writer& out) const override {
    encoder& layout = out.shared();
    loader_.save_ids(layout);
    write_ids(layout, part_ids_);
    for (const part& each : parts_) each.columns->save_ids(layout);
    const std::vector<key_id> ids = keys_.ids();
    const buffer<partition_key> digests = keys_.partitions(ids);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      encoder& entry = out.keyed(digests[i]);
      entry.write(true);
      keys_.save(ids[i], entry);
      for (const part& each : parts_) each.columns->save(ids[i], entry);
    }
    for (const auto& [digest, rows] : split_by_partition(concatenate(waiting_), spec_.partition)) {
      encoder& entry = out.keyed(digest);
      entry.write(false);
      write_batch(entry, rows);
    }
  }

  void load(decoder& entry) override {
    if (loader_.load_ids(entry)) return load_layout(entry);
    if (!entry.read<bool>()) return wait(loader_.load(entry));
    const key_id key = keys_.load(entry);
    for (over_columns* each : saved_order_) {
      each->grow(keys_.id_limit());
      each->load(key, entry);
    }
  }

  std::size_t state_bytes() const override {
    std::size_t bytes = keys_.memory_bytes() + waiting_bytes_;
    for (const part& each : parts_) bytes += each.columns->memory_bytes();
    return bytes;
  }

 private:
  struct part {
    std::unique_ptr<over_columns> columns;
    /// Which functions they are.
    std::vector<std::size_t> places;
  };

  std::unique_ptr<over_columns> make_columns(std::span<const std::size_t> places,
                                             const column_ids& ids) const {
    const over_function& first = spec_.functions[places.front()];
    if (const auto* lag = std::get_if<over_lag>(&first)) {
      return make_lag_column(*lag, spec_.input[lag->argument].type);
    }
    const auto* aggregate = std::get_if<over_aggregate>(&first);
    if (aggregate == nullptr) return make_row_number_column();
    return make_frame_columns(aggregate->frame, calls_at(spec_, places), ids);
  }

  void load_layout(decoder& entry) {
    const column_ids saved = read_ids(entry).value_or(column_ids());
    decoder::expect(std::ranges::is_permutation(saved, part_ids_));
    saved_order_.clear();
    for (const auto& place : find_ids(saved, part_ids_)) {
      saved_order_.emplace_back(parts_[place.value()].columns.get())->load_ids(spec_.input, entry);
    }
  }

  position held_frontier(position input) const override {
    return waiting_.empty() ? input : first_waiting_;
  }

  timestamp waiting_time() const { return first_waiting_.time; }

  /// The rows of the batch's last time wait, since the next batch may have more of them.
  void take_whole_times(const batch& rows, timestamp last) {
    const std::size_t complete = count_before(rows, last);
    std::size_t peers = 0;
    if (!waiting_.empty() && waiting_time() < last) {
      peers = count_before(rows, waiting_time() + duration(1));
      if (peers > 0) wait(rows.slice(0, peers));
      compute_waiting();
    }
    if (peers < complete) compute(rows.slice(peers, complete - peers).compact());
    wait(rows.slice(complete, rows.size() - complete));
  }

  void wait(const batch& rows) {
    const position first = rows.position_at(rows.rows().front());
    first_waiting_ = waiting_.empty() ? first : std::min(first_waiting_, first);
    waiting_bytes_ += waiting_.emplace_back(rows.compact()).memory_bytes();
  }

  void compute_waiting() {
    batch rows = concatenate(std::exchange(waiting_, {}));
    waiting_bytes_ = 0;
    // After a load they are in order of their keys.
    if (!spec_.partition.empty()) {
      rows =
          take(rows, rows_ordered_by(rows, [&](row_index row) { return rows.position_at(row); }));
    }
    compute(rows);
  }

  void compute(const batch& rows) {
    const std::span<const key_id> ids = keys_.insert(rows, spec_.partition);
    std::vector<column> added(spec_.functions.size());
    for (part& each : parts_) {
      each.columns->grow(keys_.id_limit());
      std::vector<column> computed = each.columns->compute(rows, ids);
      for (std::size_t i = 0; i < computed.size(); ++i)
        added[each.places[i]] = std::move(computed[i]);
    }
    release(with_more_columns(rows, std::move(added)));
  }

  void expire(timestamp now) {
    std::vector<key_id> emptied;
    for (part& each : parts_) each.columns->expire(now, emptied);
    for (const key_id key : emptied) {
      const auto is_idle = [&](const part& each) { return each.columns->is_idle(key); };
      if (keys_.contains(key) && std::all_of(parts_.begin(), parts_.end(), is_idle))
        keys_.erase(key);
    }
  }

  over_spec spec_;
  key_table keys_;
  held_row_loader loader_;
  std::vector<part> parts_;
  column_ids part_ids_;
  /// The parts, as the entries that are loaded have them.
  std::vector<over_columns*> saved_order_;
  bool waits_for_peers_ = waits_for_peers(spec_);

  /// Rows of one time.
  std::vector<batch> waiting_;
  position first_waiting_;
  std::size_t waiting_bytes_ = 0;
};

std::string describe(const rows_frame& frame) {
  return "rows " + (frame.preceding ? std::to_string(*frame.preceding) : "unbounded");
}

std::string describe(const range_frame& frame) {
  return "range " + (frame.preceding ? to_string(*frame.preceding) : "unbounded");
}

/// What the plan needs to know of a function.
struct function_summary {
  field result;
  std::string description;
  std::vector<std::size_t> arguments;
};

function_summary summarise(const over_aggregate& function, const schema& input, column_mask& read) {
  mark_read(function.call, read);
  return {{function.call.name, function.call.function.result},
          describe(function.call, input) + " " +
              std::visit([](const auto& frame) { return describe(frame); }, function.frame),
          function.call.arguments};
}

function_summary summarise(const over_lag& function, const schema& input, column_mask& read) {
  read[function.argument] = true;
  if (function.fallback) read[*function.fallback] = true;
  const field& argument = input[function.argument];
  return {{function.name, argument.type},
          "lag(" + argument.name + ", " + std::to_string(function.offset) + ")",
          {function.argument}};
}

function_summary summarise(const over_row_number& function, const schema& /*input*/,
                           column_mask& /*read*/) {
  return {{function.name, data_type::bigint}, "row_number()"};
}

stage_identity identify_over(const over_spec& spec, const column_ids& ids) {
  over_pieces pieces(spec, ids);
  stage_identity identity{stage_role::stateful};
  column_mask held(ids.size(), waits_for_peers(spec));
  for (std::size_t piece = 0; piece < pieces.ids.size(); ++piece) {
    const auto* lag = std::get_if<over_lag>(&spec.functions[pieces.places[piece].front()]);
    if (lag != nullptr && lag->offset > 0) held[lag->argument] = true;
    const std::vector<aggregate_call> calls = calls_at(spec, pieces.places[piece]);
    const column_ids call_ids = aggregate_ids(calls, ids);
    for (std::size_t i = 0; i < calls.size(); ++i) {
      identity.parts.push_back({state_part::kind::aggregate,
                                stable_hash(pieces.ids[piece], call_ids[i]), calls[i].name});
    }
  }
  add_held_columns(spec.input, ids, held, identity);
  std::ranges::sort(pieces.ids);
  identity.state = stable_hash("over", pick_ids(ids, spec.partition), pieces.ids);
  return identity;
}

}  // namespace

std::uint64_t over_function_id(const over_function& function, const column_ids& input) {
  const std::uint64_t piece = piece_id(function, input);
  if (const auto* aggregate = std::get_if<over_aggregate>(&function)) {
    return stable_hash(piece, aggregate_id(aggregate->call, input));
  }
  const auto* lag = std::get_if<over_lag>(&function);
  return lag != nullptr && lag->fallback ? stable_hash(piece, input[*lag->fallback]) : piece;
}

stage_plan plan_over(over_spec spec, column_ids ids) {
  ids = or_source_ids(std::move(ids), spec.input);
  schema output = spec.input;
  column_mask read = mask_of(spec.input, spec.partition);
  std::string description = "over" + describe_keys(spec.input, spec.partition);
  std::string types = describe_types(spec.input, spec.partition);
  const char* separator = ": ";
  for (const over_function& function : spec.functions) {
    const function_summary added =
        std::visit([&](const auto& each) { return summarise(each, spec.input, read); }, function);
    output.push_back(added.result);
    types += describe_types(spec.input, added.arguments);
    description += std::exchange(separator, ", ") + added.description;
  }
  stage_plan plan = keyed_plan(std::move(output), tie_source::inherited, spec.partition);
  pass_columns_on(plan, read);
  plan.description = std::move(description);
  plan.definition =
      plan.description + types + (waits_for_peers(spec) ? describe_types(spec.input) : "");
  plan.cost = 5 + 15 * static_cast<double>(spec.functions.size());
  plan.identity = identify_over(spec, ids);
  plan.make = [spec = std::move(spec), ids, read](const stage_context& context) {
    return std::make_unique<over_stage>(spec, ids, read, context);
  };
  return plan;
}

}  // namespace cep

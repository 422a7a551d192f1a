#include "libcep/operators/join/join.hpp"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include <absl/strings/str_join.h>

#include "libcep/operators/closing_key.hpp"
#include "libcep/operators/join/join_stage.hpp"
#include "libcep/operators/plan_parts.hpp"
#include "libcep/operators/source/event_times.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

constexpr std::string_view table_join_mark = "look-up: ";

constexpr std::array<const char*, 6> kind_names = {"inner", "left", "right",
                                                   "full",  "semi", "anti"};

/// How far a result's event time can be beyond that of its row from this side; nothing for a table.
std::optional<duration> added_lag(const join_spec& spec, join_side side) {
  if (const auto* interval = std::get_if<time_interval>(&spec.timing)) {
    if (interval->reach(side) == no_time_bound) return std::nullopt;
    return std::max(interval->reach(side), duration::zero());
  }
  const auto* lookup = std::get_if<table_lookup>(&spec.timing);
  if (side == (lookup != nullptr ? lookup->table : right_side)) return std::nullopt;
  return duration::zero();
}

schema joined_columns(const join_spec& spec) {
  schema joined;
  for (const join_side side : both_sides) {
    if (side == right_side && !shows_right_side(spec.kind)) break;
    const auto added = added_lag(spec, side);
    // A column that may be NULL is not the event time, so it never has a lag of zero.
    const duration least(keeps_unmatched(spec.kind, opposite(side)) ? 1 : 0);
    for (field each : spec.inputs[side]) {
      if (!added) each.time.reset();
      if (each.time) {
        each.time->lag =
            std::max(least, duration(to_nanos(saturating_add(timestamp(each.time->lag), *added))));
      }
      joined.push_back(std::move(each));
    }
  }
  return joined;
}

std::string describe_equalities(const join_spec& spec, const std::vector<std::size_t>& keys) {
  return absl::StrJoin(keys, " AND ", [&](std::string* out, std::size_t key) {
    *out += spec.inputs[left_side][spec.keys[left_side][key]].name + " = " +
            spec.inputs[right_side][spec.keys[right_side][key]].name;
  });
}

std::string describe_wait(const join_spec& spec, const time_interval& interval, join_side side) {
  if (const auto& deadline = interval.deadlines[side])
    return "until " + spec.inputs[side][deadline->column].name;
  return interval.bounds(side) ? to_string(std::max(interval.reach(side), duration::zero()))
                               : "for ever";
}

std::string describe_timing(const join_spec& spec) {
  if (const auto* interval = std::get_if<time_interval>(&spec.timing)) {
    if (!interval->is_constant()) {
      return "left waits " + describe_wait(spec, *interval, left_side) + " and right " +
             describe_wait(spec, *interval, right_side);
    }
    return "right from " + to_string(interval->lowest) + " to " + to_string(interval->highest) +
           " after left";
  }
  if (const auto* lookup = std::get_if<table_lookup>(&spec.timing)) {
    return lookup->table == left_side ? "left as a table" : "right as a table";
  }
  return std::get<latest_before>(spec.timing).strict ? "latest right before left"
                                                     : "latest right up to left";
}

std::string describe_rule(const join_spec& spec) {
  std::string text = std::string(kind_names[static_cast<std::size_t>(spec.kind)]) + " join";
  std::vector<std::size_t> common(spec.common_keys);
  std::iota(common.begin(), common.end(), 0);
  if (!common.empty()) text += " on " + describe_equalities(spec, common);
  if (!spec.alternatives.empty()) {
    text += (common.empty() ? " on (" : " AND (") +
            absl::StrJoin(spec.alternatives, " OR ",
                          [&](std::string* out, const std::vector<std::size_t>& keys) {
                            *out += describe_equalities(spec, keys);
                          }) +
            ")";
  }
  text += ", " + describe_timing(spec);
  return spec.condition ? text + ", if " + to_string(*spec.condition) : text;
}

std::string describe_index(const join_spec& spec) {
  if (spec.keys[left_side].empty()) return "none";
  if (spec.index == join_index::combined) return "combined";
  return spec.alternatives.empty() ? "per_column, intersected" : "per_column, united";
}

/// Whether the side's rows wait for the other's.
bool is_held(const join_spec& spec, join_side side) {
  if (const auto* interval = std::get_if<time_interval>(&spec.timing)) {
    return interval->reach(side) >= duration::zero();
  }
  return side == first_input(spec);
}

stage_identity identify_join(const join_spec& spec, const per_side<column_ids>& ids) {
  const bool looks_up = std::holds_alternative<table_lookup>(spec.timing);
  stage_identity identity{.role = looks_up ? stage_role::table_join : stage_role::join,
                          .state = hash_join_rule(spec, ids)};
  const column_mask all(joined_columns(spec).size(), true);
  for (const join_side side : both_sides) {
    if (!is_held(spec, side)) continue;
    add_held_columns(spec.inputs[side], joined_ids(spec, side, ids[side]),
                     stored_columns(spec, side, all), identity);
  }
  return identity;
}

class table_load final : public stage {
 public:
  void on_batch(std::size_t /*input*/, const batch& rows, emitter& out) override {
    const batch compacted = rows.compact();
    out.emit(0, compacted.with_order({buffer<timestamp>(rows.size(), start_of_time).share()}));
  }
  position frontier(std::size_t /*output*/, position /*input*/) const override { return {}; }
};

}  // namespace

join_side first_input(const join_spec& spec) {
  if (const auto* lookup = std::get_if<table_lookup>(&spec.timing)) return lookup->table;
  return std::holds_alternative<latest_before>(spec.timing) ? right_side : left_side;
}

join_spec without_alternatives(join_spec spec) {
  const std::size_t right_offset = spec.inputs[left_side].size();
  std::vector<expression> ways;
  for (const std::vector<std::size_t>& keys : std::exchange(spec.alternatives, {})) {
    std::vector<expression> equalities;
    for (const std::size_t key : keys) {
      const std::size_t right = spec.keys[right_side][key];
      const field& other = spec.inputs[right_side][right];
      equalities.push_back(
          make_call("=", {make_column(spec.inputs[left_side], spec.keys[left_side][key]),
                          make_column(right_offset + right, other.type, other.name)}));
    }
    ways.push_back(make_and(std::move(equalities)));
  }
  if (!ways.empty())
    spec.condition =
        make_and({make_or(std::move(ways)), spec.condition.value_or(make_constant(true))});
  for (std::vector<std::size_t>& keys : spec.keys) keys.resize(spec.common_keys);
  spec.index = join_index::combined;
  return spec;
}

buffer<timestamp> join_deadlines(const join_spec& spec, join_side side, const batch& rows) {
  const auto& interval = std::get<time_interval>(spec.timing);
  const std::optional<deadline_column>& given = interval.deadlines[side];
  const column values = given ? take(rows.column_at(given->column), rows.rows()) : column();
  const auto ends = given ? event_times(values, given->unit) : shared_span<timestamp>();
  buffer<timestamp> deadlines(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const timestamp own = rows.times()[rows.rows()[i]];
    timestamp last = end_of_input;
    if (interval.reach(side) != no_time_bound) last = saturating_add(own, interval.reach(side));
    // A number that is too large for a time stands for never.
    if (given && (values.is_null(i) || ends[i] != start_of_time))
      last = saturating_add(ends[i], given->slack);
    deadlines[i] = std::min(std::max(own, last), end_of_input);
  }
  return deadlines;
}

std::uint64_t hash_join_rule(const join_spec& spec, const per_side<column_ids>& ids) {
  std::uint64_t timing = 0;
  if (const auto* interval = std::get_if<time_interval>(&spec.timing)) {
    timing = stable_hash("interval", interval->lowest, interval->highest);
    for (const join_side side : both_sides) {
      if (const auto& deadline = interval->deadlines[side])
        timing = stable_hash(timing, side, ids[side][deadline->column], deadline->slack);
    }
  } else if (const auto* asof = std::get_if<latest_before>(&spec.timing)) {
    const auto exact = [&](join_side side) {
      return asof->picoseconds ? ids[side][(*asof->picoseconds)[side]] : 0;
    };
    timing = stable_hash("asof", asof->strict, exact(left_side), exact(right_side));
  } else {
    timing = stable_hash("look-up", first_input(spec));
  }
  return stable_hash("join", spec.kind, timing, pick_ids(ids[left_side], spec.keys[left_side]),
                     pick_ids(ids[right_side], spec.keys[right_side]), spec.common_keys,
                     spec.alternatives);
}

column_ids joined_ids(const join_spec& spec, join_side side, column_ids ids) {
  const auto* lookup = std::get_if<table_lookup>(&spec.timing);
  if (lookup != nullptr && lookup->table != side) return ids;
  for (std::uint64_t& id : ids) {
    id = lookup != nullptr ? stable_hash("table", id) : stable_hash("side", side, id);
  }
  return ids;
}

stage_plan plan_join(join_spec spec, per_side<column_ids> ids) {
  for (const join_side side : both_sides)
    ids[side] = or_source_ids(std::move(ids[side]), spec.inputs[side]);
  CEP_ASSERT(spec.alternatives.empty() || spec.index == join_index::per_column);
  const per_side<join_side> sides = {first_input(spec), opposite(first_input(spec))};
  // It is keyed even with no keys, for the sake of ties that tell the two inputs' rows apart.
  stage_plan plan{.outputs = {{"rows", joined_columns(spec), tie_source::inherited},
                              rejected_output(tie_source::inherited)},
                  .spread = distribution::keyed,
                  .description = describe_rule(spec) + "; index: " + describe_index(spec),
                  .cost = std::holds_alternative<time_interval>(spec.timing) ? 55.0 : 30.0,
                  .definition = describe_rule(spec)};
  if (std::holds_alternative<table_lookup>(spec.timing)) plan.definition.insert(0, table_join_mark);
  plan.identity = identify_join(spec, ids);
  for (const join_side side : sides) {
    plan.keys.push_back(spec.keys[side]);
    plan.keys.back().resize(spec.common_keys);
    for (const std::size_t key : spec.keys[side]) {
      plan.definition += " " + std::string(to_string(spec.inputs[side][key].type));
    }
  }
  const auto shared = std::make_shared<const join_spec>(std::move(spec));
  plan.reads = [shared, sides](std::size_t input, const std::vector<column_mask>& wanted) {
    return stored_columns(*shared, sides[input], wanted.front());
  };
  plan.make = [shared, ids](const stage_context& context) {
    const auto* interval = std::get_if<time_interval>(&shared->timing);
    if (interval != nullptr && !interval->is_constant())
      return make_deadline_join(*shared, ids, context);
    return std::holds_alternative<latest_before>(shared->timing)
               ? make_asof_join(*shared, ids, context)
               : make_interval_join(*shared, ids, context);
  };
  return plan;
}

stage_plan plan_table_load(const schema& columns) {
  stage_plan plan = keyed_plan(without_times(columns), tie_source::none, {});
  pass_columns_on(plan, column_mask(columns.size()));
  plan.make = [](const stage_context&) { return std::make_unique<table_load>(); };
  plan.description = "load as a table";
  plan.cost = 0;
  plan.identity.role = stage_role::stateless;
  return plan;
}

}  // namespace cep

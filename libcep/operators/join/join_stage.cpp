#include "libcep/operators/join/join_stage.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "libcep/operators/held_rows.hpp"

namespace cep {
namespace {

/// What an entry of the saved state holds.
enum class join_entry : std::uint8_t { left_row, right_row, named_layout, rejected, layout };

}  // namespace

column_mask stored_columns(const join_spec& spec, join_side side, const column_mask& wanted) {
  column_mask used = wanted;
  used.resize(spec.inputs[left_side].size() + spec.inputs[right_side].size());
  if (spec.condition) mark_columns(*spec.condition, used);
  const std::size_t first = side == left_side ? 0 : spec.inputs[left_side].size();
  column_mask stored(spec.inputs[side].size());
  for (std::size_t i = 0; i < stored.size(); ++i) stored[i] = used[first + i];
  for (const std::size_t key : spec.keys[side]) stored[key] = true;
  const auto* interval = std::get_if<time_interval>(&spec.timing);
  if (interval != nullptr && interval->deadlines[side])
    stored[interval->deadlines[side]->column] = true;
  const auto* asof = std::get_if<latest_before>(&spec.timing);
  if (asof != nullptr && asof->picoseconds) stored[(*asof->picoseconds)[side]] = true;
  return stored;
}

join_stage::join_stage(join_spec spec, const per_side<column_ids>& ids,
                       const stage_context& context)
    : spec_(std::move(spec)),
      ids_(ids),
      first_(first_input(spec_)),
      instance_(context.instance),
      instances_(context.instances),
      both_(spec_.inputs[left_side]),
      wanted_(context.wanted.front()),
      stores_{event_store(spec_.inputs[0], stored_columns(spec_, left_side, wanted_)),
              event_store(spec_.inputs[1], stored_columns(spec_, right_side, wanted_))},
      rejected_(context, spec_.where),
      warn_(context.warn) {
  both_.insert(both_.end(), spec_.inputs[right_side].begin(), spec_.inputs[right_side].end());
  wanted_.resize(shows_right_side(spec_.kind) ? both_.size() : spec_.inputs[left_side].size());
  if (!spec_.condition) return;
  condition_.emplace(*spec_.condition);
  condition_columns_.resize(both_.size());
  mark_columns(*spec_.condition, condition_columns_);
}

event_id join_stage::append(join_side side, const batch& rows) {
  event_store& events = stores_[side];
  const event_id first = events.end();
  events.append(rows);
  for (std::size_t key = 0; key < spec_.common_keys; ++key) {
    const stored_column& values = events.column_at(spec_.keys[side][key]);
    for (event_id id = first; values.may_have_nulls() && id != events.end(); ++id) {
      if (values.is_null(id)) events.flags(id) |= unmatchable;
    }
  }
  return first;
}

batch join_stage::fetch_noted(const column_mask& wanted) const {
  const std::size_t count = noted_.size();
  per_side<buffer<event_id>> ids{buffer<event_id>(count), buffer<event_id>(count)};
  buffer<timestamp> times(count);
  buffer<std::uint64_t> ties(count);
  bool are_pairs = true;
  for (std::size_t i = 0; i < count; ++i) {
    const result& each = noted_[i];
    for (const join_side side : both_sides) ids[side][i] = each.ids[side];
    times[i] = each.place.time;
    ties[i] = each.place.tie;
    are_pairs &= each.form == shape::pair;
  }
  std::vector<column> columns(wanted.size());
  for (const join_side side : both_sides) {
    const std::size_t first = side == left_side ? 0 : spec_.inputs[left_side].size();
    std::vector<std::size_t> own;
    for (const std::size_t index : stores_[side].stored()) {
      if (first + index < wanted.size() && wanted[first + index]) own.push_back(index);
    }
    const shape without_it = side == left_side ? shape::right_alone : shape::left_alone;
    buffer<std::uint8_t> absent(are_pairs ? 0 : count);
    for (std::size_t i = 0; i < absent.size(); ++i)
      absent[i] = noted_[i].form == without_it ? 1 : 0;
    if (std::ranges::find(absent, 1) == absent.end()) absent.clear();
    stores_[side].fetch(ids[side], absent, own, std::span(columns).subspan(first));
  }
  return {std::move(columns), {times.share(), ties.share()}};
}

/// For each noted result, whether it is a pair that meets the condition.
std::vector<bool> join_stage::check_condition() {
  buffer<row_index> pairs;
  for (row_index i = 0; i < noted_.size(); ++i) {
    if (noted_[i].form == shape::pair) pairs.push_back(i);
  }
  std::vector<bool> met(noted_.size());
  if (pairs.empty()) return met;
  const batch rows = fetch_noted(condition_columns_).select(pairs.share());
  row_failures failures;
  for (const row_index row : condition_->select(rows, failures)) met[row] = true;
  for (const auto& [row, reason] : failures) {
    rejected_.add(noted_[row].place, reason, describe_row(rows, row, both_, condition_columns_));
  }
  return met;
}

void join_stage::decide_noted() {
  const std::vector<bool> met = condition_ ? check_condition() : std::vector<bool>();
  const join_kind kind = spec_.kind;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < noted_.size(); ++i) {
    const result& each = noted_[i];
    bool shown = false;
    if (each.form != shape::pair) {
      const join_side side = each.form == shape::left_alone ? left_side : right_side;
      shown = (stores_[side].flags(each.ids[side]) & matched) == 0;
    } else if (met.empty() || met[i]) {
      std::uint8_t& left_flags = stores_[left_side].flags(each.ids[left_side]);
      shown = kind == join_kind::semi ? (left_flags & matched) == 0 : kind != join_kind::anti;
      left_flags |= matched;
      stores_[right_side].flags(each.ids[right_side]) |= matched;
    }
    noted_[kept] = each;
    kept += shown ? 1 : 0;
  }
  noted_.resize(kept);
}

void join_stage::emit_noted(emitter& out) {
  if (noted_.empty()) return;
  if (condition_ || spec_.kind != join_kind::inner) decide_noted();
  if (!noted_.empty()) out.emit(0, fetch_noted(wanted_));
  noted_.clear();
  rejected_.flush(out);
}

void join_stage::save(state_writer& out) const {
  // Saving does not change what the stage holds, only the form that it holds it in.
  const_cast<join_stage*>(this)->settle();
  encoder& layout = out.shared();
  layout.write(join_entry::layout);
  for (const join_side side : both_sides) {
    const event_store& events = stores_[side];
    layout.write_count(events.stored().size());
    for (const std::size_t index : events.stored()) {
      layout.write(ids_[side][index]);
      layout.write(events.fields()[index].type);
    }
  }
  encoder& counts = out.keyed(partition_key{0});
  counts.write(join_entry::rejected);
  rejected_.save(counts);
  for (const join_side side : both_sides) save_side(side, out);
}

/// Filing each row under its key costs far more than writing it. So an instance that is alone puts
/// all in one entry, of which each instance that loads it keeps its own part.
void join_stage::save_side(join_side side, state_writer& out) const {
  const event_store& events = stores_[side];
  const std::vector<event_id> ids = held(side);
  const buffer<partition_key> keys =
      instances_ == 1 ? buffer<partition_key>() : partition_keys_of(side, events.fetch(ids));
  encoder* entry = instances_ == 1 ? &out.shared() : nullptr;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (!keys.empty() && (i == 0 || keys[i] != keys[i - 1])) entry = &out.keyed(keys[i]);
    entry->write(side == left_side ? join_entry::left_row : join_entry::right_row);
    entry->write(position{events.time(ids[i]), events.tie(ids[i])});
    entry->write(events.flags(ids[i]));
    for (const std::size_t index : events.stored()) events.column_at(index).save(ids[i], *entry);
  }
}

buffer<partition_key> join_stage::partition_keys_of(join_side side, const batch& rows) const {
  return partition_keys(rows, {spec_.keys[side].data(), spec_.common_keys});
}

void join_stage::load(decoder& entry) {
  has_loaded_ = true;
  while (!entry.at_end()) {
    const auto holds = entry.read<join_entry>();
    if (holds == join_entry::rejected) {
      rejected_.load(entry);
    } else if (holds == join_entry::layout || holds == join_entry::named_layout) {
      for (const join_side side : both_sides)
        load_layout(side, holds == join_entry::named_layout, entry);
    } else {
      loaded_rows& rows = loaded_[holds == join_entry::left_row ? left_side : right_side];
      rows.places.push_back(entry.read<position>());
      rows.flags.push_back(entry.read<std::uint8_t>());
      for (column_builder& values : rows.columns) stored_column::load(entry, values);
    }
  }
}

/// Format 1 has names for ids. Of several stored columns of one name, each is taken once, and a
/// saved column that is not stored any more is given the id 0.
void join_stage::load_layout(join_side side, bool by_name, decoder& entry) {
  const schema& fields = spec_.inputs[side];
  std::vector<std::size_t> unclaimed = stores_[side].stored();
  const auto id_of = [&](std::string_view name, data_type type) -> std::uint64_t {
    const auto found = std::ranges::find_if(unclaimed, [&](std::size_t index) {
      return fields[index].name == name && fields[index].type == type;
    });
    if (found == unclaimed.end()) return 0;
    const std::size_t index = *found;
    unclaimed.erase(found);
    return ids_[side][index];
  };
  for (std::size_t left = entry.read_count(); left > 0; --left) {
    const std::string_view name = by_name ? entry.read_text() : std::string_view();
    const std::uint64_t id = by_name ? 0 : entry.read<std::uint64_t>();
    const auto type = entry.read<data_type>();
    loaded_[side].ids.push_back(by_name ? id_of(name, type) : id);
    loaded_[side].columns.emplace_back(type);
  }
}

void join_stage::readmit_loaded() {
  has_loaded_ = false;
  for (const join_side side : both_sides) readmit_side(side, std::exchange(loaded_[side], {}));
}

/// Columns are found by id, since a reload may have changed which are stored. One that was not
/// stored before is NULL in the rows that were.
void join_stage::readmit_side(join_side side, loaded_rows loaded) {
  if (loaded.places.empty()) return;
  std::vector<row_index> order(loaded.places.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](row_index left, row_index right) {
    return loaded.places[left] < loaded.places[right];
  });
  event_store& events = stores_[side];
  std::vector<column> columns(events.fields().size());
  std::vector<column> saved;
  saved.reserve(loaded.columns.size());
  for (column_builder& values : loaded.columns) saved.push_back(values.finish());
  const auto places = find_ids(ids_[side], loaded.ids);
  for (const std::size_t index : events.stored()) {
    const field& needed = events.fields()[index];
    column_builder values(needed.type);
    if (places[index]) {
      decoder::expect(saved[*places[index]].type() == needed.type);
      values.append_rows(saved[*places[index]], order);
    } else {
      warn_(null_in_held_rows(needed));
    }
    while (values.size() < order.size()) values.append_null();
    columns[index] = values.finish();
  }
  buffer<timestamp> times;
  buffer<std::uint64_t> ties;
  for (const row_index row : order) {
    times.push_back(loaded.places[row].time);
    ties.push_back(loaded.places[row].tie);
  }
  const batch rows(std::move(columns), {times.share(), ties.share()});
  const buffer<partition_key> keys = partition_keys_of(side, rows);
  buffer<row_index> owned;
  for (row_index row = 0; row < keys.size(); ++row) {
    if (owner_of(keys[row], instances_) == instance_) owned.push_back(row);
  }
  const batch own = rows.select(owned.share());
  event_id id = readmit(side, own);
  for (const row_index row : own.rows()) events.flags(id++) = loaded.flags[order[row]];
}

}  // namespace cep

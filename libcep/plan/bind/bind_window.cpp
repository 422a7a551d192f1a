#include "libcep/plan/bind/bind_window.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "libcep/plan/bind/event_time.hpp"
#include "libcep/plan/bind/filled_windows.hpp"
#include "libcep/plan/bind/kept_rows.hpp"
#include "libcep/plan/bind/order_by.hpp"
#include "libcep/plan/bind/projection.hpp"

namespace cep {
namespace {

/// In the order of sql::window_kind.
constexpr auto window_names =
    std::to_array<std::string_view>({"TUMBLE", "HOP", "SESSION", "CUMULATE", "THROTTLE"});

std::string_view name_of(const sql::window_table& window) {
  return window_names[static_cast<std::size_t>(window.kind)];
}

void refuse_unobeyed_arguments(const sql::window_table& window) {
  const bool tumbles = window.kind == sql::window_kind::tumble;
  const bool is_session = window.kind == sql::window_kind::session;
  if (window.zone && (!tumbles || window.counts_rows)) {
    throw user_error("only TUMBLE by days takes a time zone", window.zone->where);
  }
  if (window.counts_rows && !tumbles && window.kind != sql::window_kind::hop) {
    throw user_error("only TUMBLE and HOP can count ROWS", window.size.where);
  }
  if (window.offset && (window.counts_rows || is_session)) {
    throw user_error("sessions and windows of rows take no offset", window.offset->where);
  }
}

window_shape row_shape(const expression_binder& constants, const sql::window_table& window) {
  const auto rows = [&](const sql::expression& written) {
    return count_of(constants.bind(written), "a window's number of rows", written.where);
  };
  const std::int64_t size = rows(window.size);
  return row_window{window.step ? rows(*window.step) : size, size, window.time.has_value()};
}

window_shape time_shape(const expression_binder& constants, const sql::window_table& window,
                        const field* time) {
  const auto length = [&](const sql::expression& written) {
    return length_of(constants.bind(written), time, "a window's length", written.where);
  };
  const duration size = length(window.size);
  const duration step = window.step ? length(*window.step) : size;
  const duration offset = window.offset ? length(*window.offset) : duration::zero();
  if (window.zone) return zoned_window{size, window.zone->text, offset};
  if (window.kind == sql::window_kind::session) return session_window{size};
  if (window.kind == sql::window_kind::cumulate) return cumulate_window{step, size, offset};
  return hop_window{step, size, offset};
}

/// Puts the rows in the order of the window's time, and gives that column unless it is `rowtime`.
std::optional<field> order_rows(const expression_binder& values, relation& rows,
                                const sql::window_table& window, const location& where) {
  if (!window.time && window.counts_rows) return std::nullopt;
  if (!window.time || (is_rowtime(*window.time) && rows.names.find(window.time->path) == nullptr)) {
    require_event_time(*rows.node, name_of(window), window.time ? window.time->where : where);
    return std::nullopt;
  }
  const expression time = values.bind(*window.time);
  if (window.counts_rows && !window.partition_by.empty() && !time_of(*rows.node, time)) {
    throw user_error("the name before a window's length is its time column", window.time->where,
                     "put several keys in parentheses: PARTITION BY (a, b)");
  }
  rows.node = order_by_time(rows.node, time, name_of(window), window.time->where);
  return rows.node->columns[*time.as_column()];
}

/// The bounds take the place of any that the rows already had.
void name_bounds(relation& rows) {
  auto& names = rows.names.columns;
  const schema& columns = rows.node->columns;
  const std::string qualifier = names.empty() ? "" : names.front().qualifier;
  for (std::size_t i = columns.size() - window_bound_count; i < columns.size(); ++i) {
    std::erase_if(names,
                  [&](const scope_column& old) { return same_name(old.name, columns[i].name); });
    names.push_back({qualifier, columns[i].name, make_column(columns, i)});
  }
}

}  // namespace

relation bind_window(const binder& script, relation rows, const sql::window_table& window,
                     const location& where) {
  refuse_unobeyed_arguments(window);
  const expression_binder values = script.expressions(rows.names, name_of(window));
  const std::optional<field> time = order_rows(values, rows, window, where);
  const gap_filling fill = bind_fill(window, *rows.node);
  std::vector<expression> partition;
  for (const sql::expression& key : window.partition_by)
    partition.push_back(require_key(values.bind(key), key.where));
  if (window.kind == sql::window_kind::throttle) {
    const duration gap = length_of(values.bind(window.size), time ? &*time : nullptr,
                                   "the gap of THROTTLE", window.size.where);
    if (gap <= duration::zero())
      throw user_error("the gap of THROTTLE must be positive", window.size.where);
    const auto [input, keys] = append(rows.node, partition, where);
    rows.node = make_node(throttle_spec{keys, gap}, {input}, time_use::needed, input->facts);
    return rows;
  }
  window_shape shape = window.counts_rows ? row_shape(values, window)
                                          : time_shape(values, window, time ? &*time : nullptr);
  // Windows that the clock alone bounds are the same for every partition.
  if (!window.counts_rows && window.kind != sql::window_kind::session) partition.clear();

  const auto [input, keys] = append(rows.node, partition, where);
  const window_spec spec{input->columns, std::move(shape), keys, where, std::nullopt, fill};
  rows.node = window.counts_rows
                  ? make_windows(input, spec, window.time ? time_use::needed : time_use::unneeded,
                                 script.options())
                  : make_time_windows(script.plan(), input, spec, script.options());
  rows.window = {rows.node->columns.size() - window_bound_count, window.kind, std::move(partition)};
  name_bounds(rows);
  return rows;
}

void add_implied_bounds(const relation& rows, std::vector<expression>& keys) {
  if (!rows.window) return;
  const auto is_key = [&](const expression& candidate) {
    return std::ranges::find(keys, candidate) != keys.end();
  };
  std::vector<expression> bounds;
  for (std::size_t i = 0; i < window_bound_count; ++i) {
    bounds.push_back(make_column(rows.node->columns, rows.window->first + i));
  }
  const int first_telling = rows.window->kind == sql::window_kind::cumulate ? 1 : 0;
  if (std::none_of(bounds.begin() + first_telling, bounds.end(), is_key)) return;
  if (!std::ranges::all_of(rows.window->partition, is_key)) return;
  for (const expression& bound : bounds) {
    if (!is_key(bound)) keys.push_back(bound);
  }
}

std::optional<sql::window_table> as_group_window(const sql::expression& key) {
  const auto* name = std::ranges::find_if(
      window_names, [&](std::string_view each) { return same_name(each, key.function); });
  if (name == window_names.end() || *name == "THROTTLE") return std::nullopt;
  sql::window_table window{.kind = static_cast<sql::window_kind>(name - window_names.begin())};
  const bool steps =
      window.kind == sql::window_kind::hop || window.kind == sql::window_kind::cumulate;
  const auto& arguments = key.arguments;
  if (arguments.size() != (steps ? 3 : 2) || key.distinct || key.filter || key.over) {
    throw user_error(std::string(*name) + " in GROUP BY takes " +
                         (steps ? "(time, step, size)" : "(time, size)"),
                     key.where);
  }
  window.time = arguments.front();
  window.size = arguments.back();
  if (steps) window.step = arguments[1];
  return window;
}

}  // namespace cep

#include "libcep/plan/bind/bind_over.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/operators/over.hpp"
#include "libcep/plan/bind/event_time.hpp"
#include "libcep/plan/bind/projection.hpp"

namespace cep {
namespace {

// From syntax to over_call

/// Fills in what the window takes from named ones, each of which may use only those before it.
sql::window_spec complete(sql::window_spec spec, std::span<const sql::named_window> windows) {
  while (spec.base) {
    const sql::identifier wanted = *spec.base;
    const auto found = std::ranges::find_if(windows, [&](const sql::named_window& each) {
      return same_name(each.name.text, wanted.text);
    });
    if (found == windows.end()) {
      std::vector<std::string> names;
      for (const sql::named_window& each : windows) names.push_back(each.name.text);
      throw user_error("unknown window " + in_quotes(wanted.text), wanted.where,
                       suggest(wanted.text, names));
    }
    const sql::window_spec& base = found->spec;
    if (!spec.partition_by.empty() || (!spec.order_by.empty() && !base.order_by.empty()) ||
        (spec.frame && base.frame)) {
      throw user_error("a window can add ORDER BY or a frame to a named one, but change nothing",
                       wanted.where);
    }
    spec.base = base.base;
    spec.partition_by = base.partition_by;
    if (spec.order_by.empty()) spec.order_by = base.order_by;
    if (!spec.frame) spec.frame = base.frame;
    windows = {windows.begin(), found};
  }
  return spec;
}

frame_edge bind_edge(const expression_binder& values, const sql::frame_bound& bound) {
  if (bound.kind == sql::frame_bound::side::current_row) return {.where = bound.where};
  if (!bound.distance) return {.unbounded = true, .where = bound.where};
  return {false, values.bind(*bound.distance), bound.where,
          bound.kind == sql::frame_bound::side::following};
}

void bind_frame(const expression_binder& values, const sql::window_frame& frame, over_call& bound) {
  using side = sql::frame_bound::side;
  bound.counts_rows = frame.counts_rows;
  bound.start = bind_edge(values, frame.start);
  bound.end = bind_edge(values, frame.end);
  const bool looks_ahead = frame.end.kind == side::following;
  if (looks_ahead && bound.end.unbounded &&
      !(bound.start.unbounded && frame.start.kind != side::following)) {
    throw user_error(
        "a frame cannot reach all the rows that follow, unless it is the whole partition",
        frame.end.where, "bound it; or on a file, order by the same keys DESC and use PRECEDING");
  }
  if (frame.start.kind == side::following && (bound.start.unbounded || !looks_ahead))
    throw user_error("this frame starts after it ends", frame.start.where);
  if (bound.end.unbounded && !looks_ahead) {
    throw user_error("a frame cannot end at UNBOUNDED PRECEDING", frame.end.where);
  }
  if (bound.end.distance && !looks_ahead && !frame.counts_rows) {
    throw user_error("a RANGE frame ends at CURRENT ROW or after it", frame.end.where,
                     "a ROWS frame can end earlier");
  }
}

void bind_lag(const expression_binder& values, const sql::expression& call, over_call& bound) {
  const auto& arguments = call.arguments;
  const std::string keyword = bound.kind == over_kind::lag ? "LAG" : "LEAD";
  if (arguments.empty() || arguments.size() > 3) {
    throw user_error("the form is " + keyword + "(value [, offset [, default]])", call.where);
  }
  auto& operands = bound.function.operands;
  operands.push_back(values.bind(arguments[0]));
  bound.function.name = call.function + "(" + to_string(operands[0]);
  if (arguments.size() > 1) {
    bound.lag = count_of(values.bind(arguments[1]), "the offset of " + keyword, arguments[1].where);
    bound.function.name += ", " + std::to_string(bound.lag);
  }
  bound.function.name += ")";
  if (arguments.size() > 2) operands.push_back(values.bind(arguments[2]));
  unify(operands, "the default of " + keyword, call.where);
  bound.type = operands[0].type();
}

over_kind kind_of(const expression_binder& values, const sql::expression& call) {
  if (values.is_aggregate(call)) return over_kind::aggregate;
  std::vector<std::string> names{"lag", "row_number", "rank", "dense_rank", "lead"};
  if (const auto found = std::ranges::find(names, call.function); found != names.end()) {
    if (call.distinct || call.filter || call.ignore_nulls.value_or(false)) {
      throw user_error(in_quotes(call.function) + " takes no DISTINCT, FILTER or IGNORE NULLS",
                       call.where);
    }
    return static_cast<over_kind>(1 + (found - names.begin()));
  }
  for (std::string& name : values.functions.aggregates.names()) names.push_back(std::move(name));
  throw user_error(in_quotes(call.function) + " cannot be used with OVER", call.where,
                   suggest(call.function, names));
}

// From over_call to steps

/// How rows are arranged for a call. The steps are taken in this order, since each may lose the
/// order or the time that those before it need, and a filter can narrow only the last ranking.
enum class arrangement : std::uint8_t { as_they_come, by_time, whole_partitions, ranked };

arrangement arrangement_for(const plan_node& input, const over_call& call) {
  const bool ordered = !call.by.order.empty();
  const bool timely = follows_time(input, call.by.order);
  if (call.kind == over_kind::rank || call.kind == over_kind::dense_rank)
    return arrangement::ranked;
  if (call.kind == over_kind::row_number && ordered &&
      (!timely || time_closes(input, call.by.partition))) {
    return arrangement::ranked;
  }
  const bool whole =
      call.kind == over_kind::aggregate && (call.end.unbounded || (!ordered && !call.counts_rows));
  if (whole || (ordered && !timely)) return arrangement::whole_partitions;
  return ordered ? arrangement::by_time : arrangement::as_they_come;
}

std::int64_t rows_away(const frame_edge& edge) {
  return edge.distance ? count_of(*edge.distance, "a ROWS frame's distance", edge.where) : 0;
}

/// Each such call has a step of its own.
bool waits_for_later_rows(const over_call& call) {
  return call.kind == over_kind::lead || call.end.follows;
}

/// All rows of the current row's time. After make_whole_partitions, that is its whole partition.
constexpr range_frame same_time{duration::zero()};

class over_planner {
 public:
  over_planner(const binder& script, node_ptr input) : script_(script), node_(std::move(input)) {}

  located_columns run(const std::vector<over_call>& calls) {
    std::vector<arrangement> needs;
    needs.reserve(calls.size());
    for (const over_call& call : calls) needs.push_back(arrangement_for(*node_, call));
    std::vector<std::size_t> waiting(calls.size());
    std::iota(waiting.begin(), waiting.end(), 0);
    std::ranges::stable_sort(waiting, {}, [&](std::size_t i) { return needs[i]; });

    std::vector<std::size_t> indexes(calls.size());
    for (auto first = waiting.begin(); first != waiting.end();) {
      const over_call& leader = calls[*first];
      const arrangement need = needs[*first];
      const auto last = std::stable_partition(first + 1, waiting.end(), [&](std::size_t i) {
        return need != arrangement::ranked && !waits_for_later_rows(leader) &&
               !waits_for_later_rows(calls[i]) && needs[i] == need &&
               calls[i].by.partition == leader.by.partition && calls[i].by.order == leader.by.order;
      });
      std::vector<const over_call*> together;
      for (auto each = first; each != last; ++each) together.push_back(&calls[*each]);
      for (const std::size_t index : add(together, need)) indexes[*first++] = index;
      script_.check_size(*node_, leader.by.where);
    }
    return {node_, std::move(indexes)};
  }

 private:
  std::vector<std::size_t> add(const std::vector<const over_call*>& calls, arrangement need) {
    const row_arrangement& by = calls.front()->by;
    if (need == arrangement::ranked) {
      constexpr std::array kinds{rank_kind::row_number, rank_kind::rank, rank_kind::dense_rank};
      const auto kind = kinds[static_cast<std::size_t>(calls.front()->kind) - 2];
      node_ = make_ranking(node_, by, kind, calls.front()->function.name);
      return {node_->columns.size() - 1};
    }
    need_ = need;
    if (need == arrangement::by_time) node_ = make_time_order(node_, by.order, by.where);
    if (need == arrangement::whole_partitions) node_ = make_whole_partitions(node_, by);

    std::vector<expression> operands;
    for (const over_call* call : calls) {
      operands.insert(operands.end(), call->function.operands.begin(),
                      call->function.operands.end());
    }
    const std::vector<std::size_t> columns = append_values(operands, by.where);
    auto next = columns.cbegin();
    if (calls.front()->end.follows) return {add_following(*calls.front(), next)};
    std::vector<over_function> functions;
    functions.reserve(calls.size());
    for (const over_call* call : calls) functions.push_back(function_for(*call, next));
    std::vector<std::size_t> results =
        add_step(by.partition, functions, by.where, calls.front()->kind == over_kind::lead);
    for (std::size_t i = 0; i < calls.size(); ++i) results[i] = finish(*calls[i], results[i]);
    return results;
  }

  std::vector<std::size_t> append_values(const std::vector<expression>& values,
                                         const location& where) {
    located_columns appended = append(node_, values, where);
    node_ = appended.node;
    return std::move(appended.indexes);
  }

  std::vector<std::size_t> add_step(const std::vector<expression>& partition,
                                    const std::vector<over_function>& functions,
                                    const location& where, bool looks_ahead = false) {
    const std::vector<std::size_t> keys = append_values(partition, where);
    std::vector<std::size_t> results(functions.size());
    std::iota(results.begin(), results.end(), node_->columns.size());
    operator_spec step = over_spec{node_->columns, keys, functions};
    if (looks_ahead) step = lead_spec{keys, std::get<over_lag>(functions.front())};
    add_node(std::move(step));
    return results;
  }

  void add_node(operator_spec step) {
    node_ = make_node(std::move(step), {node_},
                      need_ == arrangement::by_time ? time_use::needed : time_use::as_its_reader,
                      node_->facts);
  }

  std::size_t add_following(const over_call& call, std::vector<std::size_t>::const_iterator& next) {
    if (!call.counts_rows && (need_ != arrangement::by_time || ends_at_peers(call)))
      refuse_range(call);
    const auto after_current = [&](const frame_edge& edge) {
      const std::int64_t distance =
          call.counts_rows ? rows_away(edge) : time_away(call, edge).count();
      return edge.follows ? distance : -distance;
    };
    following_spec spec{
        append_values(call.by.partition, call.by.where),
        call.function.over_columns(next),
        call.counts_rows,
        call.start.unbounded ? std::nullopt : std::optional(after_current(call.start)),
        after_current(call.end),
        need_ == arrangement::whole_partitions};
    if (spec.start > spec.end)
      throw user_error("this frame starts after it ends", call.start.where);
    add_node(std::move(spec));
    return node_->columns.size() - 1;
  }

  over_function function_for(const over_call& call,
                             std::vector<std::size_t>::const_iterator& next) const {
    if (call.kind == over_kind::row_number) return over_row_number{call.function.name};
    if (call.kind == over_kind::aggregate) {
      return over_aggregate{call.function.over_columns(next), frame_for(call)};
    }
    over_lag lag{call.function.name, *next++, call.lag};
    if (call.function.operands.size() > 1) lag.fallback = *next++;
    return lag;
  }

  /// Whether the frame ends with the last row of equal keys, and those are not just of equal time.
  bool ends_at_peers(const over_call& call) const {
    return call.kind == over_kind::aggregate && !call.counts_rows && !call.end.unbounded &&
           call.by.order.size() > (need_ == arrangement::by_time ? 1 : 0);
  }

  over_frame frame_for(const over_call& call) const {
    if (call.end.unbounded) return same_time;
    if (call.counts_rows) {
      if (call.start.unbounded) return rows_frame{};
      const std::int64_t length = rows_away(call.start) - rows_away(call.end);
      if (length < 0) throw user_error("this frame starts after it ends", call.start.where);
      return rows_frame{length};
    }
    if (need_ == arrangement::by_time && !ends_at_peers(call)) return time_frame(call);
    if (call.start.unbounded) return ends_at_peers(call) ? over_frame(rows_frame{}) : same_time;
    refuse_range(call);
  }

  [[noreturn]] void refuse_range(const over_call& call) const {
    if (call.by.order.size() == 1 && !call.by.order[0].descending) {
      // This throws the error that says how to make the key the event time.
      order_by_time(untouched_, call.by.order[0].key, "a RANGE frame", call.by.where);
    }
    throw user_error("a RANGE frame needs ORDER BY the event time alone, ascending", call.by.where,
                     "a ROWS frame takes any order");
  }

  range_frame time_frame(const over_call& call) const {
    if (call.start.unbounded) return {};
    return {time_away(call, call.start)};
  }

  duration time_away(const over_call& call, const frame_edge& edge) const {
    if (!edge.distance) return duration::zero();
    const field& time = node_->columns[*call.by.order[0].key.as_column()];
    const duration length =
        length_of(*edge.distance, &time, "a RANGE frame's distance", edge.where);
    if (length < duration::zero())
      throw user_error("a frame's distance cannot be negative", edge.where);
    return length;
  }

  /// A frame that ends at another row than the current one is that row's frame, carried over.
  std::size_t finish(const over_call& call, std::size_t result) {
    const std::string& name = call.function.name;
    const location& where = call.by.where;
    if (ends_at_peers(call)) {
      std::vector<expression> peers = call.by.partition;
      for (const order_key& each : call.by.order) peers.push_back(each.key);
      const bound_aggregate last = script_.functions().aggregates.bind({.name = "last_value",
                                                                        .where = where,
                                                                        .arguments = {{call.type}},
                                                                        .respect_nulls = true});
      return add_step(peers, {over_aggregate{{name, last, {result}}, same_time}}, where).front();
    }
    if (call.kind != over_kind::aggregate || rows_away(call.end) == 0) return result;
    over_lag earlier{name, result, rows_away(call.end)};
    if (call.is_count) {
      earlier.fallback = append_values({make_constant(std::int64_t{0})}, where).front();
    }
    return add_step(call.by.partition, {earlier}, where).front();
  }

  const binder& script_;
  node_ptr node_;
  node_ptr untouched_ = node_;
  arrangement need_ = arrangement::as_they_come;
};

}  // namespace

void over_call::rewrite(const std::function<expression(const expression&)>& change) {
  for (expression& each : function.operands) each = change(each);
  for (expression& each : by.partition) each = change(each);
  for (order_key& each : by.order) each.key = change(each.key);
}

over_call bind_over(const expression_binder& values, const sql::expression& call,
                    const std::vector<sql::named_window>& windows) {
  over_call bound{.kind = kind_of(values, call), .by = {.where = call.where}};
  const sql::window_spec spec = complete(*call.over, windows);
  for (const sql::expression& key : spec.partition_by) {
    bound.by.partition.push_back(require_key(values.bind(key), key.where));
  }
  for (const sql::sort_key& each : spec.order_by) {
    bound.by.order.push_back({require_key(values.bind(each.key), each.key.where), each.descending,
                              each.nulls_first.value_or(false)});
  }
  if (bound.kind == over_kind::aggregate) {
    bound.function = values.bind_aggregate(call);
    bound.type = bound.function.function.result;
    bound.is_count = call.function.find("count") != std::string::npos;
    if (spec.frame) bind_frame(values, *spec.frame, bound);
  } else if (bound.kind == over_kind::lag || bound.kind == over_kind::lead) {
    bind_lag(values, call, bound);
  } else if (call.arguments.empty()) {
    bound.function.name = call.function + "()";
  } else {
    throw user_error(in_quotes(call.function) + " takes no arguments", call.where);
  }
  return bound;
}

located_columns make_over(const binder& script, const node_ptr& input,
                          const std::vector<over_call>& calls) {
  return over_planner(script, input).run(calls);
}

}  // namespace cep

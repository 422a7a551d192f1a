#include "libcep/plan/fluent.hpp"

#include <memory>

namespace cep {
inline namespace fluent {
namespace {

sql::table_ptr shared(sql::table input) {
  return std::make_shared<const sql::table>(std::move(input));
}

/// The name that qualifies the table's columns, if one does.
std::optional<sql::identifier> qualifier_of(const sql::table& input) {
  if (input.alias) return input.alias;
  if (const auto* stream = std::get_if<sql::stream_name>(&input.form)) return stream->name;
  if (const auto* windowed = std::get_if<sql::window_table>(&input.form)) {
    return qualifier_of(*windowed->input);
  }
  return std::nullopt;
}

std::optional<term> combined(std::optional<term> earlier, const std::vector<term>& alternatives) {
  std::optional<term> any;
  for (const term& each : alternatives) any = any ? *std::move(any) || each : each;
  return earlier && any ? *std::move(earlier) && *std::move(any) : any;
}

windows of_rows(const windows& shape) {
  sql::window_table tree = shape.tree();
  tree.counts_rows = true;
  return windows(std::move(tree));
}

}  // namespace

windows windows::on(std::string_view time_column) const {
  windows next = *this;
  next.tree_.time = col(time_column).tree();
  return next;
}

windows windows::offset(const term& length) const {
  windows next = *this;
  next.tree_.offset = length.tree();
  return next;
}

windows windows::in_zone(std::string zone) const {
  windows next = *this;
  next.tree_.zone = sql::identifier{std::move(zone)};
  return next;
}

windows tumble(const term& size) {
  return windows({.kind = sql::window_kind::tumble, .size = size.tree()});
}

windows hop(const term& slide, const term& size) {
  return windows({.kind = sql::window_kind::hop, .size = size.tree(), .step = slide.tree()});
}

windows cumulate(const term& step_size, const term& size) {
  return windows(
      {.kind = sql::window_kind::cumulate, .size = size.tree(), .step = step_size.tree()});
}

windows session(const term& gap) {
  return windows({.kind = sql::window_kind::session, .size = gap.tree()});
}

windows tumble_rows(std::int64_t size) { return of_rows(tumble(size)); }
windows hop_rows(std::int64_t slide, std::int64_t size) { return of_rows(hop(slide, size)); }

query::query(std::string_view stream) {
  select_.from = shared({sql::stream_name{{std::string(stream)}}});
}

query query::reading(sql::table input) {
  query next("");
  next.select_.from = shared(std::move(input));
  return next;
}

sql::table query::as_table() const {
  if (emit_) throw user_error("emit_changes() has to be the last step");
  if (last_ == clause::from) return *select_.from;
  sql::table input{.form = sql::subquery{std::make_shared<const sql::query>(tree())},
                   .alias = qualifier_of(*select_.from)};
  // How long a side waits is a matter for the join that is still to come.
  if (select_.from->wait) {
    sql::table inner = *select_.from;
    input.wait = std::exchange(inner.wait, std::nullopt);
    query without_wait = *this;
    without_wait.select_.from = shared(std::move(inner));
    input.form = without_wait.as_table().form;
  }
  return input;
}

query query::ready_for(clause next_clause) const {
  const bool repeats = next_clause == clause::where || next_clause == clause::union_all;
  const bool fits = last_ < next_clause || (last_ == next_clause && repeats);
  query next = fits && !emit_ ? *this : reading(as_table());
  next.last_ = next_clause;
  return next;
}

query query::as(std::string alias) const {
  sql::table input = as_table();
  input.alias = sql::identifier{std::move(alias)};
  return reading(std::move(input));
}

query query::window(const windows& shape) const {
  sql::window_table form = shape.tree();
  form.input = shared(as_table());
  return reading({std::move(form)});
}

query query::window(duration wait) const {
  sql::table input = as_table();
  input.wait = wait;
  return reading(std::move(input));
}

query query::match(const matching& pattern) const {
  sql::match_table form = pattern.tree();
  form.input = shared(as_table());
  return reading({std::move(form)});
}

query query::joined(sql::join_table form, const query& other, const term& on) const {
  form.left = shared(as_table());
  form.right = shared(other.as_table());
  form.on = on.tree();
  return reading({std::move(form)});
}

query query::where(const term& condition) const {
  query next = ready_for(clause::where);
  next.earlier_conditions_ = combined(next.earlier_conditions_, next.alternatives_);
  next.alternatives_ = {condition};
  return next;
}

query query::continuing_where(std::string_view word) const {
  if (last_ != clause::where) throw user_error(std::string(word) + "() has to follow where()");
  return *this;
}

query query::and_(const term& condition) const {
  query next = continuing_where("and_");
  next.alternatives_.back() = alternatives_.back() && condition;
  return next;
}

query query::or_(const term& condition) const {
  query next = continuing_where("or_");
  next.alternatives_.push_back(condition);
  return next;
}

template <class Member, class Setting>
query query::with(clause next, Member sql::select::*member, Setting setting) const {
  query changed = ready_for(next);
  changed.select_.*member = std::move(setting);
  return changed;
}

query query::grouped(std::vector<sql::expression> keys) const {
  return with(clause::group_by, &sql::select::group_by, std::move(keys));
}

query query::having(const term& condition) const {
  return with(clause::having, &sql::select::having, condition.tree());
}

query query::selected(std::vector<sql::named_expression> items) const {
  if (items.empty()) throw user_error("select() needs at least one column");
  return with(clause::select, &sql::select::items, std::move(items));
}

query query::qualify(const term& condition) const {
  return with(clause::qualify, &sql::select::qualify, condition.tree());
}

query query::distinct() const { return with(clause::distinct, &sql::select::distinct, true); }

query query::union_all(const query& other) const {
  query next = ready_for(clause::union_all);
  for (sql::select& branch : other.ready_for(clause::union_all).tree().branches) {
    next.rest_.branches.push_back(std::move(branch));
  }
  return next;
}

query query::ordered(std::vector<sql::sort_key> keys) const {
  query next = ready_for(clause::order_by);
  next.rest_.order_by = std::move(keys);
  return next;
}

query query::limit(std::uint64_t count, std::uint64_t offset) const {
  query next = ready_for(clause::limit);
  next.rest_.limit = count;
  next.rest_.offset = offset;
  return next;
}

sql::query query::tree() const {
  sql::select head = select_;
  if (head.items.empty()) head.items.push_back({all_columns().tree()});
  if (const auto condition = combined(earlier_conditions_, alternatives_)) {
    head.condition = condition->tree();
  }
  sql::query whole = rest_;
  whole.branches.insert(whole.branches.begin(), std::move(head));
  return whole;
}

query query::emit_changes(const std::optional<term>& every) const {
  query next = *this;
  next.emit_ = {every ? std::optional(every->tree()) : std::nullopt};
  return next;
}

sql::script query::script() const {
  return {.statements = {sql::query_statement{.body = tree(), .emit = emit_}}};
}

}  // namespace fluent
}  // namespace cep

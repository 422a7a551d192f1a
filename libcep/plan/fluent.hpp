// Builds a query from calls. It makes the syntax tree that the same query in SQL does, and so the
// same plan:
//
//     cep::from("Stocks").where("Code").equal("IBM").and_("Price").greater_than(500)
//
// Every call gives a new value, and leaves the one that it was made on as it was.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "libcep/plan/fluent_pattern.hpp"
#include "libcep/plan/fluent_term.hpp"

namespace cep {
inline namespace fluent {

/// What query::window takes. Unless `on` names a column, it goes by the rows' event time, and a
/// window of rows by their order of arrival.
class windows {
 public:
  explicit windows(sql::window_table tree) : tree_(std::move(tree)) {}

  windows on(std::string_view time_column) const;
  windows offset(const term& length) const;
  windows in_zone(std::string zone) const;
  /// For sessions and windows of rows.
  template <class... Keys>
  windows partition_by(const Keys&... keys) const {
    windows next = *this;
    next.tree_.partition_by = clause_items<sql::expression>(keys...).nodes;
    return next;
  }

  const sql::window_table& tree() const { return tree_; }

 private:
  sql::window_table tree_;
};

windows tumble(const term& size);
windows hop(const term& slide, const term& size);
windows cumulate(const term& step_size, const term& size);
windows session(const term& gap);
windows tumble_rows(std::int64_t size);
windows hop_rows(std::int64_t slide, std::int64_t size);

class comparison;

/// Each step acts on the result of those before it. Steps in the order in which they are declared
/// here make one SELECT; a step out of that order starts another, which reads the first.
class query {
 public:
  /// Reads a source, stream, stage or query by its name.
  explicit query(std::string_view stream);

  /// The name that qualifies its columns in a join.
  query as(std::string alias) const;

  /// Adds the columns window_start, window_end and window_time.
  query window(const windows& shape) const;
  /// Before a join: how long these rows wait for the other side.
  query window(duration wait) const;
  query match(const matching& pattern) const;

  query join(const query& to, const term& on) const { return joined({kind::inner}, to, on); }
  query left_join(const query& to, const term& on) const { return joined({kind::left}, to, on); }
  query right_join(const query& to, const term& on) const { return joined({kind::right}, to, on); }
  query full_join(const query& to, const term& on) const { return joined({kind::full}, to, on); }
  query semi_join(const query& to, const term& on) const { return joined({kind::semi}, to, on); }
  query anti_join(const query& to, const term& on) const { return joined({kind::anti}, to, on); }
  query asof_join(const query& to, const term& on) const {
    return joined({kind::inner, true}, to, on);
  }
  query asof_left_join(const query& to, const term& on) const {
    return joined({kind::left, true}, to, on);
  }

  /// and_ binds more tightly than or_, as in SQL. Both throw user_error unless they follow a where.
  query where(const term& condition) const;
  // NOLINTBEGIN(readability-identifier-naming): `and` and `or` are keywords
  query and_(const term& condition) const;
  query or_(const term& condition) const;
  /// The same for a condition on one column, which the next call states.
  template <std::convertible_to<std::string_view> Name>
  comparison where(const Name& column_name) const;
  template <std::convertible_to<std::string_view> Name>
  comparison and_(const Name& column_name) const;  // NOLINT(*-naming): `and` is a keyword.
  template <std::convertible_to<std::string_view> Name>
  comparison or_(const Name& column_name) const;  // NOLINT(*-naming)
  // NOLINTEND(readability-identifier-naming)

  template <class... Keys>
  query group_by(const Keys&... keys) const {
    return grouped(clause_items<sql::expression>(keys...).nodes);
  }
  query having(const term& condition) const;
  /// Without it, every column.
  template <class... Items>
  query select(const Items&... items) const {
    return selected(clause_items<sql::named_expression>(items...).nodes);
  }
  /// Filters on the results of OVER, as for the top N of each window.
  query qualify(const term& condition) const;
  query distinct() const;
  query union_all(const query& other) const;
  template <class... Keys>
  query order_by(const Keys&... keys) const {
    return ordered(clause_items<sql::sort_key>(keys...).nodes);
  }
  query limit(std::uint64_t count, std::uint64_t offset = 0) const;

  /// EMIT CHANGES, after each row or net by event time. No step can follow it.
  query emit_changes(const std::optional<term>& every = std::nullopt) const;

  /// What add_query takes.
  sql::script script() const;

 private:
  using kind = sql::join_kind;

  enum class clause : std::uint8_t {
    from,
    where,
    group_by,
    having,
    select,
    qualify,
    distinct,
    union_all,
    order_by,
    limit,
  };

  query grouped(std::vector<sql::expression> keys) const;
  query selected(std::vector<sql::named_expression> items) const;
  query ordered(std::vector<sql::sort_key> keys) const;
  query joined(sql::join_table form, const query& other, const term& on) const;
  query continuing_where(std::string_view word) const;

  /// A copy that the clause can be added to.
  query ready_for(clause next) const;
  template <class Member, class Setting>
  query with(clause next, Member sql::select::*member, Setting setting) const;
  static query reading(sql::table input);
  sql::table as_table() const;
  sql::query tree() const;

  clause last_ = clause::from;
  /// The first SELECT without its WHERE, and the rest of the query.
  sql::select select_;
  sql::query rest_;
  /// The WHERE is the earlier calls' conditions, and any of the last one's alternatives.
  std::optional<term> earlier_conditions_;
  std::vector<term> alternatives_;
  std::optional<sql::emit_clause> emit_;
};

inline query from(std::string_view stream) { return query(stream); }

/// A column that waits for its test.
class [[nodiscard]] comparison {
 public:
  using connective = query (query::*)(const term&) const;

  comparison(query before, connective connect, term tested)
      : before_(std::move(before)), connect_(connect), tested_(std::move(tested)) {}

  query equal(const term& other) const { return holds(tested_ == other); }
  query not_equal(const term& other) const { return holds(tested_ != other); }
  query less_than(const term& other) const { return holds(tested_ < other); }
  query at_most(const term& other) const { return holds(tested_ <= other); }
  query greater_than(const term& other) const { return holds(tested_ > other); }
  query at_least(const term& other) const { return holds(tested_ >= other); }
  query between(const term& low, const term& high) const {
    return holds(tested_.between(low, high));
  }
  query in(const std::vector<term>& items) const { return holds(tested_.in(items)); }
  query like(const term& pattern) const { return holds(tested_.like(pattern)); }
  query is_null() const { return holds(tested_.is_null()); }
  query is_not_null() const { return holds(!tested_.is_null()); }

 private:
  query holds(const term& condition) const { return (before_.*connect_)(condition); }

  query before_;
  connective connect_;
  term tested_;
};

template <std::convertible_to<std::string_view> Name>
comparison query::where(const Name& column_name) const {
  return {*this, &query::where, col(column_name)};
}

template <std::convertible_to<std::string_view> Name>
comparison query::and_(const Name& column_name) const {  // NOLINT(*-naming)
  return {*this, &query::and_, col(column_name)};
}

template <std::convertible_to<std::string_view> Name>
comparison query::or_(const Name& column_name) const {  // NOLINT(*-naming)
  return {*this, &query::or_, col(column_name)};
}

}  // namespace fluent
}  // namespace cep

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include "libcep/operators/aggregate/builtin.hpp"
#include "libcep/operators/aggregate/state_array.hpp"

namespace cep {
namespace {

template <class T>
bool is_below(T left, T right) {
  if constexpr (std::is_same_v<T, double>) {
    // NaN is above every other number, as it is in ORDER BY.
    return !(left >= right) && !std::isnan(left);
  } else {
    return left < right;
  }
}

/// The lowest or the highest value; of several that are equal, the first.
template <class T, bool Highest>
class extreme {
  static constexpr bool is_text = std::is_same_v<T, std::string_view>;

 public:
  /// Whether the value is the new extreme.
  bool offer(T item) {
    if (seen_ && !(Highest ? is_below<T>(best_, item) : is_below<T>(item, best_))) [[likely]] {
      return false;
    }
    best_ = item;
    seen_ = true;
    return true;
  }
  bool offer(const extreme& later) { return later.seen_ && offer(T(later.best_)); }

  void add(T item) {
    if constexpr (std::is_same_v<T, std::int64_t>) {
      // In a small group, a new extreme is too frequent to be branched on.
      const T better = Highest ? std::max(best_, item) : std::min(best_, item);
      best_ = std::exchange(seen_, true) ? better : item;
    } else {
      offer(item);
    }
  }
  void merge(const extreme& later) { offer(later); }
  std::optional<T> result() const { return seen_ ? std::optional<T>(best_) : std::nullopt; }

  void save(encoder& out) const {
    out.write(seen_);
    if constexpr (is_text) {
      out.write_text(best_);
    } else {
      out.write(best_);
    }
  }
  void load(decoder& in) {
    seen_ = in.read<bool>();
    if constexpr (is_text) {
      best_ = in.read_text();
    } else {
      best_ = in.read<T>();
    }
  }

  std::size_t heap_bytes() const {
    if constexpr (is_text) return best_.size();
    return 0;
  }

 private:
  std::conditional_t<is_text, std::string, T> best_{};
  bool seen_ = false;
};

/// One column's value in the row where another is at its extreme.
template <class T, bool Highest>
class value_at_extreme {
 public:
  void add(cell item, T key) {
    if (key_.offer(key)) value_.assign(item);
  }
  void merge(const value_at_extreme& later) {
    if (key_.offer(later.key_)) value_ = later.value_;
  }
  const held_value& result() const { return value_; }

  void save(encoder& out) const {
    key_.save(out);
    value_.save(out);
  }
  void load(decoder& in) {
    key_.load(in);
    value_.load(in);
  }
  std::size_t heap_bytes() const { return key_.heap_bytes() + value_.heap_bytes(); }

 private:
  extreme<T, Highest> key_;
  held_value value_;
};

template <bool Last>
class end_value {
 public:
  void add(cell item) {
    if (Last || !seen_) value_.assign(item);
    seen_ = true;
  }
  void merge(const end_value& later) {
    if (later.seen_ && (Last || !seen_)) *this = later;
  }
  const held_value& result() const { return value_; }

  void save(encoder& out) const {
    out.write(seen_);
    value_.save(out);
  }
  void load(decoder& in) {
    seen_ = in.read<bool>();
    value_.load(in);
  }
  std::size_t heap_bytes() const { return value_.heap_bytes(); }

 private:
  held_value value_;
  bool seen_ = false;
};

template <template <class, bool> class State, bool Highest>
bound_aggregate ordered_by(data_type key, data_type result) {
  if (key == data_type::real) return aggregate_of<State<double, Highest>>(result);
  if (key == data_type::boolean) return aggregate_of<State<bool, Highest>>(result);
  if (holds_bytes(key)) return aggregate_of<State<std::string_view, Highest>>(result);
  return aggregate_of<State<std::int64_t, Highest>>(result);
}

/// DISTINCT changes no extreme, so it is accepted.
template <bool Highest>
bound_aggregate bind_extreme(const aggregate_request& request) {
  expect_arguments(request, 1);
  const data_type type = expect_ordered(request, 0);
  return ordered_by<extreme, Highest>(type, type);
}

template <bool Any>
bound_aggregate bind_truth(const aggregate_request& request) {
  expect_arguments(request, 1);
  expect_type(request, 0, {data_type::boolean});
  return bind_extreme<Any>(request);
}

template <bool Highest>
bound_aggregate bind_value_at_extreme(const aggregate_request& request) {
  expect_arguments(request, 2);
  expect_no_distinct(request);
  return ordered_by<value_at_extreme, Highest>(expect_ordered(request, 1),
                                               request.arguments[0].type);
}

template <bool Last>
bound_aggregate bind_end_value(const aggregate_request& request) {
  expect_arguments(request, 1);
  expect_no_distinct(request);
  bound_aggregate bound = aggregate_of<end_value<Last>>(request.arguments[0].type);
  bound.skips_nulls = !request.respect_nulls;
  return bound;
}

}  // namespace

bound_aggregate first_value_of(const aggregate_request& request) {
  return bind_end_value<false>(request);
}

void add_pick_aggregates(aggregate_catalog& catalog) {
  catalog.add_for_any_type("min", bind_extreme<false>);
  catalog.add_for_any_type("max", bind_extreme<true>);
  catalog.add("bool_and", bind_truth<false>);
  catalog.add("bool_or", bind_truth<true>);
  for (const char* name : {"arg_min", "min_by"})
    catalog.add_for_any_type(name, bind_value_at_extreme<false>);
  for (const char* name : {"arg_max", "max_by"})
    catalog.add_for_any_type(name, bind_value_at_extreme<true>);
  for (const char* name : {"first", "first_value"})
    catalog.add_for_any_type(name, bind_end_value<false>);
  for (const char* name : {"last", "last_value"})
    catalog.add_for_any_type(name, bind_end_value<true>);
}

}  // namespace cep

// The built-in aggregates, by family, and the checks that their binders share.
#pragma once

#include <cstddef>
#include <initializer_list>

#include "libcep/operators/aggregate/catalog.hpp"

namespace cep {

/// count, sum, avg, and the variances.
void add_sum_aggregates(aggregate_catalog& catalog);
/// Those that give one row's value: min, max, first, last, arg_min, arg_max, bool_and, bool_or.
void add_pick_aggregates(aggregate_catalog& catalog);
void add_quantile_aggregates(aggregate_catalog& catalog);
/// count_if, any_value, mode, approx_count_distinct, and those of two variables.
void add_everyday_aggregates(aggregate_catalog& catalog);
void add_moving_averages(aggregate_catalog& catalog);
/// array_agg and string_agg.
void add_collecting_aggregates(aggregate_catalog& catalog);

/// The sum, or else the mean, of a DECIMAL or a NUMBER.
bound_aggregate extended_sum(const aggregate_request& request, bool mean);
bound_aggregate first_value_of(const aggregate_request& request);

bound_aggregate count_distinct(data_type argument);
/// The sum, or else the mean, of the distinct values of a BIGINT or a DOUBLE.
bound_aggregate sum_distinct(data_type argument, bool mean);

/// For an aggregate to which the order of rows means nothing, and whose state has a `remove`.
inline bound_aggregate in_any_order(bound_aggregate bound) {
  bound.removes_any_row = true;
  return bound;
}

/// Each throws user_error unless the request is as its name says.
void expect_arguments(const aggregate_request& request, std::size_t count);
void expect_no_distinct(const aggregate_request& request);
data_type expect_type(const aggregate_request& request, std::size_t argument,
                      std::initializer_list<data_type> accepted);
data_type expect_ordered(const aggregate_request& request, std::size_t argument);

}  // namespace cep

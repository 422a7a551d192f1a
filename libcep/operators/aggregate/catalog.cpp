#include "libcep/operators/aggregate/catalog.hpp"

#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/operators/aggregate/builtin.hpp"
#include "libcep/operators/aggregate/user_aggregate.hpp"

namespace cep {
namespace {

std::string lower_case(std::string_view name) { return absl::AsciiStrToLower(std::string(name)); }

std::string list_of(std::initializer_list<data_type> types) {
  std::string list;
  for (const data_type& type : types) {
    if (!list.empty()) list += &type == types.end() - 1 ? " or " : ", ";
    list += to_string(type);
  }
  return list;
}

}  // namespace

aggregate_catalog::aggregate_catalog() {
  add_sum_aggregates(*this);
  add_pick_aggregates(*this);
  add_quantile_aggregates(*this);
  const auto released = binders_;
  add_everyday_aggregates(*this);
  add_moving_averages(*this);
  add_collecting_aggregates(*this);
  for (const auto& each : binders_) {
    if (!released.contains(each.first)) giving_way_.insert(each.first);
  }
}

void aggregate_catalog::add(std::string_view name, binder bind_call) {
  if (giving_way_.erase(lower_case(name)) > 0) {
    binders_.erase(lower_case(name));
    for_any_type_.erase(lower_case(name));
  }
  if (!binders_.emplace(lower_case(name), std::move(bind_call)).second) {
    throw user_error("there is already an aggregate named " + in_quotes(name));
  }
}

void aggregate_catalog::add_for_any_type(std::string_view name, binder bind_call) {
  add(name, std::move(bind_call));
  for_any_type_.insert(lower_case(name));
}

bool aggregate_catalog::takes_any_type(std::string_view name) const {
  return for_any_type_.contains(lower_case(name));
}

bool aggregate_catalog::gives_way(std::string_view name) const {
  return giving_way_.contains(lower_case(name));
}

bool aggregate_catalog::contains(std::string_view name) const {
  return binders_.contains(lower_case(name));
}

std::vector<std::string> aggregate_catalog::names() const {
  std::vector<std::string> known;
  known.reserve(binders_.size());
  for (const auto& entry : binders_) known.push_back(entry.first);
  return known;
}

bound_aggregate aggregate_catalog::bind(const aggregate_request& request) const {
  const auto found = binders_.find(lower_case(request.name));
  if (found == binders_.end()) {
    throw user_error("unknown aggregate " + in_quotes(request.name), request.where,
                     suggest(request.name, names()));
  }
  bound_aggregate bound = found->second(request);
  if (request.respect_nulls && bound.skips_nulls) {
    throw user_error(found->first + " does not take RESPECT NULLS", request.where);
  }
  bound.description = found->first + (request.distinct ? " distinct" : "") +
                      (request.respect_nulls ? " respect nulls" : "") + bound.description;
  return bound;
}

void expect_arguments(const aggregate_request& request, std::size_t count) {
  if (request.arguments.size() == count) return;
  throw user_error(fmt::format("{} takes {} argument{}, not {}", printable(request.name), count,
                               count == 1 ? "" : "s", request.arguments.size()),
                   request.where);
}

void expect_no_distinct(const aggregate_request& request) {
  if (!request.distinct) return;
  throw user_error(printable(request.name) + " does not take DISTINCT", request.where,
                   "count, sum, avg, array_agg and string_agg do");
}

data_type expect_type(const aggregate_request& request, std::size_t argument,
                      std::initializer_list<data_type> accepted) {
  const aggregate_argument& given = request.arguments[argument];
  if (std::find(accepted.begin(), accepted.end(), given.type) != accepted.end()) return given.type;
  const bool unread_number = given.type == data_type::varchar &&
                             std::count(accepted.begin(), accepted.end(), data_type::real) > 0;
  throw user_error(fmt::format("{} takes {}, not {}", printable(request.name), list_of(accepted),
                               to_string(given.type)),
                   given.where.line > 0 ? given.where : request.where,
                   unread_number ? "if the text holds numbers, write CAST(... AS DOUBLE)" : "");
}

data_type expect_ordered(const aggregate_request& request, std::size_t argument) {
  if (const data_type type = request.arguments[argument].type; !is_plain(type)) return type;
  return expect_type(request, argument,
                     {data_type::boolean, data_type::bigint, data_type::real, data_type::varchar,
                      data_type::timestamp, data_type::interval});
}

aggregate_catalog::binder detail::with_signature(std::vector<data_type> parameters,
                                                 bound_aggregate function) {
  return [parameters = std::move(parameters),
          function = std::move(function)](const aggregate_request& request) {
    expect_arguments(request, parameters.size());
    expect_no_distinct(request);
    bound_aggregate bound = function;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (parameters[i] != data_type::real) {
        expect_type(request, i, {parameters[i]});
      } else if (expect_type(request, i, {data_type::bigint, data_type::real}) != parameters[i]) {
        bound.widened.push_back(i);
      }
    }
    return bound;
  };
}

}  // namespace cep

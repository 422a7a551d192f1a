#include "libcep/flow/registry.hpp"

#include <utility>

#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

template <class Type>
void add_type(registry::by_name<Type>& types, Type type) {
  const std::string name = type.name;
  if (!types.emplace(name, std::move(type)).second) {
    throw user_error("the type " + in_quotes(name) + " is registered twice");
  }
}

template <class Type, class Connector>
void remake_types(registry::by_name<Type>& types, const std::vector<Connector>& connectors,
                  const format_list& formats) {
  for (const Connector& connector : connectors) {
    Type type = connector(formats);
    Type& earlier = types.at(type.name);
    earlier = std::move(type);
  }
}

}  // namespace

std::size_t stage_input::require(std::string_view column_name, data_type type) const {
  const auto index = find_column(columns, column_name);
  if (!index) {
    throw user_error("the input " + in_quotes(name) + " has no column " + in_quotes(column_name),
                     where, suggest(column_name, column_names(columns)));
  }
  if (columns[*index].type != type) {
    throw user_error("the column " + in_quotes(column_name) + " of " + in_quotes(name) + " is " +
                         std::string(to_string(columns[*index].type)) + ", and has to be " +
                         std::string(to_string(type)),
                     where);
  }
  return *index;
}

void registry::add_source(source_type type) { add_type(sources_, std::move(type)); }
void registry::add_stage(stage_type type) { add_type(stages_, std::move(type)); }
void registry::add_sink(stage_type type) { add_type(sinks_, std::move(type)); }

void registry::add_format(format_type format) {
  for (const format_type& each : formats_) {
    if (each.name != format.name) continue;
    throw user_error("the format " + in_quotes(format.name) + " is registered twice");
  }
  // A connector may refuse the format, and the registry then stays as it was.
  registry changed = *this;
  changed.formats_.push_back(std::move(format));
  remake_types(changed.sources_, source_connectors_, changed.formats_);
  remake_types(changed.sinks_, sink_connectors_, changed.formats_);
  *this = std::move(changed);
}

void registry::add_source(source_connector connector) {
  add_type(sources_, connector(formats_));
  source_connectors_.push_back(std::move(connector));
}

void registry::add_sink(sink_connector connector) {
  add_type(sinks_, connector(formats_));
  sink_connectors_.push_back(std::move(connector));
}

}  // namespace cep

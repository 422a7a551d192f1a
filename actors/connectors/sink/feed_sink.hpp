// What the built-in sinks have beyond cep/connector.hpp: rows that are addressed, named or refused
// one by one.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "actors/connectors/sink/queued_rows.hpp"
#include "cep/connector.hpp"

namespace cep {

/// From sink_client::deliver: the peer will never take the payload's first row.
class refused_row : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What a sink's client does, and so which settings the sink has.
struct sink_abilities {
  /// `on_refusal`: it throws refused_row.
  bool tells_refusals = false;
  /// `topic_column` and `key`: it reads each row's address.
  bool has_topics = false;
  bool has_keys = false;
  /// It names rows to the peer by their series and number.
  bool names_rows = false;
  /// After a crash it leaves out the rows that the peer has.
  bool is_exactly_once = false;
  /// If its peer takes only one format: that one, and then the sink has no `format`.
  format_type (*own_format)() = nullptr;
};

sink_connector feed_sink_type(std::string name, std::string description,
                              std::vector<setting_spec> accepts,
                              std::function<sink_client_plan(const stage_setup&)> plan,
                              sink_abilities can);

}  // namespace cep

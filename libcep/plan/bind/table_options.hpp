// The options of CREATE TABLE, ours or Flink's, as the settings of a source or a sink.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "libcep/flow/settings.hpp"
#include "libcep/sql/syntax_tree.hpp"

namespace cep {

enum class table_role : std::uint8_t { source, sink };

struct table_setting {
  std::string key;
  /// Text, or a list of it.
  setting_value value;
  location key_place;
  location value_place;
};

struct table_connector {
  /// The type of source or sink.
  sql::identifier type;
  std::vector<table_setting> settings;
  /// For a sink: whether it can follow rows that are taken back.
  bool takes_changes = false;
};

/// Throws user_error for an option that asks for what is never done. One that the type does not
/// know is passed on, for the type to refuse.
table_connector connector_of(const sql::create_table& table, table_role role,
                             const std::function<void(const diagnostic&)>& warn = {});

}  // namespace cep

// The columns of the streams that are made both of sensor rows and of optical positions.
#pragma once

#include "apps/soccer/planning.hpp"

namespace cep::soccer {

inline schema hit_columns() {
  return {{"query", data_type::varchar}, sample_ts(), {"player_id"}, {"ball"}, {"x"}, {"y"}, {"z"}};
}

inline schema contact_tick_columns() {
  return {tick_ts(),   {"match_second"}, {"player_id"}, {"team", data_type::varchar},
          {"time_ns"}, {"hits"}};
}

inline schema shot_columns() {
  schema columns = {{"query", data_type::varchar}, {"shot_id"}, sample_ts(), {"player_id"}};
  for (const char* name : {"x", "y", "z", "v", "vx", "vy", "vz", "a", "ax", "ay", "az"}) {
    columns.push_back({name});
  }
  return columns;
}

/// Those that say whose map a row is of, and then these.
inline schema heat_map_columns(const schema& cells = {{"cell_times", data_type::map}}) {
  schema columns = {{"query", data_type::varchar},
                    {"grid", data_type::varchar},
                    {"win", data_type::varchar},
                    tick_ts(),
                    {"player_id"}};
  columns.insert(columns.end(), cells.begin(), cells.end());
  return columns;
}

}  // namespace cep::soccer

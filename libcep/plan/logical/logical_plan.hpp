// The logical plan of a whole topology. Its parts read each other through scans of named streams,
// so a walk over nodes stays within one part however long a chain of queries is.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/flow/settings.hpp"
#include "libcep/plan/logical/plan_node.hpp"

namespace cep {

/// What a reader needs to know of a named stream.
struct plan_stream {
  std::string name;
  schema columns;
  row_facts facts;
  bool is_query_result = false;
  /// For a source: its column with the time of arrival, if it has one.
  std::string arrival_time;
  /// For changes: the rows that they are the changes of.
  node_ptr changed;
};

/// What a part gives out.
struct plan_result {
  std::string name;
  /// After choose_reading_orders: the rows as they arrive, and `by_time` has them by time. The two
  /// are one node if that makes no difference.
  node_ptr node;
  node_ptr by_time;
  /// See plan_stream.
  node_ptr changed;
};

/// A source, stage, query or sink.
struct plan_part {
  std::string name;
  /// For a query, those with INTO and then its own. Any other part has one, with its one node.
  std::vector<plan_result> results;
  /// For a query: of each keyed stage, and where it is if the user has asked for several.
  std::uint32_t instances = 1;
  std::optional<location> asks_for_instances;
};

class logical_plan {
 public:
  /// Each of these adds a part and names its streams. They throw user_error if a name is taken.
  ///
  /// `stages` holds what source_type::add has added to an empty graph.
  void add_source(const std::string& name, graph stages, const settings& values);
  /// A stage or sink. Its outputs are NAME.OUTPUT, and the first also NAME.
  void add_registered(const std::string& name, registered_op added, std::vector<node_ptr> scans);
  /// Its streams are its results and NAME.rejected.
  void add_query(plan_part query);

  /// Lets parts read the streams of the graph that they will be lowered into.
  void name_streams_of(const graph& stages);

  /// The stream of exactly this name, or else one whose name differs only in letter case.
  const plan_stream* find_stream(std::string_view name) const;
  std::vector<std::string> stream_names() const;

  /// Each after those that it reads. A rewrite may replace nodes, but keeps each result's columns.
  std::vector<plan_part> parts;

 private:
  void name_stream(plan_stream stream);

  std::map<std::string, plan_stream, std::less<>> streams_;
  std::map<std::string, std::string, std::less<>> names_in_lower_case_;
};

/// `written` is the stream's name as its reader has it.
node_ptr make_scan(const plan_stream& stream, std::string written);

}  // namespace cep

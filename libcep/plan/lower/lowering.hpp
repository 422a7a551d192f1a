// Turns the parts of a rewritten plan into the stages of a graph.
#pragma once

#include <functional>
#include <vector>

#include "libcep/plan/logical/logical_plan.hpp"
#include "libcep/plan/logical/provenance.hpp"

namespace cep {

/// The graph's shape does not depend on the number of instances, so neither does the output. Every
/// stage of a query is left out of the run unless something reads it.
class lowering {
 public:
  lowering(graph& stages, std::function<void(const diagnostic&)> warn);

  /// Adds the part's stages and names its streams, after those of the parts that it reads. Throws
  /// user_error if the graph refuses a stage.
  void add(const plan_part& part);

 private:
  class query_stages;

  void add_source(const source_op& op);
  void add_registered(const std::string& name, const plan_node& node);
  void add_query(const plan_part& query);
  stream_id scanned(const scan_op& scan) const;
  /// A guess at the stream's rows for each row that the sources read.
  double share_of(stream_id stream);

  graph& stages_;
  std::function<void(const diagnostic&)> warn_;
  provenance provenance_;
  /// For each output of the graph's first so many stages.
  std::vector<std::vector<double>> shares_;
};

}  // namespace cep

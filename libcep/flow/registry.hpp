// The formats and the types of source, stage and sink that a topology can name, built-in and
// user-written alike.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "libcep/flow/graph.hpp"
#include "libcep/flow/settings.hpp"

namespace cep {

struct stage_input {
  /// The stream's name as the user wrote it, and where.
  std::string name;
  location where;
  schema columns;
  bool timed = true;

  /// The index of a column that the stage needs. Throws user_error if there is none of that type.
  std::size_t require(std::string_view column_name, data_type type) const;
};

class expression;

/// What a type is given to plan one source, stage or sink.
struct stage_setup {
  std::string name;
  settings values;
  std::vector<stage_input> inputs;
  /// `threads` is never 0 here.
  engine_options options;
  /// False under `cep check` and `cep explain`, where an input that is not there yet need only be a
  /// warning; and on the hosts that a source or sink is not placed on.
  bool will_run = true;
  std::function<void(const diagnostic&)> warn;
  /// A source that must read its input to be planned does so in `look`, which returns what it
  /// found. This gives those bytes back. It does not call `look` if they are known from elsewhere:
  /// from the host that has the input, or from a checkpoint.
  std::function<std::string(const std::function<std::string()>& look)> learn =
      [](const std::function<std::string()>& look) { return look(); };
  /// For the engine's own sources: reads SQL as an expression over the columns, or throws
  /// user_error.
  std::function<expression(std::string_view sql, const schema& columns, const location& where)>
      bind_expression;
};

/// Also describes a sink, whose plan has no outputs.
struct stage_type {
  std::string name;
  std::string description;
  std::vector<setting_spec> accepts;
  /// Throws user_error if the settings or inputs do not suit. A plan that is `keyed` but lists no
  /// keys takes them from the topology's `partition_by`.
  std::function<stage_plan(const stage_setup&)> plan;
  /// If not, each column of its inputs comes as its plain_type.
  bool takes_any_type = false;
};

struct source_type {
  std::string name;
  std::string description;
  std::vector<setting_spec> accepts;
  /// Adds the source's stages, the first of them under the source's own name, and names its
  /// streams: NAME, NAME.late and NAME.rejected. Throws user_error if the settings do not suit.
  std::function<void(const stage_setup&, graph&)> add;
};

class format_reader;
class format_writer;

/// A way to write rows as bytes. make_format makes one.
struct format_type {
  std::string name;
  /// Its name in messages: "JSON Lines".
  std::string title;
  /// The endings of the file names that choose it, in lower case: ".csv".
  std::vector<std::string> endings;
  /// Null if it is only written, or only read.
  std::shared_ptr<const format_reader> reader;
  std::shared_ptr<const format_writer> writer;
};

using format_list = std::vector<format_type>;

/// A type that carries any format. It is made anew whenever a format is added.
using source_connector = std::function<source_type(const format_list&)>;
using sink_connector = std::function<stage_type(const format_list&)>;

class registry {
 public:
  template <class Type>
  using by_name = std::map<std::string, Type, std::less<>>;

  /// Each throws user_error if the name is taken.
  void add_source(source_type type);
  void add_stage(stage_type type);
  void add_sink(stage_type type);
  /// These also refuse a format's setting whose name a connector uses for something else.
  void add_format(format_type format);
  void add_source(source_connector connector);
  void add_sink(sink_connector connector);

  const by_name<source_type>& sources() const { return sources_; }
  const by_name<stage_type>& stages() const { return stages_; }
  const by_name<stage_type>& sinks() const { return sinks_; }
  const format_list& formats() const { return formats_; }

 private:
  by_name<source_type> sources_;
  by_name<stage_type> stages_;
  by_name<stage_type> sinks_;
  format_list formats_;
  std::vector<source_connector> source_connectors_;
  std::vector<sink_connector> sink_connectors_;
};

}  // namespace cep

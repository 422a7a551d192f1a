// Runs queries inside a program. Describe the run, start it, push rows, and finish:
//
//     cep::engine engine;
//     auto trades = engine.add_stream("trades", {{"code", varchar}, {"price", real}});
//     engine.add_query("big", "SELECT * FROM trades WHERE price > 500");
//     engine.subscribe("big", [](const cep::row_view& row) { ... });
//     engine.start();
//     trades.push("IBM", 512.5);
//     const cep::run_result result = engine.finish();
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "cep/input_stream.hpp"
#include "cep/listener.hpp"
#include "cep/row_view.hpp"
#include "libcep/expr/function_failure.hpp"
#include "libcep/expr/scalar_function.hpp"
#include "libcep/flow/registry.hpp"
#include "libcep/flow/run_result.hpp"
#include "libcep/migration/reload_plan.hpp"
#include "libcep/operators/aggregate/user_aggregate.hpp"
#include "libcep/plan/fluent.hpp"

namespace cep {

/// A topology's keys, with their values as text and a list's items separated by commas:
/// {{"path", "trades.csv"}, {"delay", "2s"}}.
using setting_texts = std::map<std::string, std::string>;

/// The calls up to start() describe one topology, in any order. Made after start(), they take
/// effect together at the next reload(). Make them, and those two, from one thread. An engine runs
/// once.
class engine {
 public:
  explicit engine(const engine_options& options = {});
  /// Stops the run and waits for it. A failure that wait() has not reported becomes a warning.
  ~engine();
  engine(engine&&) noexcept;
  engine& operator=(engine&&) noexcept;

  /// A source that the program pushes rows into. NAME.late and NAME.rejected hold those left out.
  input_stream add_stream(const std::string& name, schema columns,
                          const stream_options& options = {});
  /// A source that reads an Arrow stream once, to its end, as it would a file. It takes the stream
  /// even if it throws, and calls it from a thread of its own.
  void add_arrow_source(const std::string& name, ArrowArrayStream* stream,
                        const stream_options& options = {});

  /// A query, which reads any other part by its name.
  void add_query(const std::string& name, const std::string& sql);
  void add_query(const std::string& name, const query& built);

  /// What [sources.NAME], [stages.NAME] and [sinks.NAME] are in a topology.
  void add_source(const std::string& name, const std::string& type, const setting_texts& values);
  void add_stage(const std::string& name, const std::string& type, const setting_texts& values);
  void add_sink(const std::string& name, const std::string& type, const setting_texts& values);

  /// Adds all that a topology file holds. A key that it sets replaces the one set before.
  void add_topology(const std::string& path);
  /// Changes a key as `cep run --set` does: "sources.reader.path=match.csv".
  void set(const std::string& assignment);

  /// Calls back with each row of a stream, in order, on a thread that does nothing else. A slow
  /// callback holds the run back, and one that throws fails it.
  /// Gives the subscription's name, for remove.
  std::string subscribe(const std::string& stream, std::function<void(const row_view&)> callback);
  /// The same for a batch at a time, which the callback may keep.
  std::string subscribe_batches(const std::string& stream,
                                std::function<void(const schema&, const batch&)> callback);
  /// The same, but columns keep their own types and do not come as their plain_type; and it is also
  /// told of the columns and of the end.
  std::string listen(const std::string& stream, listener told);
  /// Fills `out` with an Arrow stream of the rows, to be read after start(). The run waits for its
  /// reader, and fails if it is released before its last row.
  std::string subscribe_arrow(const std::string& stream, ArrowArrayStream* out);

  /// Takes out a source, stage, query, sink or subscription. To change one, remove it and add it
  /// again. A pushed stream cannot be removed, since it may hold rows: close it instead.
  void remove(const std::string& name);

  /// See make_function and make_aggregate.
  void add_function(const std::string& name, scalar_function function);
  void add_aggregate(const std::string& name, aggregate_catalog::binder aggregate);
  /// The types of source, stage and sink, to which a program may add its own.
  registry& types();

  /// Takes the warnings, such as the first late rows, in place of spdlog. It is called from any
  /// thread, and can be set only before start().
  void on_warning(std::function<void(const std::string&)> handler);

  /// Checks everything and starts the threads. Throws one user_error with every mistake, or
  /// run_error if an input cannot be read; the streams are then closed. With [checkpoints], it
  /// resumes from the newest one.
  void start();
  /// Switches to what is now described, at one point in the stream, keeping what state it can. If
  /// it throws user_error, the run goes on as it was and the changes are forgotten. Not for a
  /// callback.
  reload_report reload();

  /// Whether the run has started, and has [checkpoints].
  bool takes_checkpoints() const;
  /// How many of a pushed stream's rows, counted over all runs, are in a committed checkpoint.
  /// After start(), push from that row on. Any thread may call it.
  std::uint64_t checkpointed_rows(const std::string& stream) const;

  /// Sources read no more, streams close, and what they have taken flows to the end. It does not
  /// wait, and any thread may call it, a callback's too. With [checkpoints], it takes a last one
  /// instead, and closes no window.
  void stop();
  /// Waits until every source has ended and every callback has returned. Not for a callback.
  [[nodiscard]] run_result wait();
  /// Whether the run ended within that time, so that wait() would not wait. Any thread may call it.
  bool wait_for(std::chrono::milliseconds timeout);
  /// Closes the streams, and waits.
  [[nodiscard]] run_result finish();

 private:
  class state;
  std::unique_ptr<state> state_;
};

}  // namespace cep

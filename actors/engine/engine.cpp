// The engine fills in a topology, so that it is checked, planned and placed as a file's would be.
// Each pushed stream and each subscriber has a type of its own, which holds its queue or callback.

#include "cep/engine.hpp"

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "actors/connectors/builtin_types.hpp"
#include "actors/coordinator/live_topology.hpp"
#include "actors/engine/arrow_source.hpp"
#include "actors/engine/arrow_subscription.hpp"
#include "actors/engine/pushed_source.hpp"
#include "actors/engine/subscriber.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/plan/catalog.hpp"
#include "libcep/plan/rules/rule_compiler.hpp"
#include "libcep/topology/load.hpp"

namespace cep {
namespace {

constexpr const char* pushed_type = "pushed.";

struct subscription {
  listener told;
  bool takes_any_type = false;
};

topology_entry text_entry(const std::string& key, const std::string& text) {
  return {.key = key, .value = text, .spelling = text};
}

const topology_table* find_table(const std::vector<topology_table>& tables,
                                 const std::string& name) {
  const auto found = std::find_if(tables.begin(), tables.end(),
                                  [&](const topology_table& each) { return each.name == name; });
  return found == tables.end() ? nullptr : &*found;
}

topology_table& add_table(std::vector<topology_table>& tables, const std::string& name,
                          const setting_texts& values) {
  if (find_table(tables, name) != nullptr) {
    throw user_error(in_quotes(name) + " is defined twice", {}, "to change it, remove it first");
  }
  topology_table& table = table_named(tables, name, {});
  for (const auto& [key, text] : values) table.put(text_entry(key, text));
  return table;
}

void add_typed_table(std::vector<topology_table>& tables, const std::string& name,
                     const std::string& type, const setting_texts& values) {
  add_table(tables, name, values).put(text_entry("type", type));
}

}  // namespace

class engine::state {
 public:
  explicit state(const engine_options& options) : options_(options) {
    // Written as keys, these are held to the ranges that a topology's are.
    written_.engine.put(text_entry("batch_rows", std::to_string(options.batch_rows)));
    written_.engine.put(text_entry("credits", std::to_string(options.credits)));
    written_.engine.put(text_entry("threads", std::to_string(options.threads)));
  }

  state(const state&) = delete;
  state& operator=(const state&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): wait throws only if the engine was never started.
  ~state() {
    stop();
    if (!live_) close_streams();
    if (!live_ || reported_) return;
    for (const std::string& failure : wait().failures) warn_("the run failed: " + failure);
  }

  topology& written() {
    changed_ = true;
    return written_;
  }
  registry& types() { return types_; }
  catalog& functions() { return functions_; }

  void on_warning(run::warning_handler handler) {
    refuse_if_started();
    warn_ = handler ? std::move(handler) : log_warning;
  }

  void add_stream(const std::string& name, pushed_source source) {
    source.type.name = pushed_type + std::to_string(queues_.size());
    add_typed_table(written().sources, name, source.type.name, {{stream_shape_key, source.shape}});
    types_.add_source(std::move(source.type));
    const std::lock_guard lock(mutex_);
    queues_.push_back(std::move(source.queue));
  }

  void add_arrow_source(const std::string& name, arrow_source source) {
    source.type.name = "arrow." + std::to_string(arrow_sources_added_++);
    add_typed_table(written().sources, name, source.type.name, {{stream_shape_key, source.shape}});
    types_.add_source(std::move(source.type));
  }

  std::string add_subscriber(const std::string& stream, subscription added) {
    const std::string number = std::to_string(++subscribers_added_);
    std::string name = subscribers_added_ == 1 ? "subscriber" : "subscriber_" + number;
    topology_table& table = add_table(written().sinks, name, {{"type", name}});
    table.put({.key = "input", .value = std::vector{stream}, .item_places = {location()}});
    callbacks_[name] = std::move(added);
    return name;
  }

  void start() {
    refuse_if_started();
    // A callback may push, or stop the run, before the run's constructor has returned.
    settle();
    try {
      const compile_options options{
          .cores = available_cores(),
          .warn = [this](const diagnostic& each) { warn_(each.message); },
          .functions = &functions_,
          .defaults = options_,
          // Planning may call the program's functions, so it stays on its thread.
          .rules = std::make_shared<rule_sets::rule_compiler>()};
      auto started = std::make_unique<live_topology>([this] { return prepare_compile(); },
                                                     compiled_types_, options, warn_);
      if (const auto& resumed = started->resumed();
          resumed && (resumed->had_finished || resumed->has_changes())) {
        warn_(describe(*resumed));
      }
      const std::lock_guard lock(mutex_);
      live_ = std::move(started);
      if (live_->resumed()) take_up(*live_->resumed());
      if (stopping_) stop_running();
    } catch (...) {
      close_streams();
      throw;
    }
  }

  reload_report reload() {
    live_topology& current = live();
    try {
      reload_report report = current.reload();
      settle();
      for (const std::string& line : report.warnings) warn_(line);
      return report;
    } catch (...) {
      written_ = *settled_;
      close_streams(settled_streams_);
      settle();
      throw;
    }
  }

  void close_streams(std::size_t first = 0) {
    const std::lock_guard lock(mutex_);
    for (std::size_t i = first; i < queues_.size(); ++i) queues_[i]->close();
  }

  void stop() {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    if (live_) stop_running();
  }

  bool takes_checkpoints() {
    const std::lock_guard lock(mutex_);
    return live_ && live_->takes_checkpoints();
  }

  std::uint64_t checkpointed_rows(const std::string& name) {
    const std::lock_guard lock(mutex_);
    if (const push_queue* queue = find_queue(name)) return queue->checkpointed_rows();
    throw user_error("there is no pushed stream " + in_quotes(name));
  }

  run_result finish() {
    if (live_) close_streams();
    if (live_ && changed_) warn_("the engine was changed after it started, but not reloaded");
    return wait();
  }

  live_topology& live() {
    if (!live_) throw user_error("the engine is not running", {}, "call start() first");
    return *live_;
  }

  run_result wait() {
    const std::lock_guard lock(waiting_);
    if (reported_) return *reported_;
    reported_ = live().wait();
    // A stream that has ended has no stage left to hear of the last checkpoint.
    const std::lock_guard streams(mutex_);
    for (const owner_report& each : reported_->reports) {
      push_queue* queue = live_->is_saved() ? find_queue(each.name) : nullptr;
      if (queue != nullptr) queue->note_checkpoint(each.report.rows_read);
    }
    return *reported_;
  }

 private:
  // The next three are called with the mutex held.

  /// A name comes twice if a reload that added it was refused.
  push_queue* find_queue(const std::string& name) const {
    const auto found = std::find_if(queues_.rbegin(), queues_.rend(),
                                    [&](const auto& each) { return each->name() == name; });
    return found == queues_.rend() ? nullptr : found->get();
  }

  void take_up(const resume_report& resumed) {
    for (const auto& [source, rows] : resumed.resumed_at) {
      push_queue* queue = find_queue(source);
      if (queue == nullptr) continue;
      queue->note_checkpoint(rows);
      // It had been closed before the checkpoint.
      if (!queue->has_had_consumer()) queue->close();
    }
  }

  /// A stream that was closed before a last checkpoint would end there, and close its windows.
  void stop_running() {
    if (live_->takes_checkpoints()) return live_->stop();
    for (const auto& queue : queues_) queue->close();
    live_->running().stop();
  }

  void refuse_if_started() const {
    if (settled_) throw user_error("the engine has already started");
  }

  /// Subscriptions' types are made anew for each compile, so that those that are gone leave
  /// nothing.
  const topology& prepare_compile() {
    compiled_types_ = types_;
    for (const auto& each : callbacks_) {
      const auto plan = [told = each.second.told](const stage_setup& setup) {
        return plan_subscriber(setup.inputs.front(), told);
      };
      compiled_types_.add_sink(
          {.name = each.first, .plan = plan, .takes_any_type = each.second.takes_any_type});
    }
    return written_;
  }

  /// Notes that what is described is what runs.
  void settle() {
    settled_ = written_;
    changed_ = false;
    settled_streams_ = queues_.size();
    for (const auto& queue : queues_) queue->open();
    std::erase_if(callbacks_, [this](const auto& each) {
      return find_table(written_.sinks, each.first) == nullptr;
    });
  }

  engine_options options_;
  topology written_;
  registry types_ = builtin_types();
  registry compiled_types_;
  catalog functions_;
  run::warning_handler warn_ = log_warning;
  std::map<std::string, subscription> callbacks_;
  std::size_t subscribers_added_ = 0;
  std::size_t arrow_sources_added_ = 0;
  /// What a reload that fails goes back to; nothing before the start.
  std::optional<topology> settled_;
  std::size_t settled_streams_ = 0;
  bool changed_ = false;

  /// Guards what stop() reads.
  std::mutex mutex_;
  std::vector<std::shared_ptr<push_queue>> queues_;
  bool stopping_ = false;
  std::mutex waiting_;
  std::optional<run_result> reported_;
  std::unique_ptr<live_topology> live_;
};

engine::engine(const engine_options& options) : state_(std::make_unique<state>(options)) {}
engine::~engine() = default;
engine::engine(engine&&) noexcept = default;
engine& engine::operator=(engine&&) noexcept = default;

input_stream engine::add_stream(const std::string& name, schema columns,
                                const stream_options& options) {
  pushed_source source = make_pushed_source(name, std::move(columns), options);
  input_stream stream(source.queue);
  state_->add_stream(name, std::move(source));
  return stream;
}

void engine::add_arrow_source(const std::string& name, ArrowArrayStream* stream,
                              const stream_options& options) {
  state_->add_arrow_source(name, make_arrow_source(name, stream, options));
}

void engine::add_query(const std::string& name, const std::string& sql) {
  topology_entry text = text_entry("sql", sql);
  text.value_place = start_of_text(name, sql);
  add_table(state_->written().queries, name, {}).put(std::move(text));
}

void engine::add_query(const std::string& name, const query& built) {
  add_table(state_->written().queries, name, {}).script =
      std::make_shared<const sql::script>(built.script());
}

void engine::add_source(const std::string& name, const std::string& type,
                        const setting_texts& values) {
  add_typed_table(state_->written().sources, name, type, values);
}

void engine::add_stage(const std::string& name, const std::string& type,
                       const setting_texts& values) {
  add_typed_table(state_->written().stages, name, type, values);
}

void engine::add_sink(const std::string& name, const std::string& type,
                      const setting_texts& values) {
  add_typed_table(state_->written().sinks, name, type, values);
}

void engine::add_topology(const std::string& path) {
  state_->written() = load_topology(path, state_->written());
}

void engine::set(const std::string& assignment) { apply_override(state_->written(), assignment); }

std::string engine::subscribe(const std::string& stream,
                              std::function<void(const row_view&)> callback) {
  return subscribe_batches(
      stream, [callback = std::move(callback)](const schema& columns, const batch& rows) {
        for (const row_index row : rows.rows()) callback({columns, rows, row});
      });
}

std::string engine::subscribe_batches(const std::string& stream,
                                      std::function<void(const schema&, const batch&)> callback) {
  return state_->add_subscriber(stream, {{.on_batch = std::move(callback)}, false});
}

std::string engine::listen(const std::string& stream, listener told) {
  return state_->add_subscriber(stream, {std::move(told), true});
}

std::string engine::subscribe_arrow(const std::string& stream, ArrowArrayStream* out) {
  arrow_subscription made = make_arrow_subscription();
  std::string name = listen(stream, std::move(made.writer));
  made.reader.move_to(out);
  return name;
}

void engine::remove(const std::string& name) {
  topology& written = state_->written();
  std::vector<std::string> names;
  for (auto* tables : {&written.sources, &written.stages, &written.queries, &written.sinks}) {
    for (const topology_table& each : *tables) names.push_back(each.name);
    const topology_table* found = find_table(*tables, name);
    if (found == nullptr) continue;
    if (const auto* type = found->find("type");
        type != nullptr && type->spelling.starts_with(pushed_type)) {
      throw user_error("the stream " + in_quotes(name) + " cannot be removed", {}, "close it");
    }
    tables->erase(tables->begin() + (found - tables->data()));
    return;
  }
  throw user_error("there is no " + in_quotes(name) + " to remove", {}, suggest(name, names));
}

void engine::add_function(const std::string& name, scalar_function function) {
  state_->functions().scalars.add(name, std::move(function));
}

void engine::add_aggregate(const std::string& name, aggregate_catalog::binder aggregate) {
  state_->functions().aggregates.add(name, std::move(aggregate));
}

registry& engine::types() { return state_->types(); }

void engine::on_warning(std::function<void(const std::string&)> handler) {
  state_->on_warning(std::move(handler));
}

void engine::start() { state_->start(); }
reload_report engine::reload() { return state_->reload(); }
std::uint64_t engine::checkpointed_rows(const std::string& stream) const {
  return state_->checkpointed_rows(stream);
}
bool engine::takes_checkpoints() const { return state_->takes_checkpoints(); }
void engine::stop() { state_->stop(); }
run_result engine::wait() { return state_->wait(); }
bool engine::wait_for(std::chrono::milliseconds timeout) {
  return state_->live().running().wait_for(timeout);
}
run_result engine::finish() { return state_->finish(); }

}  // namespace cep

#include "actors/coordinator/run.hpp"

#include <utility>

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "actors/coordinator/driver.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

deployment deploy(wiring actors, const placement& threads, const engine_options& options,
                  node_setup& nodes, const checkpoint_setup& checkpoints) {
  return {std::make_shared<const wiring>(std::move(actors)),
          threads,
          options,
          std::move(nodes.serialised_topology),
          std::move(nodes.plan),
          checkpoints.store ? std::optional(checkpoints.every) : std::nullopt,
          checkpoints.sources};
}

}  // namespace

/// spdlog's default logger writes to standard output, where results go, so it is used only if the
/// program has put one of its own in that place.
void log_warning(const std::string& line) {
  if (const auto chosen = spdlog::default_logger(); chosen && !chosen->name().empty()) {
    return chosen->warn(line);
  }
  static spdlog::logger fallback("cep", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  fallback.warn(line);
}

run::run(wiring actors, const placement& threads, const engine_options& options,
         warning_handler warn, starting_point from, node_setup nodes,
         const checkpoint_setup& checkpoints)
    : driver_(std::make_unique<driver>(std::move(warn), checkpoints.store)) {
  driver_->start(deploy(std::move(actors), threads, options, nodes, checkpoints), std::move(from),
                 nodes.nodes);
}

run::~run() {
  driver_->read(std::mem_fn(&coordinator::takes_checkpoints)) ? shut_down() : stop();
  driver_->wait_for(std::nullopt);
}

void run::stop() { driver_->tell(events::stop{}); }

void run::halt() { driver_->tell(events::halt{}); }

void run::shut_down() { driver_->tell(events::shut_down{}); }

bool run::wait_for(std::chrono::milliseconds timeout) { return driver_->wait_for(timeout); }

run_result run::wait() {
  driver_->wait_for(std::nullopt);
  return driver_->read(std::mem_fn(&coordinator::result));
}

bool run::is_saved() const { return driver_->read(std::mem_fn(&coordinator::is_saved)); }

reload_report run::reload(wiring actors, const placement& threads, const engine_options& options,
                          node_setup nodes, const checkpoint_setup& checkpoints,
                          const std::set<std::string>& edited_tables) {
  return driver_->reload(deploy(std::move(actors), threads, options, nodes, checkpoints),
                         nodes.nodes, edited_tables);
}

reload_report run::read_again(const std::set<std::string>& edited_tables,
                              std::shared_ptr<const source_notes> sources) {
  deployment same =
      driver_->read([](const coordinator& machine) { return machine.generation().graph(); });
  // Those who watch the run know a new generation by this.
  same.actors = std::make_shared<const wiring>(*same.actors);
  same.sources = std::move(sources);
  return driver_->reload(std::move(same), nullptr, edited_tables);
}

reload_report run::preview_reload(const wiring& actors, const placement& threads,
                                  const std::set<std::string>& edited_tables) const {
  deployment next{std::make_shared<const wiring>(actors), threads};
  return driver_->read([&](const coordinator& machine) {
    next.options = machine.generation().graph().options;
    return machine.preview(next, edited_tables);
  });
}

std::shared_ptr<const wiring> run::actors() const {
  return driver_->read(
      [](const coordinator& machine) { return machine.generation().graph().actors; });
}

std::set<std::string> run::finished_stages() const {
  return driver_->read(
      [](const coordinator& machine) { return machine.generation().finished_stages(); });
}

std::optional<double> run::progress() const { return driver_->progress(); }

run_status run::status() const { return driver_->status(); }

tap_handle run::tap(const std::string& stream_name, tap_handler handler) {
  const auto now = actors();
  if (now->stages().find_stream(stream_name) == nullptr) {
    throw user_error("there is no stream " + in_quotes(stream_name), {},
                     suggest(stream_name, now->stages().stream_names()));
  }
  return driver_->tap(stream_name, std::move(handler));
}

}  // namespace cep

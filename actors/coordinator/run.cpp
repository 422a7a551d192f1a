#include "actors/coordinator/run.hpp"

#include <utility>

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "actors/coordinator/coordinator.hpp"

namespace cep {
namespace {

deployment deploy(wiring actors, const placement& threads, const engine_options& options,
                  const node_setup& nodes) {
  return {std::make_shared<const wiring>(std::move(actors)), threads, options,
          nodes.serialised_topology};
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
         warning_handler warn, const starting_point& from, node_setup nodes)
    : state_(std::make_unique<coordinator>(std::move(warn))) {
  deployment graph = deploy(std::move(actors), threads, options, nodes);
  state_->start(std::move(graph), from, std::move(nodes));
}

run::~run() {
  stop();
  state_->wait_for(std::nullopt);
}

void run::stop() { state_->stop(); }

void run::halt() { state_->halt(); }

std::optional<saved_run> run::save(save_mode mode) { return state_->save(mode); }

bool run::wait_for(std::chrono::milliseconds timeout) { return state_->wait_for(timeout); }

run_result run::wait() {
  state_->wait_for(std::nullopt);
  return state_->result();
}

reload_report run::reload(wiring actors, const placement& threads, const engine_options& options,
                          node_setup nodes) {
  deployment graph = deploy(std::move(actors), threads, options, nodes);
  return state_->reload(std::move(graph), std::move(nodes));
}

reload_report run::preview_reload(const wiring& actors, const placement& threads) const {
  return state_->plan(actors, threads);
}

std::shared_ptr<const wiring> run::actors() const { return state_->actors(); }

std::optional<double> run::progress() const { return state_->progress(); }

run_status run::status() const { return state_->status(); }

tap_handle run::tap(const std::string& stream_name, tap_handler handler) {
  return state_->tap(stream_name, std::move(handler));
}

}  // namespace cep

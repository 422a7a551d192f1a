#include "actors/cluster/node_server.hpp"

#include <chrono>
#include <future>
#include <thread>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/topology/cluster_plan.hpp"

namespace cep {
namespace {

constexpr std::chrono::milliseconds tending_interval(100);
constexpr std::chrono::seconds session_timeout(5);

}  // namespace

node_server::node_server(const credentials& own, const peer_address& address, const registry& types,
                         const catalog* functions, logger log)
    : log_(std::move(log)),
      fixtures_{own.holder(),
                types,
                functions,
                tls_proxy_,
                std::filesystem::current_path(),
                [this] { woken_.notify_all(); }},
      tls_proxy_(own),
      port_(tls_proxy_.listen(address, std::bind_front(&node_server::admit, this), log_)) {}

std::string node_server::admit(const std::string& holder, const std::string& text,
                               std::unique_ptr<host_link>& link) {
  const std::optional<greeting> said = read_greeting(text);
  if (!said) {
    log_("refused " + in_quotes(holder) + ", which is of another version");
    return version_answer();
  }
  const std::lock_guard lock(mutex_);
  if (said->from == host_id::coordinator) {
    if (holder != coordinator_name) return "only the coordinator's certificate can start a run";
    if (session_ || !takes_runs_) return std::string(busy_answer);
    session_ = std::make_unique<node_session>(fixtures_, *said);
    log_("a run has begun");
  } else if (!session_ || session_->invitation().run != said->run ||
             session_->invitation().to != said->to) {
    return std::string(busy_answer);
  }
  session_->accept(said->from, std::move(link));
  return std::string(welcome_answer);
}

node_end node_server::serve(const std::function<bool()>& should_stop) {
  for (bool stops = false; !stops;) {
    std::unique_lock lock(mutex_);
    woken_.wait_for(lock, tending_interval);
    stops = should_stop();
    const bool goes_on = !stops && (!session_ || session_->tend());
    takes_runs_ = goes_on;
    lock.unlock();
    if (goes_on) continue;
    if (!end_session()) return node_end::stuck;
    lock.lock();
    takes_runs_ = !stops;
  }
  return node_end::stopped;
}

/// The next run may open the same files, so none is taken until this one has let go of them.
bool node_server::end_session() {
  std::unique_lock lock(mutex_);
  if (!session_) return true;
  std::packaged_task<void()> wind_up([ending = std::move(session_)]() mutable { ending.reset(); });
  lock.unlock();
  const std::future<void> done = wind_up.get_future();
  std::thread winding(std::move(wind_up));
  const bool has_ended = done.wait_for(session_timeout) == std::future_status::ready;
  has_ended ? winding.join() : winding.detach();
  std::error_code gone;
  std::filesystem::current_path(fixtures_.home, gone);
  if (has_ended) log_("the run is over");
  return has_ended;
}

}  // namespace cep

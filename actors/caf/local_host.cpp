#include "actors/caf/local_host.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <future>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include <caf/actor_system.hpp>

#include "actors/caf/generation.hpp"
#include "actors/caf/succession.hpp"

namespace cep {
namespace {

constexpr std::chrono::milliseconds status_timeout(250);
constexpr std::chrono::seconds sink_close_timeout(2);
constexpr std::size_t slow_to_free_bytes = std::size_t{256} << 10U;

/// For a run with no nodes, which so has no networking thread.
std::shared_ptr<caf::actor_system> make_lone_system() {
  struct configured_system {
    system_config config;
    caf::actor_system system{config};
  };
  const auto made = std::make_shared<configured_system>();
  let_go_of_system();
  return {made, &made->system};
}

class this_machine final : public local_host {
 public:
  this_machine(host_id self, tap_list& taps, host_listener& listener)
      : self_(self), taps_(taps), listener_(listener) {}

  ~this_machine() override {
    abandon();
    take_current();
    take_leaving([](const generation&) { return true; });
  }

  this_machine(const this_machine&) = delete;
  this_machine& operator=(const this_machine&) = delete;

  host_id id() const override { return self_; }

  void use(std::shared_ptr<mesh> links) override {
    if (links) system_ = {links, &links->system()};
    links_ = std::move(links);
  }

  void prepare(const generation_plan& plan) override {
    abandon();
    if (!system_) system_ = make_lone_system();
    next_ = std::make_unique<generation>(
        generation_services{self_, system_, links_, taps_, listener_}, plan);
    maker_.emplace(
        stage_context{.warn = [this](const std::string& line) { listener_.on_warning(line); },
                      .stop_run = [this] { listener_.on_stop_wanted(); }},
        next_->plan(), self_);
    maker_->make(false);
  }

  void make_sinks() override { maker_.value().make(true); }

  void abandon() override {
    moving_.reset();
    maker_.reset();
    next_.reset();
  }

  void stop_at_barrier(const reload_plan& changes) override {
    if (!next_) throw run_error("no generation was prepared");
    const moving_state& moving = moving_.emplace(next_->plan(), changes, self_, links_.get());
    const std::shared_lock lock(current_mutex_);
    if (current_) current_->stop_at_barrier(changes, moving);
  }

  void send_state() override {
    if (!moving_) return;
    const std::shared_lock lock(current_mutex_);
    if (current_) moving_->add(current_->actors(), current_->take_kept_entries());
    moving_->send();
  }

  void load(const reload_plan& changes, const snapshot& given) override {
    const std::optional<snapshot> gathered =
        moving_ ? std::optional(moving_->gather(given)) : std::nullopt;
    moving_.reset();
    const snapshot& saved = gathered ? *gathered : given;
    const std::unique_ptr<generation> old = take_current();
    std::vector<stage_kit> old_kits = old ? old->dismiss() : std::vector<stage_kit>();
    std::vector<stage_kit> kits =
        std::move(maker_.value())
            .complete(changes, old_kits, old ? &old->actors() : nullptr, saved);
    maker_.reset();
    take_leaving([](const generation& each) { return each.ended(); });
    if (old) let_sinks_finish(old_kits, *old);
    for (stage_kit& kit : old_kits) {
      if (kit.made && kit.made->state_bytes() >= slow_to_free_bytes)
        retired_.push_back(std::move(kit));
    }
    old_kits.clear();
    next_->load(std::move(kits), saved);
  }

  void start() override {
    if (!next_) throw run_error("no generation was prepared");
    next_->start();
    {
      const std::lock_guard lock(current_mutex_);
      current_ = std::move(next_);
    }
    free_retired_stages();
  }

  void give(order given) override {
    if (given.kind != order_kind::inject_barrier) {
      const std::lock_guard lock(leaving_mutex_);
      for (const auto& each : leaving_) each->give(given);
    }
    const std::shared_lock lock(current_mutex_);
    if (current_) current_->give(given);
  }

  std::optional<host_status> status() override {
    const std::shared_lock lock(current_mutex_);
    return current_ ? std::optional(current_->status(status_timeout)) : std::nullopt;
  }

  std::pair<double, double> progress() const override {
    const std::shared_lock lock(current_mutex_);
    return current_ ? current_->progress() : std::pair(0.0, 0.0);
  }

  bool is_closing_sinks() const override {
    const std::lock_guard lock(leaving_mutex_);
    return !leaving_have_ended();
  }

  void cut_short() override {
    abandon();
    if (const auto old = take_current()) {
      std::vector<stage_kit> kits = old->dismiss();
      if (!old->plan().graph.options.checkpointed) let_sinks_finish(kits, *old);
    }
    {
      std::unique_lock lock(leaving_mutex_);
      sink_ended_.wait_for(lock, sink_close_timeout, [&] { return leaving_have_ended(); });
    }
    take_leaving([](const generation&) { return true; });
    links_.reset();
    system_.reset();
  }

 private:
  /// On a thread of its own, since the other hosts have yet to be started.
  void free_retired_stages() {
    std::erase_if(freeing_, [](const std::future<void>& each) {
      return each.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    if (retired_.empty()) return;
    freeing_.push_back(std::async(
        std::launch::async, [kits = std::exchange(retired_, {})]() mutable { kits.clear(); }));
  }

  std::unique_ptr<generation> take_current() {
    const std::lock_guard lock(current_mutex_);
    return std::move(current_);
  }

  /// They are destroyed outside the lock, since their actors may still be taking it.
  template <class Chosen>
  std::vector<std::unique_ptr<generation>> take_leaving(const Chosen& is_chosen) {
    std::vector<std::unique_ptr<generation>> taken;
    const std::lock_guard lock(leaving_mutex_);
    for (auto& each : leaving_) {
      if (is_chosen(*each)) taken.push_back(std::move(each));
    }
    std::erase(leaving_, nullptr);
    return taken;
  }

  bool leaving_have_ended() const {
    return std::all_of(leaving_.begin(), leaving_.end(), [](auto& each) { return each->ended(); });
  }

  /// Sinks that no stage took over finish writing in their own time.
  void let_sinks_finish(std::vector<stage_kit>& old_kits, const generation& old) {
    leaving_sinks sinks = collect_leaving_sinks(old_kits, old.actors());
    if (sinks.kits.empty()) return;
    generation_plan plan{.graph = {std::make_shared<const wiring>(std::move(sinks.stages)),
                                   {{"leaving"}},
                                   old.plan().graph.options},
                         .hosts = {{"", self_}}};
    for (std::size_t i = 0; i < sinks.kits.size(); ++i) {
      plan.graph.threads[0].actors.push_back(static_cast<actor_id>(i));
    }
    const auto on_finished = [this] {
      {
        const std::lock_guard lock(leaving_mutex_);
        sink_ended_.notify_all();
      }
      listener_.on_sinks_closed();
    };
    auto leaving = std::make_unique<generation>(
        generation_services{self_, system_, nullptr, taps_, listener_, on_finished},
        std::move(plan));
    leaving->load(std::move(sinks.kits), {});
    const std::lock_guard lock(leaving_mutex_);
    leaving_.emplace_back(std::move(leaving))->start();
  }

  host_id self_;
  tap_list& taps_;
  host_listener& listener_;

  // The thread that takes the steps alone uses these.
  std::shared_ptr<mesh> links_;
  std::shared_ptr<caf::actor_system> system_;
  std::unique_ptr<generation> next_;
  std::optional<stage_maker> maker_;
  std::optional<moving_state> moving_;
  /// Large stages that a reload has left behind, until rows flow again.
  std::vector<stage_kit> retired_;
  std::vector<std::future<void>> freeing_;

  mutable std::shared_mutex current_mutex_;
  std::unique_ptr<generation> current_;

  mutable std::mutex leaving_mutex_;
  std::condition_variable sink_ended_;
  std::vector<std::unique_ptr<generation>> leaving_;
};

}  // namespace

std::unique_ptr<local_host> make_local_host(host_id self, tap_list& taps, host_listener& listener) {
  return std::make_unique<this_machine>(self, taps, listener);
}

}  // namespace cep

#include "actors/engine/subscriber.hpp"

#include <deque>
#include <thread>
#include <utility>

#include "actors/connectors/file/delivery_meter.hpp"
#include "actors/coordinator/memory_watch.hpp"
#include "actors/engine/bounded_ring.hpp"
#include "actors/engine/doorbell.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

constexpr std::size_t ring_batches = 16;

/// A reload may change the columns, so each batch carries its own.
struct typed_batch {
  std::shared_ptr<const schema> columns;
  batch rows;
};

class subscriber final : public stage {
 public:
  subscriber(const stage_input& input, listener told, std::function<void()> wake)
      : stream_(input.name), told_(std::move(told)) {
    expect(input.columns);
    progressed_.connect(std::move(wake));
    thread_ = std::jthread([this] { serve(); });
  }

  ~subscriber() override { close(); }

  void expect(const schema& columns) {
    columns_ = std::make_shared<const schema>(columns);
    if (told_.on_columns) told_.on_columns(columns);
  }

  void on_batch(std::size_t /*input*/, const batch& rows, emitter& /*out*/) override {
    rows_taken_ += rows.size();
    unsent_.push_back({columns_, rows});
    send();
  }

  void on_end(timestamp /*last*/, emitter& /*out*/) override {
    is_whole_ = true;
    close();
  }
  void on_halt() override { close(); }

  /// A checkpoint counts only once the callback has returned for the rows before it.
  void save(state_writer& out) const override {
    out.before_commit([meter = meter_, rows = rows_taken_] { meter->await(rows); });
  }

  /// It has to wait for the call that is under way.
  std::uint64_t abandon_output() override {
    is_abandoned_ = true;
    close();
    thread_ = {};
    return rows_taken_ - rows_delivered_;
  }

  pending_work pending() const override {
    // `failure_` may be read only once the thread is known to have ended.
    bool ended = false;
    const bool may_go_on = progressed_.holds_or_arm([&] {
      ended = ended_;
      return ended || (!ring_.closed() && !ring_.full());
    });
    if (!may_go_on) return pending_work::blocked;
    return (ended && !failure_.empty()) || !unsent_.empty() ? pending_work::ready
                                                            : pending_work::none;
  }

  void resume(emitter& /*out*/) override {
    if (!ended_) return send();
    throw run_error("the callback for " + in_quotes(stream_) + " threw" + failure_);
  }

 private:
  void send() {
    while (!unsent_.empty() && ring_.try_push(unsent_.front()) == push_result::accepted) {
      unsent_.pop_front();
    }
    filled_.ring();
  }

  void close() {
    ring_.close();
    filled_.ring();
  }

  void serve() {
    try {
      deliver();
    } catch (const user_error& thrown) {
      failure_ = ": " + in_one_line(thrown.problems().front());
    } catch (const std::exception& thrown) {
      failure_ = ": " + reason_of(thrown);
    } catch (...) {
      failure_ = " something that is not a std::exception";
    }
    if (told_.on_end) told_.on_end(is_whole_ && failure_.empty() && !is_abandoned_);
    meter_->end();
    ended_ = true;
    progressed_.notify();
  }

  void deliver() {
    while (!is_abandoned_) {
      filled_.wait([this] { return ring_.has_item() || ring_.drained(); });
      if (!ring_.has_item()) return;
      const typed_batch next = std::exchange(ring_.front(), {});
      ring_.pop();
      progressed_.ring();
      told_.on_batch(*next.columns, next.rows);
      rows_delivered_ += next.rows.size();
      meter_->add(next.rows.size());
    }
  }

  bounded_ring<typed_batch> ring_{ring_batches};
  /// Fills only ahead of a barrier, which brings rows even while the ring is full.
  std::deque<typed_batch> unsent_;
  std::string stream_;
  std::shared_ptr<const schema> columns_;
  listener told_;
  doorbell filled_;
  mutable doorbell progressed_;
  std::uint64_t rows_taken_ = 0;
  std::uint64_t rows_delivered_ = 0;
  std::shared_ptr<delivery_meter> meter_ = std::make_shared<delivery_meter>();
  std::atomic<bool> is_whole_ = false;
  std::atomic<bool> is_abandoned_ = false;
  std::atomic<bool> ended_ = false;
  std::string failure_;
  /// Last, so that it ends before the rest is destroyed.
  std::jthread thread_;
};

}  // namespace

stage_plan plan_subscriber(const stage_input& input, listener told) {
  stage_plan plan{.description = "hands rows to a callback", .cost = 1};
  plan.make = [input, told = std::move(told)](const stage_context& context) {
    return std::make_unique<subscriber>(input, told, context.wake);
  };
  plan.definition = "callback";
  plan.take_over = [input](const stage_context&, std::unique_ptr<stage> previous) {
    dynamic_cast<subscriber&>(*previous).expect(input.columns);
    return previous;
  };
  return plan;
}

}  // namespace cep

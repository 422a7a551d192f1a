#include "actors/connectors/backfill/backfill_stage.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "actors/connectors/feed_stage.hpp"

namespace cep {
namespace {

/// Gives the chunks of both stages the same columns, and times that never go back.
class chunk_aligner final : public emitter {
 public:
  chunk_aligner(emitter& out, timestamp& latest) : out_(out), latest_(latest) {}

  void emit(std::size_t output, batch chunks) override {
    if (chunks.empty()) return;
    std::vector<column> columns = chunks.columns();
    // The last is the merge_marker.
    columns.resize(chunk_schema().size() + 1);
    buffer<timestamp> times(chunks.stored_rows(), latest_);
    for (const row_index row : chunks.rows())
      times[row] = latest_ = std::max(latest_, chunks.times()[row]);
    out_.emit(output, chunks.with_columns(std::move(columns)).with_order({times.share()}));
  }

  std::size_t budget() const override { return out_.budget(); }

 private:
  emitter& out_;
  timestamp& latest_;
};

class backfill_stage final : public source_reader {
 public:
  backfill_stage(std::unique_ptr<stage> history, std::unique_ptr<stage> live,
                 std::shared_ptr<const read_options> options)
      : history_(std::move(history)), live_(std::move(live)), options_(std::move(options)) {}

  stage& live() { return *live_; }

  void on_batch(std::size_t /*input*/, const batch& /*rows*/, emitter& /*out*/) override {
    CEP_UNREACHABLE();
  }

  pending_work pending() const override {
    return history_ ? pending_work::ready : live_->pending();
  }

  void resume(emitter& out) override {
    chunk_aligner aligned(out, latest_);
    if (!history_) return live_->resume(aligned);
    start_feed(*live_);
    if (history_->pending() == pending_work::none) return go_live(aligned);
    history_->resume(aligned);
    // The feed's rows would make the rest of a damaged file late for good.
    if (const std::string failure = history_->report().failure; !failure.empty())
      throw run_error(failure);
  }

  void set_stamped(bool is_stamped) override {
    if (history_) dynamic_cast<source_reader&>(*history_).set_stamped(is_stamped);
    dynamic_cast<source_reader&>(*live_).set_stamped(is_stamped);
  }

  /// For a last checkpoint it is held too, and so stays where it is in the files.
  void on_stop() override {
    if (history_) history_->on_stop();
    live_->on_stop();
  }

  /// An entry of its own, and then one for each of the two that is left.
  void save(state_writer& out) const override {
    encoder& entry = out.shared();
    entry.write(history_ != nullptr);
    entry.write(latest_);
    if (history_) history_->save(out);
    live_->save(out);
  }

  void load(decoder& entry) override {
    if (++entries_loaded_ > 1)
      return (entries_loaded_ == 2 && history_ ? history_ : live_)->load(entry);
    if (!entry.read<bool>()) history_.reset();
    latest_ = entry.read<timestamp>();
  }

  void on_committed() override { live_->on_committed(); }
  stage_report report() const override { return live_->report(); }

 private:
  /// A split that comes and goes has later messages name the feed, and not the last file.
  void go_live(emitter& out) {
    history_.reset();
    chunk_assembler teller(options_, nullptr);
    teller.add_control({control_kind::split_turn, encode_turn({options_->file})});
    teller.add_control({control_kind::split_idle, "ended"});
    out.emit(0, teller.take());
  }

  /// Null once it has been read.
  std::unique_ptr<stage> history_;
  std::unique_ptr<stage> live_;
  std::shared_ptr<const read_options> options_;
  timestamp latest_ = start_of_time;
  unsigned entries_loaded_ = 0;
};

}  // namespace

std::unique_ptr<stage> make_backfill_stage(std::unique_ptr<stage> history,
                                           std::unique_ptr<stage> live,
                                           std::shared_ptr<const read_options> options) {
  return std::make_unique<backfill_stage>(std::move(history), std::move(live), std::move(options));
}

stage& live_stage_of(stage& running) {
  auto* const both = dynamic_cast<backfill_stage*>(&running);
  return both != nullptr ? both->live() : running;
}

}  // namespace cep

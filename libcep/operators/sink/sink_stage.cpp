#include "libcep/operators/sink/sink_stage.hpp"

#include <algorithm>
#include <utility>

#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

std::string describe_column(const schema& columns, schema::const_iterator at) {
  if (at == columns.end()) return "no more columns";
  return in_quotes(at->name) + " " + std::string(to_string(at->type));
}

void require_columns_of(const stage_input& first, const stage_input& other,
                        const std::string& format) {
  const auto [expected, found] =
      std::mismatch(first.columns.begin(), first.columns.end(), other.columns.begin(),
                    other.columns.end(), [](const field& left, const field& right) {
                      return left.name == right.name && left.type == right.type;
                    });
  if (expected == first.columns.end() && found == other.columns.end()) return;
  throw user_error("the inputs of a " + format + " sink must have the same columns, but " +
                       in_quotes(other.name) + " has " + describe_column(other.columns, found) +
                       " where " + in_quotes(first.name) + " has " +
                       describe_column(first.columns, expected),
                   other.where, "give each input a sink of its own, or set format = \"jsonl\"");
}

class sink_stage final : public interleaved_stage {
 public:
  sink_stage(const sink_parts& parts, const stage_context& context)
      : output_(parts.open(context)),
        writer_(parts.make_writer(output_->is_terminal())),
        stop_run_(context.stop_run),
        warn_(context.warn),
        destination_(parts.destination) {
    if (!context.options.checkpointed || output_->can_go_back()) return;
    warn_(destination_ +
          " cannot be cut back to a checkpoint, so after a crash it gets some rows again");
  }

  /// After a reload: goes on in the same output, with the writer for the new inputs.
  void change_writer(const sink_parts& parts) {
    if (parts.adjust) parts.adjust(*output_);
    const auto earlier = std::exchange(writer_, parts.make_writer(output_->is_terminal()));
    destination_ = parts.destination;
    if (!has_heading_ || phase_ > phase::open) return;
    has_heading_ = follow_writer(earlier->form(), settled_by(*earlier));
    if (phase_ == phase::open && !has_heading_) send_heading();
  }

  void on_batches(std::span<const batch> inputs, std::span<const row_run> runs,
                  emitter& /*out*/) override {
    if (phase_ != phase::open) return;
    for (const batch& rows : inputs) rows_taken_ += rows.size();
    writer_->write(inputs, runs, text_);
    send();
  }

  void on_end(timestamp /*last*/, emitter& /*out*/) override { close(); }
  void on_halt() override { close(); }
  void on_stop() override { output_->hurry(); }

  /// Rows are counted as lines. A heading may be among those, and a writer may hold rows back.
  std::uint64_t abandon_output() override {
    if (phase_ == phase::open) {
      writer_->end(text_);
      send();
    }
    return std::min(output_->abandon(), rows_taken_);
  }

  pending_work pending() const override {
    // The output starts in resume and not when it is made, because saved state may yet be loaded.
    if (phase_ == phase::made) return pending_work::ready;
    if (phase_ == phase::given_up) return pending_work::none;
    switch (output_->state()) {
      case output_state::ready:
      case output_state::closed: return pending_work::none;
      case output_state::busy: return pending_work::blocked;
      case output_state::abandoned:
      case output_state::failed: break;
    }
    return pending_work::ready;
  }

  void resume(emitter& /*out*/) override {
    if (phase_ == phase::made) return start();
    const output_state state = output_->state();
    if (state != output_state::failed && state != output_state::abandoned) return;
    phase_ = phase::given_up;
    if (state == output_state::failed) throw run_error(output_->failure());
    stop_run_();
  }

  bool satisfied() const override { return phase_ == phase::given_up; }

  void save(state_writer& out) const override {
    encoder& entry = out.shared();
    entry.write(has_heading_);
    entry.write_text(writer_->form());
    entry.write_text(settled_by(*writer_));
    output_->save(entry, out);
  }

  void load(decoder& entry) override {
    const bool had_heading = entry.read<bool>();
    const std::string_view form = entry.read_text();
    const std::string_view settled = entry.read_text();
    output_->load(entry);
    // Any other destination may have a new reader, who has seen no heading.
    has_heading_ = had_heading && output_->can_go_back() && follow_writer(form, settled);
  }

 private:
  enum class phase : std::uint8_t { made, open, closing, given_up };

  static std::string settled_by(const row_writer& writer) {
    encoder settled;
    writer.save(settled);
    return settled.finish();
  }

  /// Says whether the writer can go on with the text of an earlier one.
  bool follow_writer(std::string_view form, std::string_view settled) {
    if (form == writer_->form()) {
      decoder carried(settled);
      writer_->load(carried);
      return true;
    }
    warn_("the columns or the format of " + destination_ +
          " have changed, so its later lines differ from the earlier ones");
    return false;
  }

  void start() {
    phase_ = phase::open;
    output_->start();
    if (!has_heading_) send_heading();
  }

  void close() {
    if (phase_ == phase::made) start();
    if (phase_ != phase::open) return;
    phase_ = phase::closing;
    writer_->end(text_);
    send();
    output_->close();
  }

  void send_heading() {
    writer_->begin(text_);
    has_heading_ = true;
    output_->write_heading(text_);
  }

  void send() {
    if (!text_.empty()) output_->write(text_);
  }

  std::unique_ptr<byte_output> output_;
  std::unique_ptr<row_writer> writer_;
  std::function<void()> stop_run_;
  std::function<void(const std::string&)> warn_;
  std::string destination_;
  phase phase_ = phase::made;
  buffer<char> text_;
  std::uint64_t rows_taken_ = 0;
  bool has_heading_ = false;
};

}  // namespace

void require_same_columns(const std::vector<stage_input>& inputs, const std::string& format) {
  for (const stage_input& input : inputs) require_columns_of(inputs.front(), input, format);
}

stage_plan plan_sink(const sink_parts& parts) {
  stage_plan plan;
  plan.make = [parts](const stage_context& context) {
    return std::make_unique<sink_stage>(parts, context);
  };
  plan.definition = "text to " + parts.destination;
  plan.identity.parts = {
      {state_part::kind::heading, stable_hash(parts.make_writer(false)->form())}};
  plan.take_over = [parts](const stage_context& /*context*/, std::unique_ptr<stage> previous) {
    dynamic_cast<sink_stage&>(*previous).change_writer(parts);
    return previous;
  };
  plan.cost = sink_cost;
  return plan;
}

}  // namespace cep

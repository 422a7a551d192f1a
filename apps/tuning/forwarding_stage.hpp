// A stage that passes every call on to another, for subclasses that step in at a few of them.
#pragma once

#include <memory>
#include <utility>

#include "libcep/flow/stage.hpp"

namespace cep {

/// `Kind` is stage or interleaved_stage; a subclass adds the call that takes rows.
template <class Kind>
class forwarding_stage : public Kind {
 public:
  explicit forwarding_stage(std::unique_ptr<Kind> wrapped) : inner_(std::move(wrapped)) {}

  void on_time(position reached, emitter& out) override { inner_->on_time(reached, out); }
  void on_end(timestamp last, emitter& out) override { inner_->on_end(last, out); }
  pending_work pending() const override { return inner_->pending(); }
  void resume(emitter& out) override { inner_->resume(out); }
  position frontier(std::size_t output, position input) const override {
    return inner_->frontier(output, input);
  }
  bool satisfied() const override { return inner_->satisfied(); }
  void on_stop() override { inner_->on_stop(); }
  void on_halt() override { inner_->on_halt(); }
  void save(state_writer& out) const override { inner_->save(out); }
  void load(decoder& entry) override { inner_->load(entry); }
  std::size_t state_bytes() const override { return inner_->state_bytes(); }
  stage_report report() const override { return inner_->report(); }

 protected:
  Kind& inner() const { return *inner_; }

 private:
  std::unique_ptr<Kind> inner_;
};

}  // namespace cep

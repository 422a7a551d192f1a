#include "libcep/operators/literal_rows.hpp"

#include <memory>
#include <string>
#include <utility>

#include "libcep/data/batch_builder.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

class literal_source final : public stage {
 public:
  explicit literal_source(batch rows) : rows_(std::move(rows)) {}

  void on_batch(std::size_t /*input*/, const batch& /*rows*/, emitter& /*out*/) override {
    CEP_UNREACHABLE();
  }
  pending_work pending() const override { return sent_ ? pending_work::none : pending_work::ready; }
  void resume(emitter& out) override {
    out.emit(0, rows_);
    sent_ = true;
  }
  position frontier(std::size_t /*output*/, position /*input*/) const override { return {}; }

  void save(state_writer& out) const override { out.shared().write(sent_); }
  void load(decoder& entry) override { sent_ = entry.read<bool>(); }
  stage_report report() const override { return {.rows_read = sent_ ? rows_.size() : 0}; }

 private:
  batch rows_;
  bool sent_ = false;
};

}  // namespace

stage_plan plan_literal_rows(const schema& columns, const std::vector<std::vector<value>>& rows) {
  batch_builder builder(columns);
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) append_value(builder.column_at(i), row[i]);
    builder.end_row({});
  }
  return {.outputs = {{"rows", columns}},
          .make = [built = builder.finish()](
                      const stage_context&) { return std::make_unique<literal_source>(built); },
          .description = "literal rows: " + std::to_string(rows.size()),
          .identity = {.state = stable_hash("values", rows)}};
}

}  // namespace cep

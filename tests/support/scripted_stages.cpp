// The sources and the sink that simulation.hpp declares.

#include <algorithm>
#include <bit>
#include <ostream>
#include <utility>

#include "libcep/data/batch_builder.hpp"
#include "libcep/data/format_value.hpp"
#include "libcep/data/raw_text.hpp"
#include "tests/support/collector.hpp"

namespace cep::test {
namespace {

class scripted_source final : public stage {
 public:
  explicit scripted_source(std::shared_ptr<const std::vector<batch>> batches)
      : batches_(std::move(batches)) {}

  void on_batch(std::size_t /*input*/, const batch& /*rows*/, emitter& /*out*/) override {}
  void on_stop() override { at_.batch = batches_->size(); }

  pending_work pending() const override {
    return at_.batch < batches_->size() ? pending_work::ready : pending_work::none;
  }

  void resume(emitter& out) override {
    const batch& rows = (*batches_)[at_.batch];
    const std::size_t count = std::min(out.budget(), rows.size() - at_.row);
    out.emit(0, rows.slice(at_.row, count));
    at_.row += count;
    at_.frontier = rows.position_at(rows.rows()[at_.row - 1]);
    ++at_.frontier.tie;
    if (at_.row == rows.size()) at_ = {at_.batch + 1, 0, at_.frontier};
  }

  position frontier(std::size_t /*output*/, position /*input*/) const override {
    return at_.frontier;
  }

  void save(state_writer& out) const override { out.shared().write(at_); }
  void load(decoder& entry) override { at_ = entry.read<progress>(); }

 private:
  struct progress {
    std::size_t batch = 0;
    std::size_t row = 0;
    position frontier;
  };

  std::shared_ptr<const std::vector<batch>> batches_;
  progress at_;
};

/// Like a file sink, it saves its length, and cuts its output back to that when it is loaded.
class collector final : public stage {
 public:
  explicit collector(collector_target target) : target_(target) {}

  void on_batch(std::size_t input, const batch& rows, emitter& /*out*/) override {
    for (const row_index row : rows.rows()) {
      collected_row collected{input, rows.times()[row], {}, *target_.source_steps};
      for (const column& each : rows.columns()) {
        const bool is_shown = each.present() && each.type() == variant_type && !each.is_null(row);
        collected.values.push_back(is_shown         ? value(shown_text(each, row))
                                   : each.present() ? value_at(each, row)
                                                    : value());
      }
      target_.rows->push_back(std::move(collected));
    }
  }

  void save(state_writer& out) const override { out.shared().write(target_.rows->size()); }
  void load(decoder& entry) override { target_.rows->resize(entry.read<std::size_t>()); }

 private:
  collector_target target_;
};

bool same_bits(const value& left, const value& right) {
  if (!std::holds_alternative<double>(left) || left.index() != right.index()) return left == right;
  return std::bit_cast<std::uint64_t>(std::get<double>(left)) ==
         std::bit_cast<std::uint64_t>(std::get<double>(right));
}

}  // namespace

std::unique_ptr<stage> collector_factory::operator()(const stage_context& /*context*/) const {
  CEP_ASSERT(target->rows != nullptr);
  return std::make_unique<collector>(*target);
}

bool operator==(const collected_row& left, const collected_row& right) {
  return left.input == right.input && left.time == right.time &&
         std::equal(left.values.begin(), left.values.end(), right.values.begin(),
                    right.values.end(), same_bits);
}

std::ostream& operator<<(std::ostream& out, const collected_row& row) {
  out << "input " << row.input << " at " << to_nanos(row.time) << " ns:";
  for (const value& each : row.values) out << " " << (is_null(each) ? "NULL" : format_value(each));
  return out;
}

stream_id add_batches(graph& stages, const std::string& name, const schema& columns,
                      std::vector<batch> batches) {
  std::erase_if(batches, [](const batch& rows) { return rows.empty(); });
  std::uint64_t row_number = 0;
  for (batch& rows : batches) {
    buffer<std::uint64_t> ties(rows.stored_rows(), 0);
    for (const row_index row : rows.rows()) ties[row] = row_number++;
    rows = rows.with_order({rows.order().times, ties.share()});
  }
  auto script = std::make_shared<const std::vector<batch>>(std::move(batches));
  const stream_id stream{stages.add(
      {name,
       {},
       {.outputs = {{"rows", columns, tie_source::own}},
        .make =
            [script](const stage_context&) { return std::make_unique<scripted_source>(script); },
        .description = "scripted rows"}})};
  stages.name_stream(name, {stream});
  return stream;
}

stream_id add_rows(graph& stages, const std::string& name, const schema& columns,
                   const std::vector<timed_row>& rows) {
  batch_builder builder(columns);
  for (const timed_row& row : rows) {
    CEP_ASSERT(row.values.size() == columns.size());
    for (std::size_t i = 0; i < columns.size(); ++i)
      append_value(builder.column_at(i), row.values[i]);
    builder.end_row({row.time});
  }
  return add_batches(stages, name, columns, {builder.finish()});
}

void add_collector(graph& stages, const std::string& name, std::vector<stream_id> inputs) {
  stages.add({name, std::move(inputs), {.make = collector_factory(), .description = "collect"}});
}

}  // namespace cep::test

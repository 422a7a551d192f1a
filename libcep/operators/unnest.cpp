#include "libcep/operators/unnest.hpp"

#include <algorithm>
#include <optional>

#include "libcep/data/column_builder.hpp"
#include "libcep/data/nested.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

class unnest_stage final : public stage {
 public:
  unnest_stage(data_type type, unnest_spec spec, column_mask wanted)
      : type_(type), spec_(spec), wanted_(std::move(wanted)) {}

  void on_batch(std::size_t /*input*/, const batch& rows, emitter& out) override {
    rows_ = rows;
    next_ = 0;
    resume(out);
  }

  pending_work pending() const override {
    return next_ < rows_.size() ? pending_work::ready : pending_work::none;
  }

  void resume(emitter& out) override {
    column_builder items(item_type(type_, 0));
    column_builder positions(data_type::bigint);
    buffer<row_index> origins;
    // A long row is copied for each of its items.
    constexpr std::size_t max_step_bytes = std::size_t{16} << 20U;
    for (std::size_t bytes = 0; next_ < rows_.size() &&
                                (out.budget() == SIZE_MAX || bytes < max_step_bytes) &&
                                origins.size() < std::max<std::size_t>(out.budget(), 1);) {
      const row_index row = rows_.rows()[next_];
      if (!items_) open(row);
      const bool has_item = !items_->at_end();
      if (has_item || spec_.keeps_empty) {
        const raw_value item = has_item ? items_->next() : std::nullopt;
        item ? items.append_raw(*item) : items.append_null();
        has_item ? positions.append(++position_) : positions.append_null();
        origins.push_back(row);
        bytes += row_bytes_;
      }
      if (!items_->at_end()) continue;
      items_.reset();
      ++next_;
    }
    if (!origins.empty()) out.emit(0, gather(origins, items.finish(), positions.finish()));
  }

  position frontier(std::size_t /*output*/, position input) const override {
    return next_ < rows_.size() ? position{rows_.times()[rows_.rows()[next_]]} : input;
  }

 private:
  bool is_wanted(std::size_t index) const { return index < wanted_.size() && wanted_[index]; }

  void open(row_index row) {
    items_.emplace(type_, raw_at(rows_.column_at(spec_.column), row).value_or(""));
    position_ = 0;
    row_bytes_ = 0;
    for (std::size_t i = 0; i < rows_.columns().size(); ++i) {
      if (is_wanted(i)) row_bytes_ += rows_.column_at(i).raw(row).size();
    }
  }

  batch gather(std::span<const row_index> origins, column items, column positions) const {
    std::vector<column> columns(rows_.columns().size());
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (is_wanted(i)) columns[i] = take(rows_.column_at(i), origins);
    }
    columns.push_back(std::move(items));
    columns.push_back(std::move(positions));
    buffer<timestamp> times(origins.size());
    for (std::size_t i = 0; i < origins.size(); ++i) times[i] = rows_.times()[origins[i]];
    return {std::move(columns), {times.share()}};
  }

  data_type type_;
  unnest_spec spec_;
  column_mask wanted_;
  batch rows_;
  /// The row in hand, as a place among those of the batch.
  std::size_t next_ = 0;
  std::optional<item_reader> items_;
  std::int64_t position_ = 0;
  std::size_t row_bytes_ = 0;
};

}  // namespace

stage_plan plan_unnest(const schema& input, unnest_spec spec) {
  const data_type type = input[spec.column].type;
  schema output = input;
  output.push_back({"item", item_type(type, 0)});
  output.push_back({"ordinality", data_type::bigint});
  return {.outputs = {{"rows", std::move(output)}},
          .make =
              [type, spec](const stage_context& context) {
                return std::make_unique<unnest_stage>(type, spec, context.wanted[0]);
              },
          .reads =
              [spec, width = input.size()](std::size_t /*input*/,
                                           const std::vector<column_mask>& wanted) {
                column_mask read = wanted[0];
                read.resize(width);
                read[spec.column] = true;
                return read;
              },
          .description = "a row for each item of " + printable(input[spec.column].name, 200) +
                         (spec.keeps_empty ? ", or for none" : ""),
          .cost = 10,
          .identity = {stage_role::stateless}};
}

}  // namespace cep

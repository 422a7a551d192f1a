#include "libcep/operators/source/parse_stage.hpp"

#include <stop_token>
#include <utility>

#include "libcep/formats/chunk_decoder.hpp"
#include "libcep/formats/columnar/columnar_format.hpp"
#include "libcep/formats/format_choice.hpp"
#include "libcep/formats/source_framer.hpp"
#include "libcep/operators/source/deferral.hpp"
#include "libcep/operators/source/metadata.hpp"

namespace cep {
namespace {

parse_request request_for(schema columns, column_mask wanted, const read_options& options,
                          bool fills_spares) {
  parse_request request{std::move(columns), std::move(wanted), {}, &options};
  if (!fills_spares) return request;
  request.spare = std::exchange(request.wanted, column_mask(request.columns.size(), true));
  request.spare.flip();
  return request;
}

class parse_stage final : public stage {
 public:
  parse_stage(const schema& columns, column_mask wanted, parsing_rules rules,
              const stage_context& context)
      : rules_(std::move(rules)),
        waiting_{context.warn, give_up_.get_token(), context.wake},
        decoder_(request_for(columns, std::move(wanted), *rules_.options, rules_.fills_spares),
                 context.warn),
        deferral_(columns,
                  rules_.fills_spares || context.deferrable.empty() ? column_mask()
                                                                    : context.deferrable[0],
                  rules_.options) {}

  void on_batch(std::size_t /*input*/, const batch& chunks, emitter& out) override {
    chunks_ = chunks;
    resume(out);
  }

  pending_work pending() const override {
    if (chunks_.empty()) return pending_work::none;
    return decoder_.is_waiting() ? pending_work::blocked : pending_work::ready;
  }

  void on_stop() override { give_up_.request_stop(); }

  void resume(emitter& out) override {
    const row_index row = chunks_.rows().front();
    const column& texts = chunks_.column_at(chunk_text);
    const auto text = texts.bytes().slice(texts.offsets()[row] + parsed_bytes_,
                                          texts.text(row).size() - parsed_bytes_);
    const std::string_view control = chunks_.column_at(chunk_control).text(row);
    const std::string_view layout = chunks_.column_at(chunk_layout).text(row);
    if (!decoder_.prepare({text.data(), text.size()}, control, layout, waiting_)) return;
    parsed_chunk parsed = decoder_.decode(text, control, layout, deferral_.choose(text.size()));
    deferral_.complete(parsed, layout);
    for (const field& each : rules_.metadata) {
      parsed.columns.push_back(
          metadata_column(chunks_.column_at(chunk_metadata).text(row), each, parsed.raw.size()));
    }
    row_order order = all_at(chunks_.position_at(row), parsed.raw.size());
    parsed_bytes_ = parsed.bytes() == text.size() ? 0 : parsed_bytes_ + parsed.bytes();
    if (parsed_bytes_ == 0)
      chunks_ = chunks_.size() == 1 ? batch() : chunks_.slice(1, chunks_.size() - 1);
    parsed.columns.push_back(std::move(parsed.raw));
    parsed.columns.push_back(std::move(parsed.controls));
    if (rules_.may_merge) parsed.columns.emplace_back();
    out.emit(0, {std::move(parsed.columns), std::move(order)});
  }

 private:
  row_order all_at(position place, std::size_t rows) {
    if (times_.size() < rows || times_[0] != place.time) {
      times_ = buffer<timestamp>(2 * rows, place.time).share();
    }
    return {times_.slice(0, rows), buffer<std::uint64_t>(rows, place.tie).share()};
  }

  parsing_rules rules_;
  std::stop_source give_up_;
  waiting_rules waiting_;
  chunk_decoder decoder_;
  deferral deferral_;
  shared_span<timestamp> times_;
  /// What is still to be parsed, and how far the first chunk has been.
  batch chunks_;
  std::size_t parsed_bytes_ = 0;
};

double nanos_per_row(const inferred_schema& inferred, const read_options& options) {
  const reader_traits traits = inferred.layout.format.empty()
                                   ? reader_traits()
                                   : format_of(inferred.layout, options).reader->traits;
  return traits.row_cost + traits.column_cost * static_cast<double>(inferred.columns.size());
}

}  // namespace

stage_plan plan_parsing(const inferred_schema& inferred, const parsing_rules& rules) {
  schema output = inferred.columns;
  output.insert(output.end(), rules.metadata.begin(), rules.metadata.end());
  output.push_back({"raw", data_type::varchar});
  output.push_back({"note", data_type::varchar});
  if (rules.may_merge) output.push_back(merge_marker());
  const auto make = [inferred, rules](const stage_context& context) {
    column_mask wanted = context.wanted[0];
    wanted.resize(inferred.columns.size());
    std::vector<diagnostic> problems;
    for (const auto& [index, problem] : inferred.ambiguities) {
      if (wanted[index]) problems.push_back(problem);
    }
    if (!problems.empty()) throw user_error(std::move(problems));
    return std::make_unique<parse_stage>(inferred.columns, std::move(wanted), rules, context);
  };
  stage_plan plan{.outputs = {{"rows", std::move(output), tie_source::inherited}},
                  .make = make,
                  .spread = distribution::any,
                  .description = "parse and validate the columns that are read",
                  .cost = nanos_per_row(inferred, *rules.options),
                  .identity = {stage_role::parser}};
  if (const std::size_t markers = column_markers(inferred).size(); rules.may_merge || markers > 0) {
    plan.reads = [markers, rules](std::size_t /*input*/, const std::vector<column_mask>& wanted) {
      column_mask read(chunk_schema().size(), true);
      for (std::size_t i = 0; i < markers; ++i)
        read.push_back(rules.fills_spares || (!wanted[0].empty() && wanted[0][i]));
      if (rules.may_merge) read.push_back(!wanted[0].empty() && wanted[0].back());
      return read;
    };
  }
  return plan;
}

}  // namespace cep

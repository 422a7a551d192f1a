#include "libcep/operators/source/parse_stage.hpp"

#include <utility>

#include "libcep/data/column_builder.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/format_choice.hpp"
#include "libcep/formats/source_framer.hpp"
#include "libcep/operators/source/metadata.hpp"

namespace cep {
namespace {

/// For chunks that are set aside before the format is known.
class no_parser final : public chunk_parser {
 public:
  using chunk_parser::chunk_parser;

 private:
  void parse_records(std::string_view /*text*/) override { decoder::expect(false); }
};

class parse_stage final : public stage {
 public:
  parse_stage(schema columns, column_mask wanted, std::shared_ptr<const read_options> options,
              bool fills_spares, schema metadata, std::function<void(const std::string&)> warn)
      : options_(std::move(options)),
        metadata_(std::move(metadata)),
        warn_(std::move(warn)),
        request_{std::move(columns), std::move(wanted), {}, options_.get()} {
    if (!fills_spares) return;
    request_.spare = std::exchange(request_.wanted, column_mask(request_.columns.size(), true));
    request_.spare.flip();
  }

  void on_batch(std::size_t /*input*/, const batch& chunks, emitter& out) override {
    chunks_ = chunks;
    resume(out);
  }

  pending_work pending() const override {
    return chunks_.empty() ? pending_work::none : pending_work::ready;
  }

  void resume(emitter& out) override {
    const row_index row = chunks_.rows().front();
    follow_layout(chunks_.column_at(chunk_layout).text(row));
    const column& texts = chunks_.column_at(chunk_text);
    const auto text = texts.bytes().slice(texts.offsets()[row] + parsed_bytes_,
                                          texts.text(row).size() - parsed_bytes_);
    const std::string_view control = chunks_.column_at(chunk_control).text(row);
    parsed_chunk parsed =
        control.empty() ? parser_->parse(text) : parser_->set_aside(text, decode_control(control));
    for (const std::size_t i : unreadable_) {
      column_builder nulls(request_.columns[i].type);
      while (nulls.size() < parsed.raw.size()) nulls.append_null();
      parsed.columns[i] = nulls.finish();
    }
    for (const field& each : metadata_) {
      parsed.columns.push_back(
          metadata_column(chunks_.column_at(chunk_metadata).text(row), each, parsed.raw.size()));
    }
    row_order order = all_at(chunks_.position_at(row), parsed.raw.size());
    parsed_bytes_ = parsed.bytes() == text.size() ? 0 : parsed_bytes_ + parsed.bytes();
    if (parsed_bytes_ == 0)
      chunks_ = chunks_.size() == 1 ? batch() : chunks_.slice(1, chunks_.size() - 1);
    parsed.columns.push_back(std::move(parsed.raw));
    parsed.columns.push_back(std::move(parsed.controls));
    out.emit(0, {std::move(parsed.columns), std::move(order)});
  }

 private:
  void follow_layout(std::string_view encoded) {
    if (encoded == layout_) return;
    layout_ = encoded;
    request_.layout = decode_layout(encoded);
    const format_reader* format = request_.layout.format.empty()
                                      ? nullptr
                                      : format_of(request_.layout, *options_).reader.get();
    lay_out_added_columns(format == nullptr || format->traits.finds_columns_by_name);
    parser_ =
        format == nullptr ? std::make_unique<no_parser>(request_) : format->make_parser(request_);
  }

  /// A feed's format may not have been known when the columns were added.
  void lay_out_added_columns(bool can_read_them) {
    for (std::size_t i = request_.layout.columns.size(); i < request_.columns.size(); ++i) {
      request_.layout.columns.push_back(
          {.decimal_mark = options_->decimal_mark.value_or('.'), .dates = options_->dates});
      if (can_read_them || !request_.wanted[i]) continue;
      request_.wanted[i] = false;
      unreadable_.push_back(i);
    }
    if (unreadable_.empty() || !warn_) return;
    std::exchange(warn_, nullptr)(
        in_quotes(options_->file) + " is being read as " + request_.layout.format +
        ", so the columns that were added are NULL; give the source a new name to read them");
  }

  row_order all_at(position place, std::size_t rows) {
    if (times_.size() < rows || times_[0] != place.time) {
      times_ = buffer<timestamp>(2 * rows, place.time).share();
    }
    return {times_.slice(0, rows), buffer<std::uint64_t>(rows, place.tie).share()};
  }

  std::shared_ptr<const read_options> options_;
  schema metadata_;
  /// Null once it has been used.
  std::function<void(const std::string&)> warn_;
  parse_request request_;
  /// The added columns that are wanted, and that the format cannot find.
  std::vector<std::size_t> unreadable_;
  std::string layout_;
  std::unique_ptr<chunk_parser> parser_;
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

stage_plan plan_parsing(const inferred_schema& inferred,
                        const std::shared_ptr<const read_options>& options, bool fills_spares,
                        const schema& metadata) {
  schema output = inferred.columns;
  output.insert(output.end(), metadata.begin(), metadata.end());
  output.push_back({"raw", data_type::varchar});
  output.push_back({"note", data_type::varchar});
  const auto make = [inferred, fills_spares, options, metadata](const stage_context& context) {
    column_mask wanted = context.wanted[0];
    wanted.resize(inferred.columns.size());
    std::vector<diagnostic> problems;
    for (const auto& [index, problem] : inferred.ambiguities) {
      if (wanted[index]) problems.push_back(problem);
    }
    if (!problems.empty()) throw user_error(std::move(problems));
    return std::make_unique<parse_stage>(inferred.columns, std::move(wanted), options, fills_spares,
                                         metadata, context.warn);
  };
  return {.outputs = {{"rows", std::move(output), tie_source::inherited}},
          .make = make,
          .spread = distribution::any,
          .description = "parse and validate the columns that are read",
          .cost = nanos_per_row(inferred, *options),
          .identity = {stage_role::parser}};
}

}  // namespace cep

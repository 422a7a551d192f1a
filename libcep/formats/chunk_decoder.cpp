#include "libcep/formats/chunk_decoder.hpp"

#include <utility>

#include "libcep/data/column_parts.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/format_choice.hpp"

namespace cep {
namespace {

/// For chunks that are set aside before the format is known.
class no_parser final : public chunk_parser {
 public:
  using chunk_parser::chunk_parser;

 private:
  void parse_records(std::string_view /*text*/) override { decoder::expect(false); }
};

}  // namespace

bool chunk_decoder::prepare(std::string_view text, std::string_view control,
                            std::string_view layout, const waiting_rules& waiting) {
  if (layout != layout_) follow_layout(layout);
  return !control.empty() || parser_->prepare(text, waiting);
}

parsed_chunk chunk_decoder::decode(const shared_span<char>& text, std::string_view control,
                                   std::string_view layout, const column_mask& deferred) {
  if (layout != layout_) follow_layout(layout);
  parser_->defer(control.empty() ? deferred : column_mask());
  parsed_chunk parsed;
  if (control.empty()) {
    parsed = parser_->parse(text);
  } else {
    const control_record record = decode_control(control);
    // With no bytes, a binary header takes no record's number.
    const bool is_header = is_binary_ && record.kind == control_kind::skipped;
    parsed = parser_->set_aside(is_header ? text.slice(0, 0) : text, record);
    parsed.covered = text.size();
  }
  for (const std::size_t i : unreadable_) {
    parsed.columns[i] = null_column(request_.columns[i].type, parsed.raw.size());
  }
  return parsed;
}

void chunk_decoder::follow_layout(std::string_view encoded) {
  layout_ = encoded;
  parse_request request = request_;
  const read_options& options = *request.options;
  text_layout& layout = request.layout = decode_layout(encoded);
  const format_reader* format =
      layout.format.empty() ? nullptr : format_of(layout, options).reader.get();
  is_binary_ = format != nullptr && format->traits.is_binary;
  const bool finds_any = format == nullptr || format->traits.finds_columns_by_name;
  // A feed's format may not have been known when columns were added to it.
  const std::size_t laid_out = layout.columns.size();
  layout.columns.resize(request.columns.size(), {.field = finds_any ? 0 : absent_field,
                                                 .decimal_mark = options.decimal_mark.value_or('.'),
                                                 .dates = options.dates});
  unreadable_.clear();
  for (std::size_t i = 0; i < request.columns.size(); ++i) {
    if (layout.columns[i].field != absent_field) continue;
    if (request.wanted[i]) unreadable_.push_back(i);
    request.wanted[i] = false;
    layout.columns[i].field = 0;
  }
  if (!unreadable_.empty() && unreadable_.back() >= laid_out && warn_) {
    std::exchange(warn_, nullptr)(
        in_quotes(options.file) + " is being read as " + layout.format +
        ", so the columns that were added are NULL; give the source a new name to read them");
  }
  parser_ = format == nullptr ? std::make_unique<no_parser>(request) : format->make_parser(request);
}

}  // namespace cep

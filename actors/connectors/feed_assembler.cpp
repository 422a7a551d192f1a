#include "actors/connectors/feed_assembler.hpp"

#include <algorithm>
#include <utility>

#include <absl/strings/match.h>
#include <fmt/core.h>

#include "libcep/data/column_builder.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/chunk_parser.hpp"
#include "libcep/formats/inference.hpp"
#include "libcep/formats/inferred_schema_codec.hpp"

namespace cep {
namespace {

constexpr std::size_t max_sampled_bytes = std::size_t{4} << 20U;
constexpr std::size_t max_known_headers = 256;
constexpr std::size_t kept_bytes_of_long_line = 200;
/// Offsets within a chunk have 32 bits.
constexpr std::size_t max_feed_record_bytes = std::size_t{1} << 29U;

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

template <class Visit>
void for_each_line(std::string_view text, const Visit& visit) {
  while (!text.empty()) {
    const std::string_view line = first_line(text);
    text.remove_prefix(line.size());
    visit(line);
  }
}

/// The whole lines so far, without repeats of the first: a header among rows would make every
/// column text.
buffer<char> sample_of(std::span<const feed_event> events) {
  buffer<char> sample;
  std::string first;
  std::map<std::uint64_t, std::string> partials;
  const auto add_lines = [&](std::string_view lines) {
    for_each_line(lines, [&](std::string_view line) {
      line = without_byte_order_mark(line);
      if (trimmed(line) == first || sample.size() > max_sampled_bytes) return;
      if (first.empty()) first = trimmed(line);
      sample.append(line);
    });
  };
  for (const feed_event& event : events) {
    if (event.kind == feed_event_kind::message) {
      add_lines(event.text.ends_with('\n') ? event.text : event.text + '\n');
    } else if (event.kind == feed_event_kind::bytes) {
      std::string& partial = partials[event.connection] += event.text;
      add_lines(whole_lines(partial));
      partial.erase(0, whole_lines(partial).size());
    }
  }
  return sample;
}

/// The offset of the first line that is exactly this one, or else the text's size.
std::size_t find_line(std::string_view text, std::string_view line) {
  if (line.empty()) return text.size();
  std::size_t at = text.find(line);
  while (at != std::string_view::npos && at > 0 && text[at - 1] != '\n') {
    at = text.find(line, at + 1);
  }
  return std::min(at, text.size());
}

}  // namespace

feed_assembler::feed_assembler(std::shared_ptr<const read_options> options,
                               std::function<void(const diagnostic&)> warn)
    : options_(std::move(options)),
      warn_(std::move(warn)),
      max_line_bytes_(std::min(options_->limits.max_line_bytes, max_feed_record_bytes)),
      form_{options_->declared} {
  // Lines can be rejected before the form is known, and any layout serves for that.
  usual_ = arrange({.format = text_format::json_lines,
                    .columns = std::vector<column_layout>(form_.columns.size())},
                   {});
}

bool feed_assembler::learn(std::span<const feed_event> events) {
  const buffer<char> sample = sample_of(events);
  if (sample.empty()) return false;
  const std::string_view lines(sample.data(), sample.size());
  inferred_schema form = infer_schema(lines, *options_);
  if (form.rows == 0 || form.columns.empty()) return false;
  settle(std::move(form), lines);
  return true;
}

void feed_assembler::settle(inferred_schema form, std::string_view sample) {
  std::string_view header;
  preamble_text_ = sample.substr(0, form.preamble_bytes);
  for_each_line(preamble_text_, [&](std::string_view line) {
    preamble_.emplace(trimmed(line));
    if (form.layout.format == text_format::csv && !trimmed(line).empty()) header = line;
  });
  form_ = std::move(form);
  usual_ = arrange(form_.layout, header);
  is_settled_ = true;
  for (const diagnostic& each : form_.warnings) warn_(each);
}

/// Lines that show neither a row nor a header are set aside, so that a stray client cannot settle
/// how everybody's rows are read.
bool feed_assembler::settle_as_declared(std::string_view lines) {
  buffer<char> padded;
  padded.append(without_byte_order_mark(lines));
  lines = {padded.data(), padded.size()};
  std::string reason = "it is not a row of the declared columns";
  std::size_t preamble_bytes = 0;
  try {
    inferred_schema form = infer_schema(lines, *options_);
    if (form.rows > 0 || layout_under(first_line(lines), form)) {
      for (const auto& each : form.ambiguities) warn_(each.second);
      settle(std::move(form), lines);
      return true;
    }
    preamble_bytes = form.preamble_bytes;
  } catch (const user_error& error) {
    reason = error.problems().front().message;
  }
  add_chunk(lines.substr(0, preamble_bytes), make_note(note_kind::skipped), usual_);
  for_each_line(lines.substr(preamble_bytes), [&](std::string_view line) { reject(line, reason); });
  return false;
}

feed_assembler::arrangement feed_assembler::arrange(const text_layout& layout,
                                                    std::string_view header) const {
  arrangement made{encode_layout(layout), std::nullopt, std::string(header)};
  if (layout.format == text_format::csv) made.splitter.emplace(layout.dialect, options_->limits);
  return made;
}

/// Nothing unless the line is a CSV header that names every column.
std::optional<text_layout> feed_assembler::layout_under(std::string_view header,
                                                        const inferred_schema& form) const {
  if (form.layout.format != text_format::csv || options_->header == false || form.columns.empty()) {
    return std::nullopt;
  }
  csv_splitter splitter({form.layout.dialect.separator}, options_->limits);
  const auto& names = splitter.split(header).fields;
  std::optional<text_layout> layout;
  for (std::size_t i = 0; i < form.columns.size(); ++i) {
    const auto found = std::find_if(names.begin(), names.end(), [&](std::string_view name) {
      const std::string_view text = trimmed(splitter.cell(name).text);
      return absl::EqualsIgnoreCase({text.data(), text.size()}, form.columns[i].name);
    });
    if (found == names.end()) return std::nullopt;
    if (!layout) {
      layout = form.layout;
      layout->dialect = {layout->dialect.separator, static_cast<std::uint32_t>(names.size()), 0,
                         std::vector<std::uint8_t>(names.size(), 1)};
    }
    const auto field = layout->columns[i].field = static_cast<std::uint32_t>(found - names.begin());
    layout->dialect.spans_lines[field] = form.columns[i].type == data_type::varchar ? 1 : 0;
  }
  return layout;
}

/// Null if the line is no header.
feed_assembler::arrangement* feed_assembler::arrangement_for(std::string_view header) {
  if (const auto known = by_header_.find(header); known != by_header_.end()) return &known->second;
  const auto layout = layout_under(header, form_);
  if (!layout || by_header_.size() >= max_known_headers) return nullptr;
  return &by_header_.emplace(header, arrange(*layout, header)).first->second;
}

void feed_assembler::add(const feed_event& event) {
  now_ = event.arrived;
  switch (event.kind) {
    case feed_event_kind::bytes: return add_bytes(connections_[event.connection], event.text);
    case feed_event_kind::message: return add_message(event.text);
    case feed_event_kind::note: return add_chunk({}, event.text, usual_);
    case feed_event_kind::closed:
      if (auto ended = connections_.extract(event.connection)) cut_off(ended.mapped());
      return;
    case feed_event_kind::finished:
      for (auto& each : std::exchange(connections_, {})) cut_off(each.second);
      return;
    case feed_event_kind::offset: return;
    case feed_event_kind::warning: return warn_({event.text});
  }
}

void feed_assembler::add_bytes(connection& from, std::string_view bytes) {
  if (from.skips_long_line) {
    from.skips_long_line = bytes.find('\n') == std::string_view::npos;
    bytes.remove_prefix(first_line(bytes).size());
  }
  from.partial += bytes;
  if (bytes.find('\n') != std::string_view::npos) {
    from.partial.erase(0, take_records(from, whole_lines(from.partial), false));
  }
  if (from.partial.size() <= max_line_bytes_) return;
  const std::string text = std::exchange(from.partial, {});
  const std::string_view rest =
      std::string_view(text).substr(take_records(from, whole_lines(text), true));
  from.skips_long_line = rest.size() > max_line_bytes_;
  from.skips_long_line ? reject_long_line(rest) : void(from.partial = rest);
}

void feed_assembler::add_message(std::string_view text) {
  connection alone;
  if (text.empty() || text.ends_with('\n')) {
    take_records(alone, text, true);
  } else {
    take_records(alone, std::string(text) + '\n', true);
  }
}

void feed_assembler::cut_off(connection& from) {
  const std::string_view text = from.partial;
  // What there is of the last line may well look like a row.
  reject(text.substr(take_records(from, whole_lines(text), true)),
         "the line was cut off before its end");
}

/// Says how many bytes it took: all of them, unless more may follow and a quote is open.
std::size_t feed_assembler::take_records(connection& from, std::string_view lines, bool are_last) {
  if (lines.empty() || (!is_settled_ && !settle_as_declared(lines))) return lines.size();
  const std::size_t start = from.arranged == nullptr ? take_preamble(from, lines) : 0;
  if (from.arranged == nullptr) return start;
  lines.remove_prefix(start);
  auto& splitter = from.arranged->splitter;
  const std::size_t whole = splitter ? splitter->whole_records(lines) : lines.size();
  add_records(lines.substr(0, whole), *from.arranged);
  if (!are_last || whole == lines.size()) return start + whole;
  add_records(lines.substr(whole), *from.arranged);
  // Another connection's text must not close the quote.
  chunks_.back().is_open = false;
  return start + lines.size();
}

std::size_t feed_assembler::take_preamble(connection& from, std::string_view lines) {
  std::string_view rest = without_byte_order_mark(lines);
  while (!rest.empty() && from.arranged == nullptr) {
    const std::string_view line = first_line(rest);
    if (!trimmed(line).empty() && !preamble_.contains(trimmed(line))) {
      arrangement* const headed = arrangement_for(line);
      from.arranged = headed != nullptr ? headed : &usual_;
      if (headed == nullptr) break;
    }
    add_chunk(line, make_note(note_kind::skipped), usual_);
    rest.remove_prefix(line.size());
  }
  return lines.size() - rest.size();
}

void feed_assembler::add_records(std::string_view records, const arrangement& arranged) {
  while (!records.empty()) {
    const std::string_view line = first_line(records);
    const std::size_t header_at = find_line(records.substr(0, max_line_bytes_), arranged.header);
    std::string_view taken = whole_lines(records.substr(0, header_at));
    if (!taken.empty()) {
      add_chunk(taken, {}, arranged);
    } else if (taken = line; line.size() > max_line_bytes_) {
      reject_long_line(line);
    } else {
      add_chunk(line, make_note(note_kind::skipped), arranged);
    }
    records.remove_prefix(taken.size());
  }
}

void feed_assembler::reject(std::string_view line, const std::string& reason) {
  if (trimmed(line).empty()) return;
  add_chunk(std::string(line) + (line.ends_with('\n') ? "" : "\n"),
            make_note(note_kind::rejected, reason), usual_);
}

void feed_assembler::reject_long_line(std::string_view line) {
  reject(
      line.substr(0, kept_bytes_of_long_line),
      fmt::format("a line is longer than {} bytes; raise engine.max_line_bytes", max_line_bytes_));
}

void feed_assembler::add_chunk(std::string_view text, std::string note,
                               const arrangement& arranged) {
  text_.append(text);
  const bool is_open = note.empty();
  if (is_open && !chunks_.empty() && chunks_.back().is_open &&
      chunks_.back().arranged == &arranged && chunks_.back().time == now_) {
    chunks_.back().end = text_.size();
  } else {
    chunks_.push_back({text_.size(), std::move(note), &arranged, now_, is_open});
  }
}

void feed_assembler::save(encoder& out) const {
  out.write(is_settled_);
  if (is_settled_) write_inferred_schema(out, form_);
  out.write_text(preamble_text_);
  out.write_count(connections_.size());
  for (const auto& [id, each] : connections_) {
    out.write(id);
    out.write_text(each.partial);
    out.write(each.skips_long_line);
    out.write(each.arranged != nullptr);
    out.write_text(each.arranged == nullptr || each.arranged == &usual_ ? ""
                                                                        : each.arranged->header);
  }
}

void feed_assembler::load(decoder& in) {
  const auto form = in.read<bool>() ? std::optional(read_inferred_schema(in)) : std::nullopt;
  const std::string_view preamble = in.read_text();
  if (form) settle(*form, preamble);
  for (std::size_t left = in.read_count(); left > 0; --left) {
    connection& each = connections_[in.read<std::uint64_t>()];
    each.partial = in.read_text();
    each.skips_long_line = in.read<bool>();
    const bool has_rows = in.read<bool>();
    const std::string_view header = in.read_text();
    if (has_rows) each.arranged = header.empty() ? &usual_ : arrangement_for(header);
  }
}

batch feed_assembler::take() {
  if (chunks_.empty()) return {};
  buffer<std::uint32_t> offsets(1, 0);
  buffer<timestamp> times;
  column_builder notes(data_type::varchar);
  column_builder layouts(data_type::varchar);
  for (const chunk& each : chunks_) {
    offsets.push_back(static_cast<std::uint32_t>(each.end));
    times.push_back(each.time);
    notes.append(each.note);
    layouts.append(each.arranged->encoded);
  }
  chunks_.clear();
  return {{{data_type::varchar, text_.share(), offsets.share()}, notes.finish(), layouts.finish()},
          {times.share()}};
}

}  // namespace cep

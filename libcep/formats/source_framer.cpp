#include "libcep/formats/source_framer.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/format_choice.hpp"
#include "libcep/formats/inference.hpp"
#include "libcep/formats/unfolding.hpp"

namespace cep {
namespace {

/// Offsets within a chunk have 32 bits.
constexpr std::size_t max_record_bytes = std::size_t{1} << 29U;
constexpr std::size_t kept_bytes_of_endless_record = 200;
constexpr std::size_t max_known_headers = 256;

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

schema chunk_schema() {
  return {
      {"text", data_type::varchar}, {"note", data_type::varchar}, {"layout", data_type::varchar}};
}

std::size_t record_limit(const read_options& options) {
  return std::min(options.limits.max_line_bytes, max_record_bytes);
}

std::string long_record_message(const read_options& options) {
  return fmt::format("a {} is longer than {} bytes; raise engine.max_line_bytes",
                     binary_reader(options) != nullptr ? "record" : "line", record_limit(options));
}

std::string_view message_as_records(std::string_view message, const format_reader* binary,
                                    const unfolding* folds, std::string& scratch) {
  if (binary != nullptr) return binary->as_records(message, scratch);
  if (folds != nullptr && folds->is_folded(first_line(message))) {
    scratch.clear();
    folds->unfold(message, true, scratch);
    return scratch.empty() || scratch.ends_with('\n') ? scratch : scratch += '\n';
  }
  if (message.empty() || message.ends_with('\n')) return message;
  return scratch.assign(message) += '\n';
}

source_framer::source_framer(std::shared_ptr<const read_options> options, split_count splits,
                             std::function<void(const diagnostic&)> warn)
    : options_(std::move(options)),
      splits_(splits),
      warn_(std::move(warn)),
      limit_(record_limit(*options_)),
      binary_(binary_reader(*options_)),
      inferred_{options_->declared} {
  // Lines can be rejected before the format is known, and a blank layout serves for that.
  usual_.layout = encode_layout({.columns = std::vector<column_layout>(inferred_.columns.size())});
}

void source_framer::settle(inferred_schema inferred, std::string_view sample) {
  const reader_traits& traits = format_of(inferred.layout, *options_).reader->traits;
  const bool has_header = traits.has_header;
  unfolds_ = traits.unfolds;
  std::string_view header;
  preamble_text_ = sample.substr(0, inferred.preamble_bytes);
  for_each_line(preamble_text_, [&](std::string_view line) {
    preamble_lines_.emplace(trimmed(line));
    if (has_header && !trimmed(line).empty()) header = line;
  });
  inferred_ = std::move(inferred);
  usual_ = arrange(inferred_.layout, header);
  is_settled_ = true;
}

const unfolding* source_framer::unfolding_at(std::string_view start) const {
  return is_settled_ ? unfolds_ : unfolding_for(*options_, start);
}

/// Lines that show neither a row nor a header are set aside, so that a stray client cannot settle
/// how everybody's rows are read.
bool source_framer::settle_as_declared(std::string_view lines) {
  buffer<char> padded;
  padded.append(lines);
  lines = {padded.data(), padded.size()};
  std::string reason = "it is not a row of the declared columns";
  std::size_t preamble_bytes = 0;
  try {
    inferred_schema inferred = infer_schema(lines, *options_);
    if (inferred.rows > 0 ||
        arrange(inferred.layout, {}).records->layout_under(first_line(lines), inferred)) {
      for (const auto& each : inferred.ambiguities) warn_(each.second);
      for (const diagnostic& each : inferred.warnings) warn_(each);
      settle(std::move(inferred), lines);
      return true;
    }
    preamble_bytes = inferred.preamble_bytes;
  } catch (const user_error& error) {
    reason = error.problems().front().message;
  }
  if (preamble_bytes > 0)
    set_aside(preamble_bytes, skipped_lines(count_filled_lines(lines.substr(0, preamble_bytes))));
  for_each_line(lines.substr(preamble_bytes), [&](std::string_view line) { reject(line, reason); });
  return false;
}

arrangement source_framer::arrange(const text_layout& layout, std::string_view header) const {
  return {encode_layout(layout),
          format_of(layout, *options_).reader->make_framer(layout, *options_), std::string(header)};
}

const arrangement* source_framer::arrangement_under(std::string_view header) {
  if (const auto known = by_header_.find(header); known != by_header_.end()) return &known->second;
  const auto layout = usual_.records->layout_under(header, inferred_);
  if (!layout || (binary_ == nullptr && by_header_.size() >= max_known_headers)) return nullptr;
  return &by_header_.emplace(header, arrange(*layout, header)).first->second;
}

void source_framer::keep_arrangements(const std::set<const arrangement*>& in_use) {
  std::erase_if(by_header_, [&](const auto& each) { return !in_use.contains(&each.second); });
}

const std::vector<piece>& source_framer::frame(split& from, std::string_view bytes, split_end end) {
  pieces_.clear();
  if (bytes.empty()) return pieces_;
  if (splits_ == split_count::one && from.offset < inferred_.preamble_bytes) {
    const std::size_t left = inferred_.preamble_bytes - from.offset;
    if (bytes.size() >= left || end.is_last) {
      frame_preamble(bytes.substr(0, left), from.offset);
    }
  } else if (binary_ != nullptr) {
    frame_binary(from, bytes, end);
  } else {
    frame_text(from, bytes, end);
  }
  for (const piece& each : pieces_) from.offset += each.size;
  return pieces_;
}

/// `offset` is where in the file the bytes begin.
void source_framer::frame_preamble(std::string_view bytes, std::uint64_t offset) {
  const text_layout& layout = inferred_.layout;
  const auto take_until = [&](std::uint64_t end) {
    const std::string_view part = bytes.substr(0, end - std::min(end, offset));
    bytes.remove_prefix(part.size());
    offset += part.size();
    return part;
  };
  if (const auto above = take_until(layout.strays_begin); !above.empty())
    set_aside(above.size(), skipped_lines(0));
  for_each_line(take_until(layout.strays_end), [&](std::string_view line) {
    set_aside(line.size(), trimmed(line).empty()
                               ? skipped_lines(0)
                               : rejected_for("it stands above the header, in a table with other "
                                              "columns; to pass over it, set 'skip_lines'"));
  });
  if (!bytes.empty()) set_aside(bytes.size(), skipped_lines(layout.skipped_lines));
}

void source_framer::frame_binary(split& from, std::string_view bytes, split_end end) {
  // Nothing marks where the next record would begin.
  if (from.is_skipping) return pieces_.push_back({bytes.size()});
  if (!is_settled_) settle(infer_schema({}, *options_));
  std::size_t whole = 0;
  std::string fault;
  try {
    if (from.arranged == nullptr) bytes.remove_prefix(take_binary_header(from, bytes));
    while (from.arranged != nullptr) {
      // A record that is too long is never seen whole, however its bytes came.
      const std::size_t more = from.arranged->records->whole_records(bytes.substr(whole, limit_));
      if (more == 0) break;
      whole += more;
    }
    if (bytes.size() - whole > limit_) fault = long_record_message(*options_);
  } catch (const run_error& error) {
    fault = error.what();
  }
  if (whole > 0) pieces_.push_back({whole, from.arranged, std::nullopt, true});
  bytes.remove_prefix(whole);
  if (!fault.empty()) {
    if (splits_ == split_count::many) fault += "; what follows it from the same sender is skipped";
    pieces_.push_back({bytes.size() - reject_endless(from, bytes, fault)});
  } else if (end.is_last && !bytes.empty()) {
    // Where the input has failed, a run that resumes must come to the whole record again.
    const bool may_come_again = splits_ == split_count::one && !end.fault.empty();
    if (from.arranged != nullptr && from.arranged->records->reads_cut_records() && !may_come_again)
      return pieces_.push_back({bytes.size(), from.arranged});
    reject(bytes, "the record was cut off before its end");
  }
}

/// Says how many bytes it took. The split has no arrangement while more are needed.
std::size_t source_framer::take_binary_header(split& from, std::string_view bytes) {
  // A lone split's header is its preamble.
  const auto size = splits_ == split_count::one
                        ? std::optional<std::size_t>(0)
                        : usual_.records->header_size(bytes.substr(0, limit_));
  if (!size) return 0;
  from.arranged = *size == 0 ? &usual_ : arrangement_under(bytes.substr(0, *size));
  if (*size > 0) set_aside(*size, skipped_lines(0));
  return *size;
}

void source_framer::frame_text(split& from, std::string_view bytes, split_end end) {
  while (from.failure.empty()) {
    if (from.is_skipping) {
      const std::string_view rest = first_line(bytes);
      from.is_skipping = !rest.ends_with('\n');
      pieces_.push_back({rest.size()});
      bytes.remove_prefix(rest.size());
    }
    std::string_view lines = bytes.substr(0, size_before_long_line(bytes));
    const bool meets_long_line = lines.size() < bytes.size();
    if (!end.is_last || !end.fault.empty()) lines = whole_lines(lines);
    bytes.remove_prefix(take_lines(from, lines, end.is_last || meets_long_line));
    if (!meets_long_line) {
      // What there is of the last line may well look like a row.
      if (end.is_last && !bytes.empty()) reject(bytes, end.fault);
      return;
    }
    bytes.remove_prefix(reject_endless(from, bytes, long_record_message(*options_)));
  }
}

std::size_t source_framer::size_before_long_line(std::string_view text) const {
  for (std::size_t start = 0; text.size() - start > limit_;) {
    const std::size_t lines = whole_lines(text.substr(start, limit_ + 1)).size();
    if (lines == 0) return start;
    start += lines;
  }
  return text.size();
}

/// Says how many bytes it took: all of them, unless more may follow and a record is open.
std::size_t source_framer::take_lines(split& from, std::string_view lines, bool are_last) {
  std::string_view rest = lines;
  if (splits_ == split_count::one) from.arranged = &usual_;
  if (from.arranged == nullptr && !rest.empty()) {
    rest = without_byte_order_mark(lines);
    if (rest.size() < lines.size()) pieces_.push_back({lines.size() - rest.size()});
    if (!is_settled_ && !settle_as_declared(rest)) return lines.size();
    rest.remove_prefix(take_preamble(from, rest));
  }
  if (rest.empty()) return lines.size();
  const std::size_t open = rest.size() - from.arranged->records->whole_records(whole_lines(rest));
  if (open == 0 || (!are_last && open <= limit_)) {
    add_records(rest.substr(0, rest.size() - open), *from.arranged);
    return lines.size() - open;
  }
  add_records(rest, *from.arranged);
  pieces_.back().is_open = false;
  return lines.size();
}

std::size_t source_framer::take_preamble(split& from, std::string_view lines) {
  std::string_view rest = lines;
  while (!rest.empty() && from.arranged == nullptr) {
    const std::string_view line = first_line(rest);
    if (!trimmed(line).empty() && !preamble_lines_.contains(trimmed(line))) {
      const arrangement* const headed = arrangement_under(line);
      from.arranged = headed != nullptr ? headed : &usual_;
      if (headed == nullptr) break;
    }
    const bool is_header = from.arranged != nullptr || trimmed(line) == trimmed(usual_.header);
    set_aside(line.size(), skipped_lines(is_header ? 0 : count_filled_lines(line)));
    rest.remove_prefix(line.size());
  }
  return lines.size() - rest.size();
}

/// Leaves out repeats of the header.
void source_framer::add_records(std::string_view records, const arrangement& arranged) {
  while (!records.empty()) {
    const std::size_t size = find_line(records, arranged.header);
    if (size > 0) {
      pieces_.push_back({size, &arranged, std::nullopt, true});
    } else {
      set_aside(arranged.header.size(), {control_kind::skipped});
    }
    records.remove_prefix(pieces_.back().size);
  }
}

void source_framer::set_aside(std::size_t size, control_record control) {
  pieces_.push_back({size, &usual_, std::move(control)});
}

void source_framer::reject(std::string_view bytes, std::string_view reason) {
  if (binary_ == nullptr && trimmed(bytes).empty()) return pieces_.push_back({bytes.size()});
  set_aside(bytes.size(), rejected_for(std::string(reason)));
}

/// Rejects the start of a record whose end is out of reach, and says how many bytes that is.
std::size_t source_framer::reject_endless(split& from, std::string_view bytes,
                                          const std::string& reason) {
  const std::size_t kept = std::min({bytes.size(), limit_, kept_bytes_of_endless_record});
  set_aside(kept, rejected_for(reason));
  from.is_skipping = true;
  if (splits_ == split_count::one) from.failure = reason;
  return kept;
}

}  // namespace cep

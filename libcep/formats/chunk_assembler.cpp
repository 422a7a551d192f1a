#include "libcep/formats/chunk_assembler.hpp"

#include <optional>
#include <utility>

#include "libcep/data/column_builder.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/inference.hpp"
#include "libcep/formats/unfolding.hpp"

namespace cep {
namespace {

constexpr split_end cut_off{true, "the line was cut off before its end"};

}  // namespace

void chunk_assembler::add_bytes(std::uint64_t split_id, std::string_view bytes) {
  open_split& from = splits_[split_id];
  from.partial += bytes;
  if (framer_.binary() == nullptr && !from.state.is_skipping) {
    // A long line is not searched again for each of its pieces, unless it may be an array.
    const bool may_end_record = bytes.find('\n') != std::string_view::npos ||
                                (from.partial.starts_with('[') || from.partial.starts_with(','));
    if ((!may_end_record || unfold(from, false)) && from.partial.size() <= limit_) return;
  }
  from.partial.erase(0, frame(from.state, from.partial, {}));
}

void chunk_assembler::add_message(std::string_view message, std::string_view metadata) {
  split alone;
  if (has_metadata_) metadata_ = metadata;
  frame(alone,
        message_as_records(message, framer_.binary(), framer_.unfolding_at(message), scratch_),
        {true});
  metadata_ = {};
}

void chunk_assembler::add_cut(std::string_view text, std::string_view layout,
                              std::string_view control) {
  text_.append(text);
  chunks_.push_back(
      {text_.size(), std::string(control), &*cut_layouts_.emplace(layout).first, now_});
}

void chunk_assembler::add_control(const control_record& control) {
  add_chunk({}, {0, &framer_.usual(), control});
}

void chunk_assembler::close(std::uint64_t split_id) {
  auto ended = splits_.extract(split_id);
  if (!ended) return;
  open_split& from = ended.mapped();
  // A plain line that lacks its end may have been cut anywhere.
  const unfolding* const folds = framer_.unfolding_at(from.partial);
  if (folds != nullptr && !from.state.is_skipping && folds->is_folded(from.partial))
    unfold(from, true);
  frame(from.state, from.partial, cut_off);
}

void chunk_assembler::note_silence(std::optional<std::uint64_t> split_id) {
  const auto [first, last] =
      split_id ? splits_.equal_range(*split_id) : std::pair(splits_.begin(), splits_.end());
  for (auto each = first; each != last; ++each) {
    open_split& from = each->second;
    if (from.state.arranged == nullptr || !from.state.arranged->records->ends_records_at_silence())
      continue;
    from.partial.erase(0, frame(from.state, whole_lines(from.partial), {true}));
  }
}

/// Frames the whole records, if they have to be unfolded, and says whether they had to.
bool chunk_assembler::unfold(open_split& from, bool is_last) {
  scratch_.clear();
  const auto taken =
      unfold_stream(framer_.unfolding_at(from.partial), from.partial, is_last, scratch_);
  if (!taken) return false;
  frame(from.state, scratch_, is_last ? cut_off : split_end());
  from.partial.erase(0, *taken);
  return true;
}

void chunk_assembler::close_all() {
  while (!splits_.empty()) close(splits_.begin()->first);
}

/// Says how many bytes it took.
std::size_t chunk_assembler::frame(split& from, std::string_view bytes, split_end end) {
  std::size_t taken = 0;
  for (const piece& each : framer_.frame(from, bytes, end)) {
    if (each.arranged != nullptr) add_chunk(bytes.substr(taken, each.size), each);
    taken += each.size;
  }
  return taken;
}

void chunk_assembler::add_chunk(std::string_view text, const piece& cut) {
  text_.append(text);
  // The lines of the whole feed are counted by their ends.
  if (framer_.binary() == nullptr && !text.empty() && !text.ends_with('\n')) text_.push_back('\n');
  if (!cut.control && has_chunks() && chunks_.back().is_open &&
      chunks_.back().layout == &cut.arranged->layout && chunks_.back().time == now_ &&
      chunks_.back().metadata == metadata_) {
    chunks_.back().end = text_.size();
    chunks_.back().is_open = cut.is_open;
  } else {
    chunks_.push_back({text_.size(), cut.control ? encode_control(*cut.control) : "",
                       &cut.arranged->layout, now_, cut.is_open, std::string(metadata_)});
  }
}

batch chunk_assembler::take() {
  if (!has_chunks()) return {};
  buffer<std::uint32_t> offsets(1, 0);
  buffer<timestamp> times;
  column_builder controls(data_type::varchar);
  column_builder layouts(data_type::varchar);
  column_builder metadata(data_type::varchar);
  for (const chunk& each : chunks_) {
    offsets.push_back(static_cast<std::uint32_t>(each.end));
    times.push_back(each.time);
    controls.append(each.control);
    layouts.append(*each.layout);
    if (has_metadata_) metadata.append(each.metadata);
  }
  chunks_.clear();
  if (framer_.binary() != nullptr && framer_.has_arrangements()) {
    std::set<const arrangement*> in_use;
    for (const auto& each : splits_) in_use.insert(each.second.state.arranged);
    framer_.keep_arrangements(in_use);
  }
  std::vector<column> columns{
      {data_type::varchar, text_.share(), offsets.share()}, controls.finish(), layouts.finish()};
  if (has_metadata_) columns.push_back(metadata.finish());
  return {std::move(columns), {times.share()}};
}

void chunk_assembler::save(encoder& out) const {
  out.write(framer_.is_settled());
  if (framer_.is_settled()) write_inferred_schema(out, framer_.inferred());
  out.write_text(framer_.preamble());
  out.write_count(splits_.size());
  for (const auto& [id, each] : splits_) {
    const arrangement* arranged = each.state.arranged;
    out.write(id);
    out.write_text(each.partial);
    out.write(each.state.is_skipping);
    out.write(arranged != nullptr);
    out.write_text(arranged == nullptr || arranged == &framer_.usual() ? "" : arranged->header);
  }
}

void chunk_assembler::load(decoder& in) {
  const auto inferred = in.read<bool>() ? std::optional(read_inferred_schema(in)) : std::nullopt;
  const std::string_view preamble = in.read_text();
  if (inferred) settle(*inferred, preamble);
  for (std::size_t left = in.read_count(); left > 0; --left) {
    open_split& each = splits_[in.read<std::uint64_t>()];
    each.partial = in.read_text();
    each.state.is_skipping = in.read<bool>();
    const bool has_rows = in.read<bool>();
    const std::string_view header = in.read_text();
    if (!has_rows) continue;
    decoder::expect(framer_.is_settled());
    each.state.arranged = header.empty() ? &framer_.usual() : framer_.arrangement_under(header);
  }
}

}  // namespace cep

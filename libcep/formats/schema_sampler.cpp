#include "libcep/formats/schema_sampler.hpp"

#include <algorithm>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/format_choice.hpp"
#include "libcep/formats/inference.hpp"
#include "libcep/formats/unfolding.hpp"

namespace cep {
namespace {

constexpr std::size_t rows_to_infer_types = 20'000;
constexpr std::size_t rows_to_find_table = 200;
/// So far a file is searched for the first values of a column.
constexpr std::size_t lines_to_find_values = 200'000;
constexpr std::size_t bytes_to_find_values = std::size_t{32} << 20U;
/// Fewer whole numbers do not show that a live column never has a fraction.
constexpr std::size_t rows_to_trust_integers = 1'000;
constexpr std::size_t max_sample_bytes = std::size_t{256} << 20U;
constexpr std::size_t max_sample_lines = 1'000'000;
/// The size of a sample that is not measured in lines: a feed's, or that of a binary file.
constexpr std::size_t plain_sample_bytes = std::size_t{4} << 20U;
/// A pipe that has sent this many lines and no row is not waited for.
constexpr std::size_t max_lines_before_row = 50;

std::size_t rows_to_sample(const read_options& options) {
  // How dates and decimals are written has to be inferred even where their types are declared.
  const auto has_notations = [](const field& each) {
    return each.type == data_type::timestamp || plain_type(each.type) == data_type::real;
  };
  const bool infers = !options.declares_all ||
                      std::any_of(options.declared.begin(), options.declared.end(), has_notations);
  return infers && !options.knows_types ? rows_to_infer_types : rows_to_find_table;
}

void allow_fractions(inferred_schema& inferred, const read_options& options) {
  for (std::size_t i = 0; i < inferred.columns.size(); ++i) {
    field& each = inferred.columns[i];
    if (each.type == data_type::bigint && inferred.layout.columns[i].inferred &&
        !same_name(each.name, options.time_column)) {
      each.type = number_type;
    }
  }
}

}  // namespace

schema_sampler::schema_sampler(std::shared_ptr<const read_options> options, split_count splits)
    : options_(std::move(options)),
      splits_(splits),
      binary_(binary_reader(*options_)),
      wanted_rows_(binary_ != nullptr ? 1 : rows_to_sample(*options_)),
      wanted_bytes_(plain_sample_bytes) {
  if (splits_ == split_count::many || binary_ != nullptr) return;
  wanted_lines_ = options_->skip_lines + wanted_rows_ + max_lines_before_row;
  wanted_bytes_ = max_sample_bytes;
}

void schema_sampler::append(std::string_view bytes) {
  sample_.append(bytes);
  if (binary_ != nullptr) return;
  lines_ += count_line_ends(bytes);
  const std::size_t whole = whole_lines(bytes).size();
  open_bytes_ = (whole == 0 ? open_bytes_ : 0) + bytes.size() - whole;
}

void schema_sampler::add_bytes(std::uint64_t split_id, std::string_view bytes) {
  if (splits_ == split_count::one) return append(bytes);
  std::string& partial = partials_[split_id] += bytes;
  std::string lines;
  if (const auto taken = unfold_stream(unfolding_for(*options_, partial), partial, false, lines)) {
    take_records(lines);
    partial.erase(0, *taken);
  } else {
    partial.erase(0, take_records(partial));
  }
}

void schema_sampler::add_message(std::string_view message) {
  std::string scratch;
  take_records(message_as_records(message, binary_, unfolding_for(*options_, message), scratch));
}

/// Says how many of the bytes are whole records.
std::size_t schema_sampler::take_records(std::string_view bytes) {
  if (binary_ == nullptr) {
    for_each_line(whole_lines(bytes), [&](std::string_view line) {
      line = without_byte_order_mark(line);
      // A header among rows would make every column text.
      if (trimmed(line) == first_line_ || is_full()) return;
      if (first_line_.empty()) first_line_ = trimmed(line);
      append(line);
    });
    return whole_lines(bytes).size();
  }
  if (!binary_records_) binary_records_ = binary_->make_framer({}, *options_);
  try {
    const std::size_t whole = binary_records_->whole_records(bytes);
    if (!is_full()) append(bytes.substr(0, whole));
    return whole;
  } catch (const run_error&) {
    // They are rejected when the run comes to them.
    return 0;
  }
}

bool schema_sampler::has_long_line() const { return open_bytes_ > record_limit(*options_); }

bool schema_sampler::is_full() const {
  return lines_ >= wanted_lines_ || sample_.size() >= wanted_bytes_;
}

/// A file's sample has a fixed size, so that it does not depend on how the bytes came.
std::string_view schema_sampler::sampled_part(split_end end) const {
  if (splits_ == split_count::many) return bytes();
  if (binary_ != nullptr) return bytes().substr(0, wanted_bytes_);
  std::string_view lines = end.is_last && end.fault.empty() ? bytes() : whole_lines(bytes());
  for (std::size_t extra = lines_; extra > wanted_lines_; --extra) {
    lines = whole_lines(lines.substr(0, whole_lines(lines).size() - 1));
  }
  return lines;
}

/// For a file whose full sample had too few rows.
bool schema_sampler::make_room(const inferred_schema& inferred) {
  if (splits_ == split_count::many || !is_full() || inferred.rows >= wanted_rows_ ||
      sample_.size() >= max_sample_bytes) {
    return false;
  }
  if (binary_ == nullptr && wanted_lines_ >= max_sample_lines) return false;
  (binary_ == nullptr ? wanted_lines_ : wanted_bytes_) *= 2;
  return true;
}

bool schema_sampler::looks_further_for_values(const inferred_schema& inferred) {
  if (splits_ == split_count::many || options_->knows_types || lines_ < wanted_lines_ ||
      wanted_lines_ >= lines_to_find_values || sample_.size() >= bytes_to_find_values ||
      std::ranges::none_of(inferred.layout.columns, &column_layout::was_empty)) {
    return false;
  }
  first_inferred_ = inferred;
  wanted_lines_ = lines_to_find_values;
  wanted_bytes_ = bytes_to_find_values;
  return true;
}

/// The other columns keep the types that the usual sample gave them.
inferred_schema schema_sampler::with_late_values(std::string_view sample) const {
  inferred_schema inferred = first_inferred_.value();
  read_options only_empty = *options_;
  only_empty.declared.clear();
  for (std::size_t i = 0; i < inferred.columns.size(); ++i) {
    if (!inferred.layout.columns[i].was_empty)
      only_empty.declared.push_back({inferred.columns[i].name, data_type::varchar});
  }
  only_empty.format = inferred.layout.format;
  const inferred_schema later = infer_schema(
      sample.substr(0, whole_lines(sample.substr(0, wanted_bytes_)).size()), only_empty);
  for (std::size_t i = 0; i < inferred.columns.size(); ++i) {
    const auto found = find_column(later.columns, inferred.columns[i].name);
    if (!found || !inferred.layout.columns[i].was_empty) continue;
    inferred.columns[i] = later.columns[*found];
    inferred.layout.columns[i] = later.layout.columns[*found];
    for (const auto& [index, problem] : later.ambiguities) {
      if (index == *found) inferred.ambiguities.emplace_back(i, problem);
    }
  }
  return inferred;
}

std::optional<inferred_schema> schema_sampler::conclude(bool hurried, split_end end) {
  const bool is_final = is_full() || end.is_last;
  if (!is_final && (!hurried || sample_.empty())) return std::nullopt;
  const std::string_view sample = sampled_part(end);
  if (first_inferred_) return with_late_values(sample);
  inferred_schema inferred = infer_schema(sample, *options_);
  if (make_room(inferred) || looks_further_for_values(inferred)) return std::nullopt;
  const bool may_go_on = splits_ == split_count::many || !is_final;
  if (may_go_on && binary_ == nullptr && options_->limits.exact_decimals &&
      inferred.rows < rows_to_trust_integers)
    allow_fractions(inferred, *options_);
  // A file may be a header alone, but a stray line must not settle the columns of a feed.
  const bool needs_row = splits_ == split_count::many ||
                         (!is_final && lines_ < options_->skip_lines + max_lines_before_row);
  const bool is_blank = binary_ == nullptr ? trimmed(sample).empty() : sample.empty();
  if (!inferred.columns.empty() && !is_blank && (inferred.rows > 0 || !needs_row)) return inferred;
  if (is_final) refuse(inferred, end);
  return std::nullopt;
}

void schema_sampler::refuse(const inferred_schema& inferred, split_end end) const {
  if (splits_ == split_count::many) {
    throw run_error(options_->file + " sends no row that can be read");
  }
  const std::string file = in_quotes(options_->file);
  if (!end.fault.empty()) throw run_error("cannot read " + file + ": " + std::string(end.fault));
  if (trimmed(sampled_part(end)).empty()) throw run_error(file + " is empty");
  throw run_error(file + " " + format_of(inferred.layout, *options_).reader->traits.no_columns);
}

}  // namespace cep

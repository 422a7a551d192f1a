#include "libcep/formats/csv/csv_parser.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/csv/csv_record.hpp"
#include "libcep/formats/csv/csv_scan.hpp"
#include "libcep/formats/csv/number_kernels.hpp"

namespace cep {
namespace {

constexpr std::size_t min_tile_bytes = 256;

/// Wide rows get a larger tile, so that a kernel still has some dozens of them to work on.
std::size_t full_tile_bytes(const csv_dialect& dialect) {
  return std::clamp<std::size_t>(dialect.fields * std::size_t{256}, 16U << 10U, 256U << 10U);
}

class csv_parser final : public chunk_parser {
 public:
  csv_parser(const parse_request& request, instruction_set instructions)
      : chunk_parser(request),
        instructions_(instructions),
        splitter_(dialect_of(request.layout), request.options->limits),
        fields_(dialect().fields),
        starts_(full_tile_bytes(dialect()) + scan_slack + 1),
        kernels_(number_kernels_for(instructions)),
        widths_(fields_, 1) {
    for (const char filler : {' ', '\t', '\r', '\n', '"', '\0', dialect().separator}) {
      is_filler_[static_cast<unsigned char>(filler)] = true;
    }
  }

 private:
  const csv_dialect& dialect() const { return splitter_.dialect(); }
  bool is_filler(char byte) const { return is_filler_[static_cast<unsigned char>(byte)]; }

  bool can_defer() const override { return true; }

  void parse_records(std::string_view text) override {
    text_ = text;
    const std::size_t full_tile = full_tile_bytes(dialect());
    std::size_t tile = full_tile;
    for (std::size_t at = 0; at < text.size() && has_room();) {
      if (instructions_ == instruction_set::none || at < number_lanes::look_behind) {
        at = parse_record(at);
        continue;
      }
      const std::size_t taken = parse_tile(at, std::min(at + tile, text.size())) - at;
      at = taken == 0 ? parse_record(at) : at + taken;
      // Where odd rows are frequent, scanning far beyond the next one would be wasted.
      tile = std::clamp(std::max(4 * taken, tile / 2), min_tile_bytes, full_tile);
    }
  }

  /// The general way, for one record. Each parse_ function gives the offset at which it stopped.
  std::size_t parse_record(std::size_t begin) {
    const csv_record& record = splitter_.split(text_.substr(begin));
    const std::size_t end = begin + record.text.size();
    if (splitter_.is_blank(record)) {
      add_control_row(end, skipped_lines(count_filled_lines(record.text)));
    } else if (const auto problem = splitter_.problem(record)) {
      add_control_row(end, rejected_for(*problem));
    } else {
      for (cell_column& cell : cells()) set_field(cell, rows(), record.fields[cell.rules().field]);
      if (first_line(record.text).size() < record.text.size()) {
        add_control(rows(), {control_kind::spans_lines});
      }
      *add_rows(1) = static_cast<std::uint32_t>(end);
    }
    return end;
  }

  void set_field(cell_column& cell, std::size_t row, std::string_view field) {
    if (is_bare(field) && dialect().has_usual_quotes()) return set_cell(cell, row, field, false);
    const csv_cell said = splitter_.cell(field);
    set_cell(cell, row, said.text, said.quoted);
  }

  /// Whether the field is its own value, with no quotes or spaces around it.
  bool is_bare(std::string_view field) const {
    return !field.empty() && !is_filler(field.front()) && !is_filler(field.back());
  }

  /// Takes the ordinary rows that the tile begins with.
  std::size_t parse_tile(std::size_t begin, std::size_t end) {
    // The scan knows only the usual quotes.
    for (const char special : {'"', dialect().quote, dialect().escape}) {
      if (!dialect().has_usual_quotes() && special != no_mark)
        end = std::min(end, text_.substr(0, end).find(special, begin));
    }
    starts_[0] = static_cast<std::uint32_t>(begin);
    const scan_result found =
        scan_fields(instructions_, text_.data(), starts_[0], static_cast<std::uint32_t>(end),
                    dialect().separator, &starts_[1]);
    const std::size_t first_row = rows();
    const std::size_t count = add_ordinary_rows(found);
    for (std::size_t done = 0; done < count; done += number_lanes::max_rows) {
      for (cell_column& cell : cells()) {
        const std::size_t field = cell.rules().field;
        convert(
            cell, first_row + done, found.is_ascii,
            {text_.data(), &starts_[done * fields_ + field], fields_,
             std::min(count - done, number_lanes::max_rows), has_returns_ && field + 1 == fields_});
      }
    }
    return starts_[count * fields_];
  }

  [[gnu::noinline]] std::size_t add_ordinary_rows(const scan_result& found) {
    const std::size_t most = std::min(found.line_ends, found.delimiters / fields_);
    std::uint32_t* ends = add_rows(most);
    const char* text = text_.data();
    const std::size_t stride = fields_;
    const std::uint32_t* row = starts_.data();
    std::size_t count = 0;
    bool has_returns = false;
    const bool is_plain = dialect().spare_fields == 0;
    for (; count < most; ++count, row += stride) {
      const std::size_t end = row[stride];
      if (text[end - 1] != '\n') break;
      if (!is_plain || is_filler(text[row[0]])) [[unlikely]] {
        if (needs_general_rules(row)) break;
      }
      has_returns |= text[end - 2] == '\r';
      ends[count] = static_cast<std::uint32_t>(end);
    }
    has_returns_ = has_returns;
    // If every line end stands where a row's should, there is none within a row.
    if (count != found.line_ends) count = rows_before_inner_line_end(count);
    drop_last_rows(most - count);
    return count;
  }

  /// Whether the row may be blank, or may have something in a spare field.
  [[gnu::noinline]] bool needs_general_rules(const std::uint32_t* row) const {
    const auto all_filler = [&](std::size_t first_field) {
      return std::all_of(text_.data() + row[first_field], text_.data() + row[fields_],
                         [&](char byte) { return is_filler(byte); });
    };
    const std::size_t first_spare = fields_ - dialect().spare_fields;
    const std::string_view spare = text_.substr(row[first_spare], row[fields_] - row[first_spare]);
    return text_[row[0]] == '\0' || all_filler(0) || !all_filler(first_spare) ||
           spare.find('"') != std::string_view::npos;
  }

  std::size_t rows_before_inner_line_end(std::size_t count) const {
    for (std::size_t row = 0; row < count; ++row) {
      const std::uint32_t begin = starts_[row * fields_];
      const std::uint32_t end = starts_[(row + 1) * fields_];
      if (text_.find('\n', begin) + 1 != end) return row;
    }
    return count;
  }

  void convert(cell_column& cell, std::size_t first_row, bool is_ascii, const field_run& fields) {
    field_words& width = widths_[cell.rules().field];
    switch (cell.type()) {
      case data_type::bigint:
        if (kernels_.to_integers(fields, width, lanes_,
                                 cell.rules().inferred ? leading_zeros::odd : leading_zeros::plain,
                                 slots_of<std::int64_t>(cell, first_row, fields))) {
          set_odd_fields(cell, first_row, fields);
        }
        return;
      case data_type::real:
        if (kernels_.to_doubles(fields, width, lanes_, cell.rules().decimal_mark == ',' ? ',' : '.',
                                slots_of<double>(cell, first_row, fields))) {
          set_odd_fields(cell, first_row, fields);
        }
        return;
      case data_type::varchar:
        return cell.is_deferred() ? validate_text(cell, first_row, is_ascii, fields)
                                  : convert_text(cell, first_row, is_ascii, fields);
      case data_type::timestamp: return convert_timestamps(cell, first_row, fields);
      default:
        for (std::size_t i = 0; i < fields.rows; ++i) set_field(cell, first_row + i, fields[i]);
    }
  }

  template <class Number>
  static Number* slots_of(cell_column& cell, std::size_t first_row, const field_run& fields) {
    return cell.is_deferred() ? nullptr : cell.slots<Number>(first_row, fields.rows);
  }

  void set_odd_fields(cell_column& cell, std::size_t first_row, field_run fields) {
    for (std::size_t i = 0; i < fields.rows; ++i) {
      if (lanes_.odd[i] != 0) set_field(cell, first_row + i, fields[i]);
    }
  }

  void convert_timestamps(cell_column& cell, std::size_t first_row, field_run fields) {
    auto* times = cell.slots<timestamp>(first_row, fields.rows);
    for (std::size_t i = 0; i < fields.rows; ++i) {
      const std::string_view field = fields[i];
      times[i] =
          is_bare(field) && !means_null(field) ? cell.timestamps().read(field) : start_of_time;
      if (times[i] == start_of_time || cell.timestamps().was_repeated())
        set_field(cell, first_row + i, field);
    }
  }

  /// ASCII always fits, and only a field of spaces is NULL.
  void validate_text(cell_column& cell, std::size_t first_row, bool is_ascii, field_run fields) {
    for (std::size_t i = 0; i < fields.rows; ++i) {
      const char first = fields.text[fields.starts[i * fields.stride]];
      if (!is_ascii || (is_filler(first) && first != '"')) [[unlikely]] {
        set_field(cell, first_row + i, fields[i]);
      }
    }
  }

  [[gnu::noinline]] void convert_text(cell_column& cell, std::size_t first_row, bool is_ascii,
                                      field_run fields) {
    const auto plain_text = [this, fields](std::size_t i) {
      const std::string_view field = fields[i];
      if (is_bare(field)) return field;
      const bool is_just_quoted =
          field.starts_with('"') && field.size() > 2 && field.find('"', 1) == field.size() - 1;
      return is_just_quoted ? field.substr(1, field.size() - 2) : std::string_view();
    };
    for (std::size_t i = 0; i < fields.rows; ++i) {
      if (is_ascii) i = cell.append_padded_texts(i, fields.rows, plain_text);
      if (i < fields.rows) set_field(cell, first_row + i, fields[i]);
    }
  }

  instruction_set instructions_;
  csv_splitter splitter_;
  std::size_t fields_;
  /// The bytes that a blank row is made of.
  std::array<bool, 256> is_filler_{};
  std::string_view text_;
  /// Where each field of the tile starts, and then where the next row does.
  buffer<std::uint32_t> starts_;
  /// Whether a row of the tile ends with CRLF.
  bool has_returns_ = false;
  number_kernels kernels_;
  /// By field.
  std::vector<field_words> widths_;
  number_lanes lanes_;
};

}  // namespace

std::unique_ptr<chunk_parser> make_csv_parser(const parse_request& request,
                                              instruction_set instructions) {
  return std::make_unique<csv_parser>(request, instructions);
}

}  // namespace cep

#include "libcep/formats/csv/csv_table.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/csv/csv_record.hpp"
#include "libcep/formats/type_evidence.hpp"

namespace cep {
namespace {

constexpr std::size_t examined_records = 200;

/// A record that is not blank. One that is not well-formed has no cells.
struct examined_record {
  std::vector<std::string> cells;
  std::size_t begin = 0;
  std::size_t end = 0;
  bool is_comment = false;
  bool follows_blank = false;
  /// Cells that are not empty, and those of them that are numbers, times or booleans.
  std::size_t filled = 0;
  std::size_t values = 0;

  std::size_t width() const { return cells.size(); }
  /// Up to the last cell that is not empty.
  std::size_t used_width() const {
    const auto last = std::find_if(cells.rbegin(), cells.rend(),
                                   [](const std::string& cell) { return !cell.empty(); });
    return static_cast<std::size_t>(cells.rend() - last);
  }
};

using record_list = std::vector<examined_record>;

record_list examine(std::string_view text, std::size_t at, const csv_dialect& marks,
                    const read_options& options) {
  csv_splitter splitter(marks, options.limits);
  record_list records;
  for (bool follows_blank = false; at < text.size() && records.size() < examined_records;) {
    const csv_record& record = splitter.split(text.substr(at));
    const std::size_t begin = std::exchange(at, at + record.text.size());
    const bool after_blank = std::exchange(follows_blank, splitter.is_blank(record));
    if (follows_blank) continue;
    examined_record added{.begin = begin,
                          .end = at,
                          .is_comment = is_comment(record.text),
                          .follows_blank = after_blank};
    for (std::size_t i = 0; record.fault == csv_fault::none && i < record.fields.size(); ++i) {
      const std::string& cell =
          added.cells.emplace_back(trimmed(splitter.cell(record.fields[i]).text));
      added.filled += cell.empty() ? 0U : 1U;
      added.values += looks_like_value(cell, options) ? 1U : 0U;
    }
    records.push_back(std::move(added));
  }
  return records;
}

/// The text as one separator cuts it.
struct candidate {
  csv_dialect marks;
  record_list records;
  /// The commonest number of fields above one, or 1 if the separator is too rare to be one.
  std::size_t width = 1;
  /// Records of that width, less the others among and after them.
  std::ptrdiff_t score = 0;
};

bool is_as_declared(const candidate& tried, const read_options& options) {
  return options.declares_all && tried.width == options.declared.size();
}

std::ptrdiff_t count_malformed(const record_list& records) {
  return std::ranges::count(records, std::size_t{0}, &examined_record::width);
}

/// Where the usual quotes leave records malformed, a backslash may escape them; and between tabs
/// they are often mere text.
candidate with_fitting_quotes(std::string_view text, std::size_t at, char separator,
                              const read_options& options) {
  const csv_settings told = csv_settings_of(options.values);
  const auto attempt = [&](char quote, char escape) {
    const csv_dialect marks{
        .separator = separator, .quote = quote, .escape = escape == quote ? no_mark : escape};
    return candidate{marks, examine(text, at, marks, options)};
  };
  candidate usual = attempt(told.quote.value_or('"'), told.escape.value_or(no_mark));
  const std::ptrdiff_t malformed = count_malformed(usual.records);
  if (malformed == 0 || told.quote || told.escape) return usual;
  if (candidate escaped = attempt('"', '\\'); count_malformed(escaped.records) == 0) return escaped;
  const auto has_quoted_field = [&](const examined_record& each) {
    const std::string_view line = text.substr(each.begin, each.end - each.begin);
    return each.width() > 0 &&
           (line.starts_with('"') || line.find("\t\"") != std::string_view::npos);
  };
  const bool is_text =
      separator == '\t' && malformed >= std::ranges::count_if(usual.records, has_quoted_field);
  return is_text ? attempt(no_mark, no_mark) : usual;
}

/// A wider table below a few lines of details, such as "Start,2024-05-01", may have fewer rows.
std::size_t width_below_details(const record_list& records, std::size_t width) {
  constexpr std::ptrdiff_t max_details = 20;
  const auto header =
      std::ranges::find_if(records, [&](const auto& each) { return each.width() > width; });
  const bool is_table =
      records.end() - header > 1 && header - records.begin() <= max_details &&
      header->values == 0 && header->filled == header->width() && header[1].values > 0 &&
      std::all_of(header, records.end(),
                  [&](const auto& each) { return each.width() == header->width(); });
  return is_table ? header->width() : width;
}

candidate try_separator(std::string_view text, std::size_t at, char separator,
                        const read_options& options) {
  candidate tried = with_fitting_quotes(text, at, separator, options);
  std::map<std::size_t, std::size_t> counts;
  for (const auto& record : tried.records) counts[record.width()] += record.is_comment ? 0U : 1U;
  std::size_t most = 0;
  for (const auto& record : tried.records) {
    if (record.width() < 2 || record.is_comment || counts[record.width()] <= most) continue;
    tried.width = record.width();
    most = counts[tried.width];
  }
  if (tried.width > 1 && !is_as_declared(tried, options)) {
    tried.width = width_below_details(tried.records, tried.width);
    most = counts[tried.width];
  }
  const auto first = std::find_if(tried.records.begin(), tried.records.end(),
                                  [&](const auto& each) { return each.width() == tried.width; });
  tried.score = 2 * static_cast<std::ptrdiff_t>(most) - (tried.records.end() - first);
  const bool is_rare = most <= counts[1] && (most < 2 || tried.score <= 0);
  if (first != tried.records.begin() && is_rare && !is_as_declared(tried, options)) {
    tried.width = 1;
  }
  return tried;
}

candidate choose_separator(std::string_view text, std::size_t at, std::optional<char> told,
                           const read_options& options) {
  if (told) return try_separator(text, at, *told, options);
  const auto rank = [&](const candidate& each) {
    return std::tuple(is_as_declared(each, options) && each.score > 0, each.width > 1, each.score);
  };
  candidate best = try_separator(text, at, ',', options);
  if (best.width == 1 && is_as_declared(best, options)) return best;
  // Commas turn up within values far more often than the others do, so they lose a tie.
  for (const char separator : {'|', ';', '\t'}) {
    if (text.substr(0, best.records.empty() ? 0 : best.records.back().end).find(separator) ==
        std::string_view::npos) {
      continue;
    }
    candidate other = try_separator(text, at, separator, options);
    if (other.width > 1 && rank(other) >= rank(best)) best = std::move(other);
  }
  return best;
}

class header_finder {
 public:
  header_finder(const candidate& table, const read_options& options)
      : records_(table.records),
        width_(table.width),
        options_(options),
        header_(csv_settings_of(options.values).header) {}

  /// Null if there is none.
  const examined_record* find() const {
    if (header_ == false) return nullptr;
    if (const auto* named = with_declared_names()) return named;
    const examined_record* found = by_looks();
    if (found == nullptr && header_) return first_of_width();
    if (header_ || found == nullptr || !options_.declares_all) return found;
    return cannot_be_declared_row(*found) ? found : nullptr;
  }

  /// Whether it was taken by its looks, although each of its names could be a value of its column.
  bool is_doubtful(const examined_record& header) const {
    if (header_ || options_.declares_all || &header == &records_.back()) return false;
    const auto has_digit = [](const std::string& cell) {
      return std::ranges::any_of(cell, is_digit);
    };
    for (std::size_t i = 0; i < header.width(); ++i) {
      if (holds_values(header, i) && !means_null(header.cells[i])) return false;
    }
    const examined_record& below = (&header)[1];
    return below.width() == header.width() && std::ranges::any_of(header.cells, has_digit) &&
           std::ranges::equal(header.cells, below.cells, {}, has_digit, has_digit);
  }

 private:
  /// Whether any cell of the column below this record is a number, a time or a boolean.
  bool holds_values(const examined_record& above, std::size_t column) const {
    return std::any_of(
        &above + 1, records_.data() + records_.size(), [&](const examined_record& each) {
          return column < each.width() && looks_like_value(each.cells[column], options_);
        });
  }

  /// It names no column of values, and has a gap in one of those or a cell that comes again below.
  bool is_row_of_text(const examined_record& first) const {
    bool is_like_rows = false;
    for (std::size_t i = 0; i < width_; ++i) {
      const bool is_gap = means_null(first.cells[i]);
      if (holds_values(first, i) && !is_gap) return false;
      const auto repeats = [&](const examined_record& each) {
        return each.width() == width_ && each.cells[i] == first.cells[i] &&
               each.cells != first.cells;
      };
      is_like_rows =
          is_like_rows ||
          (is_gap ? i > 0 && holds_values(first, i)
                  : std::count_if(&first + 1, records_.data() + records_.size(), repeats) > 1);
    }
    return is_like_rows && header_ != true;
  }

  /// Names that the declaration does not know are a header only if they are as many as the fields,
  /// and cannot be values of the declared types.
  bool cannot_be_declared_row(const examined_record& record) const {
    const auto& declared = options_.declared;
    return record.width() == width_ && (width_ > 1 || declared.size() == 1) && !has_null(record) &&
           std::any_of(declared.begin(), declared.end(),
                       [](const field& each) { return each.type != data_type::varchar; });
  }

  /// Whether it looks like a header whose rows have some fields too few or too many.
  bool is_mismatched_header(const examined_record& record) const {
    return !record.is_comment && record.values == 0 && record.filled > 1 &&
           2 * record.filled > width_;
  }

  static bool has_null(const examined_record& record) {
    return std::any_of(record.cells.begin(), record.cells.end(),
                       [](const std::string& cell) { return !cell.empty() && means_null(cell); });
  }

  /// The first record before the rows that has the most of the declared names.
  const examined_record* with_declared_names() const {
    if (!options_.declares_all) return nullptr;
    const examined_record* best = nullptr;
    std::ptrdiff_t most = 0;
    for (const auto& record : records_) {
      const auto known = std::count_if(record.cells.begin(), record.cells.end(), [&](auto& cell) {
        return find_column(options_.declared, repaired(cell)).has_value();
      });
      if (known > most && record.values == 0) std::tie(best, most) = std::pair(&record, known);
      if (record.width() == width_ && !record.is_comment && !is_sparse(record)) break;
    }
    return best;
  }

  const examined_record* first_of_width() const {
    const auto found = std::find_if(records_.begin(), records_.end(),
                                    [&](const auto& each) { return each.width() == width_; });
    return found == records_.end() ? nullptr : &*found;
  }

  /// A title padded with separators, or a row of group names.
  bool is_sparse(const examined_record& record) const { return 2 * record.filled <= width_; }

  const examined_record* by_looks() const {
    const examined_record* best = nullptr;
    const examined_record* of_other_width = nullptr;
    for (const auto& record : records_) {
      if (record.width() != width_) {
        if (is_mismatched_header(record)) of_other_width = &record;
      } else if (record.values > 0 && !record.is_comment) {
        if (names_typed_columns(record) && !is_sparse(record)) return &record;
        if (const auto* below = header_after_details(record, best)) return below;
        // Rows that do not match their header are rejected, rather than taken to have none.
        return best != nullptr ? best : of_other_width;
      } else if (record.values == 0) {
        if (!record.is_comment && !is_sparse(record))
          return is_row_of_text(record) ? best : &record;
        if (best == nullptr || record.filled >= best->filled) best = &record;
      }
    }
    return best;
  }

  /// Whether it has a name above a column of values, as in "country,2020" above "7,1.5".
  bool names_typed_columns(const examined_record& first) const {
    for (std::size_t i = 0; i < width_ && !options_.declares_all; ++i) {
      if (means_null(first.cells[i]) || looks_like_value(first.cells[i], options_)) continue;
      std::size_t values = 0;
      std::size_t others = 0;
      for (const auto* below = &first + 1; below != records_.data() + records_.size(); ++below) {
        if (below->width() != width_ || means_null(below->cells[i])) continue;
        ++(looks_like_value(below->cells[i], options_) ? values : others);
      }
      if (values > 0 && others == 0 && 2 * first.values < width_ + 1) return true;
    }
    return false;
  }

  /// Exports may begin with details such as "Exported,2024-05-01", padded to the table's width.
  const examined_record* header_after_details(const examined_record& first,
                                              const examined_record* title) const {
    constexpr std::ptrdiff_t max_details = 20;
    const auto* end = &first + std::min(max_details, records_.data() + records_.size() - &first);
    if (title != nullptr && title->filled > 1) return nullptr;
    for (const auto* record = &first; record != end; ++record) {
      if (record->width() == width_ && record->values == 0 && record->filled == width_ &&
          !has_null(*record) && (record->follows_blank || width_ > 2)) {
        return record;
      }
      if (record->filled > 2 || record->width() == 0 ||
          looks_like_value(record->cells[0], options_)) {
        break;
      }
    }
    return nullptr;
  }

  const record_list& records_;
  std::size_t width_;
  const read_options& options_;
  std::optional<bool> header_;
};

/// From the first record above the header that begins with a value, as details do not, to the last.
std::string_view rows_above(const examined_record& header, const record_list& records,
                            std::string_view text, const read_options& options) {
  std::size_t begin = header.begin;
  std::size_t end = header.begin;
  std::size_t with_values = 0;
  for (const examined_record* each = records.data(); each != &header; ++each) {
    constexpr std::size_t max_details = 20;
    if (each->is_comment || each->filled < 2 || each->values == 0) continue;
    if (++with_values <= max_details && !looks_like_value(each->cells[0], options)) continue;
    begin = std::min(begin, each->begin);
    end = each->end;
  }
  return text.substr(begin, end - begin);
}

std::optional<char> told_mark(const settings& values, std::string_view name) {
  if (!values.has(name)) return std::nullopt;
  const auto& text = values.get<std::string>(name);
  if (text == "none") return no_mark;
  if (text.size() == 1 && absl::ascii_ispunct(static_cast<unsigned char>(text[0])) && text != "," &&
      text != ";")
    return text[0];
  throw user_error(in_quotes(name) + " cannot be " + in_quotes(text), values.where(name),
                   R"(give one punctuation mark that is no separator, or "none")");
}

/// Takes Excel's "sep=;" off the front.
std::optional<char> take_separator_line(std::string_view text, std::size_t& at) {
  const std::string_view line = first_line(text);
  if (!line.starts_with("sep=") || line.size() < 6 || !trimmed(line.substr(5)).empty() ||
      line[4] == '"' || line[4] == '\r') {
    return std::nullopt;
  }
  at = line.size();
  return line[4];
}

/// The header or the declaration, if there is one, says how many fields are used: `named`. Empty
/// fields after those are spare. Rows with more than that in them will be rejected.
void settle_width(const candidate& chosen, std::size_t named, csv_table& table) {
  const std::size_t promised = named == 0 ? chosen.width : std::max(named, table.header.size());
  std::size_t filled = 0;
  for (const auto& record : chosen.records) {
    if (record.begin < table.body_offset || record.width() != chosen.width) continue;
    filled = std::max(filled, record.used_width());
  }
  const std::size_t used = named == 0 ? promised : std::clamp(filled, named, promised);
  const std::size_t fields =
      filled > 0 && filled <= promised ? std::max(promised, chosen.width) : promised;
  table.dialect.fields = static_cast<std::uint32_t>(fields);
  table.dialect.spare_fields = static_cast<std::uint32_t>(fields - used);
  if (!table.header.empty()) table.header.resize(used);
}

}  // namespace

csv_settings csv_settings_of(const settings& values) {
  csv_settings told{.quote = told_mark(values, "quote"), .escape = told_mark(values, "escape")};
  if (values.has("header")) told.header = values.get<bool>("header");
  if (!values.has("separator")) return told;
  const auto& text = values.get<std::string>("separator");
  const bool is_tab = text == "tab" || text == "\\t";
  constexpr std::string_view allowed = ",;|\t :^~!#$%&*/=?@\\_`\x01\x1F";
  if (!is_tab && (text.size() != 1 || allowed.find(text[0]) == std::string_view::npos)) {
    throw user_error("'separator' cannot be " + in_quotes(text), values.where("separator"),
                     R"(give one punctuation mark, such as ";" or "|", or "tab")");
  }
  told.separator = is_tab ? '\t' : text[0];
  if (told.separator == told.quote || told.separator == told.escape) {
    throw user_error("'separator' must differ from 'quote' and 'escape'",
                     values.where("separator"));
  }
  return told;
}

csv_table find_csv_table(std::string_view text, const read_options& options) {
  const std::optional<char> told = csv_settings_of(options.values).separator;
  csv_table table;
  const auto announced = take_separator_line(text, table.body_offset);
  const candidate chosen =
      choose_separator(text, table.body_offset, told ? told : announced, options);
  table.dialect = chosen.marks;
  if (chosen.width > options.limits.max_columns) {
    throw user_error(fmt::format("{} has more than {} columns", in_quotes(options.file),
                                 options.limits.max_columns),
                     {}, "raise engine.max_columns");
  }
  if (chosen.records.empty() && !options.declares_all) return table;

  std::size_t named = options.declares_all ? options.declared.size() : 0;
  const header_finder finder(chosen, options);
  if (const examined_record* header = finder.find()) {
    table.header_offset = header->begin;
    table.strays = rows_above(*header, chosen.records, text, options);
    table.has_doubtful_header = finder.is_doubtful(*header);
    for (const std::string& name : header->cells) table.header.push_back(repaired(name));
    if (header->is_comment && trimmed(table.header[0]).starts_with('#')) {
      const std::string_view name = trimmed(std::string_view(table.header[0]).substr(1));
      if (!name.empty()) table.header[0] = std::string(name);
    }
    table.body_offset = header->end;
    named = header->used_width();
  } else {
    for (const auto& record : chosen.records) {
      if (!record.is_comment || (record.width() == chosen.width && record.values > 0)) break;
      table.body_offset = record.end;
    }
    table.header_offset = table.body_offset;
  }
  settle_width(chosen, named, table);
  return table;
}

}  // namespace cep

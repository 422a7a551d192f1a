#include "libcep/formats/csv/csv_table.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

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

record_list examine(std::string_view text, std::size_t at, char separator,
                    const read_options& options) {
  csv_splitter splitter({separator}, options.limits);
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
  char separator = ',';
  record_list records;
  /// The commonest number of fields above one, or 1 if the separator is too rare to be one.
  std::size_t width = 1;
  /// Records of that width, less the others among and after them.
  std::ptrdiff_t score = 0;
};

bool is_as_declared(const candidate& tried, const read_options& options) {
  return options.declares_all && tried.width == options.declared.size();
}

candidate try_separator(std::string_view text, std::size_t at, char separator,
                        const read_options& options) {
  candidate tried{separator, examine(text, at, separator, options)};
  std::map<std::size_t, std::size_t> counts;
  for (const auto& record : tried.records) counts[record.width()] += record.is_comment ? 0U : 1U;
  std::size_t most = 0;
  for (const auto& record : tried.records) {
    if (record.width() < 2 || record.is_comment || counts[record.width()] <= most) continue;
    tried.width = record.width();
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

 private:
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
        if (!record.is_comment && !is_sparse(record)) return &record;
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
  csv_settings told;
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
  return told;
}

csv_table find_csv_table(std::string_view text, const read_options& options) {
  const std::optional<char> told = csv_settings_of(options.values).separator;
  csv_table table;
  const auto announced = take_separator_line(text, table.body_offset);
  const candidate chosen =
      choose_separator(text, table.body_offset, told ? told : announced, options);
  table.dialect.separator = chosen.separator;
  if (chosen.width > options.limits.max_columns) {
    throw user_error(fmt::format("{} has more than {} columns", in_quotes(options.file),
                                 options.limits.max_columns),
                     {}, "raise engine.max_columns");
  }
  if (chosen.records.empty() && !options.declares_all) return table;

  std::size_t named = options.declares_all ? options.declared.size() : 0;
  if (const examined_record* header = header_finder(chosen, options).find()) {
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
  }
  settle_width(chosen, named, table);
  return table;
}

}  // namespace cep

// Lines tend to list their keys in one order and spelling. So each key remembers the bytes that led
// from its value to the next, through any ends and starts of objects, and one comparison with those
// stands for reading them. Values are found for a block of lines, and then stored column by column.
#include <algorithm>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include "libcep/data/column_parts.hpp"
#include "libcep/data/json_scanner.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/inference.hpp"
#include "libcep/formats/jsonl/json_lines.hpp"
#include "libcep/formats/jsonl/key_tree.hpp"
#include "libcep/formats/jsonl/string_index.hpp"

namespace cep {
namespace {

struct parsed_key;
using parsed_keys = key_tree<parsed_key>;

/// The bytes up to a value, such as `,"bid":{"price":`, and the key that they name. With no key,
/// they are those up to the next line.
class expected_key {
 public:
  void assign(std::string_view lead, parsed_keys* named) {
    key = named;
    stops = string_index::count_stops(lead);
    lead_ = lead;
    std::array<char, sizeof head_> kept{};
    std::fill_n(kept.begin(), std::min(lead.size(), kept.size()), '\xFF');
    mask_ = std::bit_cast<__uint128_t>(kept);
    lead.copy(kept.data(), kept.size());
    head_ = std::bit_cast<__uint128_t>(kept);
  }

  /// Where the value begins, or null. It reads into the padding after the text.
  const char* pass(const char* at, const char* end) const {
    __uint128_t head = 0;
    std::memcpy(&head, at, sizeof head);
    const std::size_t size = lead_.size();
    if ((head & mask_) != head_ || size > static_cast<std::size_t>(end - at)) return nullptr;
    constexpr std::size_t word = sizeof(std::uint64_t);
    for (std::size_t done = sizeof head; done < size; done += word) {
      const std::size_t from = std::min(done, size - word);
      if (std::memcmp(at + from, lead_.data() + from, word) != 0) return nullptr;
    }
    return at + size;
  }

  parsed_keys* key = nullptr;
  std::size_t stops = 0;

 private:
  /// No text matches these.
  __uint128_t head_ = 1;
  __uint128_t mask_ = 0;
  std::string lead_;
};

struct parsed_key {
  /// Its place among the wanted columns.
  std::size_t cell = no_json_column;
  /// Whether the column's name is in the same letter case.
  bool is_exact = false;
  bool leads_further = true;
  /// That of the object which has it; null for a line's own object.
  parsed_keys* parent = nullptr;
  /// How many objects it lies in.
  int depth = 0;
  expected_key first_child;
  expected_key next;
};

/// A JSON value of up to eight digits alone, or else -1. It reads into the padding after the text.
std::int64_t small_count(std::string_view json) {
  std::uint64_t word = 0;
  if (json.size() > sizeof word) return -1;
  std::memcpy(&word, json.data(), sizeof word);
  word = (word ^ 0x3030303030303030U) << (8 * (sizeof word - json.size()));
  // Any value but a run of digits has a quote, a bracket, a sign, a point or a letter.
  if ((word & 0xF0F0F0F0F0F0F0F0U) != 0) return -1;
  word = (word * 10 + (word >> 8U)) & 0x00FF00FF00FF00FFU;
  word = (word * 100 + (word >> 16U)) & 0x0000FFFF0000FFFFU;
  return static_cast<std::uint32_t>(word * 10'000 + (word >> 32U));
}

/// The column, with NULL also in the rows whose bits are set.
column with_nulls(const column& values, std::span<const std::uint64_t> nulls) {
  buffer<std::uint64_t> validity((values.size() + 63) / 64);
  for (std::size_t i = 0; i < validity.size(); ++i) {
    validity[i] = (values.may_have_nulls() ? values.validity()[i] : ~std::uint64_t{0}) &
                  ~(i < nulls.size() ? nulls[i] : 0);
  }
  return with_validity(values, validity.share());
}

class json_parser final : public chunk_parser {
 public:
  json_parser(const parse_request& request, instruction_set instructions)
      : chunk_parser(request),
        columns_(request.columns),
        repairs_text_(request.layout.repairs_text),
        strings_(instructions),
        notices_left_(request.options->declares_all ? 0 : max_notices),
        max_keys_(2 * request.options->limits.max_columns) {
    std::size_t count = 0;
    for (const bool is_wanted : request.wanted)
      cell_of_.push_back(is_wanted ? count++ : no_json_column);
    found_.resize(count);
  }

  parsed_chunk parse(const shared_span<char>& text) override {
    for (found_column& each : found_) each.missing.clear();
    parsed_chunk parsed = chunk_parser::parse(text);
    for (std::size_t i = 0; i < cell_of_.size(); ++i) {
      if (cell_of_[i] != no_json_column && !found_[cell_of_[i]].missing.empty())
        parsed.columns[i] = with_nulls(parsed.columns[i], found_[cell_of_[i]].missing);
    }
    return parsed;
  }

 private:
  static constexpr std::size_t max_notices = 20;
  static constexpr std::size_t block_lines = 64;

  struct found_value {
    const char* start;
    std::uint32_t size;
    /// Whether it is a string with no escape.
    bool is_plain;
    bool is_exact;

    std::string_view json() const { return {start, size}; }
    std::string_view unquoted() const { return {start + 1, size - 2}; }
  };

  struct found_column {
    /// A bit for each line of the block that has a value.
    std::uint64_t lines = 0;
    std::array<found_value, block_lines> values;
    /// A bit for each row of the chunk that has none, or null. It may end early.
    std::vector<std::uint64_t> missing;
  };

  void parse_records(std::string_view text) override {
    strings_.start(text.end());
    for (std::size_t at = 0; at < text.size() && has_room();) {
      // Keys that are ids would otherwise be remembered without end.
      if (known_keys_ > max_keys_) std::tie(keys_, known_keys_) = std::pair(parsed_keys(), 0);
      const std::string_view rest = text.substr(at);
      const char* const end = read_line(rest);
      at += end != nullptr ? static_cast<std::size_t>(end - rest.data()) : first_line(rest).size();
      if (end == nullptr && !read_odd_line(first_line(rest), text, at)) continue;
      if (!new_key_.empty()) add_notice(new_key_notice(std::exchange(new_key_, {})));
      *add_rows(1) = static_cast<std::uint32_t>(at);
      if (++lines_ == block_lines || end == nullptr) store_block();
    }
    store_block();
  }

  /// Fills the block's next line, and gives the line's end; null if that is not one valid object.
  const char* read_line(std::string_view text) {
    scanner_ = json_scanner(text, true);
    const char* const end = text.end();
    const char* at = text.data();
    string_index::cursor next_stop = next_stop_;
    parsed_keys* key = &keys_;
    for (expected_key* expected = &key->first_child;;) {
      const char* start = expected->pass(at, end);
      if (start == nullptr && (start = read_lead(at, key, *expected)) == nullptr) break;
      next_stop += expected->stops;
      if ((key = expected->key) == nullptr) {
        next_stop_ = next_stop;
        return start;
      }
      expected = &key->next;
      const char first = start < end ? *start : '\0';
      if (first == '"' && (at = strings_.skip_plain_string(start, next_stop)) != nullptr) {
        keep(*key, start, at, true);
      } else if (is_digit(first)) {
        if ((at = scanner_.skip_number(start)) == nullptr) break;
        keep(*key, start, at, false);
      } else {
        start = scanner_.skip_space(start);
        const bool is_entered = scanner_.at(start) == '{' && key->leads_further;
        if (!is_entered || key->cell != no_json_column) {
          if ((at = scanner_.skip_value(start, key->depth)) == nullptr) break;
          keep(*key, start, at, false);
        }
        if (is_entered) std::tie(at, expected) = std::pair(start, &key->first_child);
      }
    }
    for (found_column& each : found_) each.lines &= ~(std::uint64_t{1} << lines_);
    return nullptr;
  }

  void keep(const parsed_key& key, const char* start, const char* end, bool is_plain) {
    if (key.cell == no_json_column) return;
    found_column& found = found_[key.cell];
    const std::uint64_t line = std::uint64_t{1} << lines_;
    found_value& kept = found.values[lines_];
    if (!key.is_exact && (found.lines & line) != 0 && kept.is_exact) return;
    kept = {start, static_cast<std::uint32_t>(end - start), is_plain, key.is_exact};
    found.lines |= line;
  }

  /// Reads on from the value of `last`, or from the start of its object if `expected` is its first
  /// child, and has these bytes expected from now on. Gives where the next value or line begins.
  [[gnu::noinline]] const char* read_lead(const char* const lead, parsed_keys* last,
                                          expected_key& expected) {
    bool is_first = &expected == &last->first_child;
    parsed_keys* object = is_first ? last : last->parent;
    const char* at = lead;
    while (last == &keys_ && at < scanner_.end() && leads_json_record(*at)) ++at;
    if (is_first && scanner_.at(at) != '{') return scanner_.fail(json_fault::syntax);
    while (object != nullptr) {
      if (object->depth >= max_json_depth) return scanner_.fail(json_fault::too_deep);
      at = scanner_.skip_space(is_first ? at + 1 : at);
      if (scanner_.at(at) == '}') {
        std::tie(at, object, is_first) = std::tuple(at + 1, object->parent, false);
        continue;
      }
      if (!is_first && scanner_.at(at) != ',') return scanner_.fail(json_fault::syntax);
      if (!is_first) at = scanner_.skip_space(at + 1);
      if ((at = read_key(at, object)) == nullptr) return nullptr;
      is_first = scanner_.at(at) == '{' && object->leads_further && object->cell == no_json_column;
      if (!is_first) {
        expected.assign({lead, at}, object);
        return at;
      }
    }
    while (trails_json_record(scanner_.at(at))) ++at;
    if (at == scanner_.end()) {
      // More might follow these bytes in another line.
      expected = {};
      return at;
    }
    if (*at != '\n') return scanner_.fail(json_fault::syntax);
    expected.assign({lead, at + 1}, nullptr);
    return at + 1;
  }

  /// Moves `key` from an object to its member at `quote`. Gives where that member's value begins.
  const char* read_key(const char* quote, parsed_keys*& key) {
    if (scanner_.at(quote) != '"') return scanner_.fail(json_fault::syntax);
    const char* const end = scanner_.skip_string(quote);
    if (end == nullptr) return nullptr;
    const char* const colon = scanner_.skip_space(end);
    if (scanner_.at(colon) != ':') return scanner_.fail(json_fault::syntax);
    const std::string_view name = json_string_text({quote, end}, scratch_);
    parsed_keys* const known = key->find(name);
    key = known != nullptr ? known : &learn(*key, name);
    return scanner_.skip_space(colon + 1);
  }

  /// For the line that ends there in the text. Says whether it is a row after all, and otherwise
  /// adds it as none.
  bool read_odd_line(std::string_view line, std::string_view text, std::size_t end) {
    if (scanner_.fault() == json_fault::not_utf8 && repairs_text_) {
      const std::string mended = repaired(line);
      repaired_ = mended + std::string(buffer_padding, '\0');
      strings_.start(repaired_.data() + mended.size());
      const bool is_row = read_line({repaired_.data(), mended.size()}) != nullptr;
      strings_.start(text.end());
      if (is_row) return true;
    }
    const auto is_between_records = [](char each) {
      return leads_json_record(each) || trails_json_record(each) || each == '\n';
    };
    const std::string_view::const_iterator first =
        std::ranges::find_if_not(line, is_between_records);
    store_block();
    add_control_row(
        end,
        first == line.end()        ? skipped_lines(0)
        : valid_json(line).empty() ? rejected_for(describe(scanner_.fault()))
        : *first == '{'
            ? rejected_for("an array of several rows is read only from a file that begins with one")
            : rejected_for("not a JSON object"));
    return false;
  }

  parsed_keys& learn(parsed_keys& parent, std::string_view name) {
    ++known_keys_;
    parsed_keys& key = parent.add(name);
    key.parent = &parent;
    key.depth = parent.depth + 1;
    const auto index = find_column(columns_, key.path);
    if (index)
      std::tie(key.cell, key.is_exact) =
          std::pair(cell_of_[*index], columns_[*index].name == key.path);
    const std::string prefix = key.path + ".";
    key.leads_further = std::ranges::any_of(
        columns_, [&](const field& each) { return absl::StartsWithIgnoreCase(each.name, prefix); });
    if (!index && !key.leads_further && new_key_.empty() && notices_left_ > 0) {
      --notices_left_;
      new_key_ = key.path;
    }
    return key;
  }

  /// The block's lines are the last rows.
  void store_block() {
    if (lines_ == 0) return;
    for (std::size_t index = 0; index < found_.size(); ++index) {
      cell_column& cell = cells()[index];
      holds_bytes(cell.type()) ? store_bytes(cell, found_[index])
                               : store_fixed(cell, found_[index]);
    }
    lines_ = 0;
  }

  void store_bytes(cell_column& cell, found_column& found) {
    std::size_t stored = 0;
    const auto leave_blank_before = [&](std::size_t line) {
      for (; stored < line; ++stored) cell.append_text({});
    };
    const bool is_text = cell.type() == data_type::varchar;
    store_each(cell, found, [&](std::size_t line, const found_value& value) {
      leave_blank_before(line);
      ++stored;
      if (!is_text || !value.is_plain || value.unquoted().empty()) return false;
      cell.append_padded_text(value.unquoted());
      return true;
    });
    leave_blank_before(lines_);
  }

  void store_fixed(cell_column& cell, found_column& found) {
    const data_type type = cell.type();
    if (type == data_type::boolean) {
      std::fill_n(cell.slots<bool>(rows() - lines_, lines_), lines_, false);
      return store_each(cell, found, [](std::size_t, const found_value&) { return false; });
    }
    std::int64_t* const words = cell.slots<std::int64_t>(rows() - lines_, lines_);
    std::fill_n(words, lines_, 0);
    store_each(cell, found, [&](std::size_t line, const found_value& value) {
      if (type == data_type::bigint) return (words[line] = small_count(value.json())) >= 0;
      if (type != data_type::timestamp || !value.is_plain) return false;
      const timestamp time = cell.timestamps().read(value.unquoted());
      words[line] = to_nanos(time);
      return time != start_of_time && !cell.timestamps().was_repeated();
    });
  }

  /// `store_usual` says whether it has stored a line's value, which may need more care. The other
  /// lines are left blank, and parse makes them NULL, a word of them at a time.
  template <class Store>
  void store_each(cell_column& cell, found_column& found, Store store_usual) {
    const std::size_t first = rows() - lines_;
    std::uint64_t missing = ~found.lines & ~std::uint64_t{0} >> (block_lines - lines_);
    for (std::uint64_t left = std::exchange(found.lines, 0); left != 0; left &= left - 1) {
      const auto line = static_cast<std::size_t>(std::countr_zero(left));
      const found_value& value = found.values[line];
      if (*value.start == 'n') {
        missing |= std::uint64_t{1} << line;
      } else if (!store_usual(line, value)) {
        store(cell, first + line, value.json());
      }
    }
    if (missing == 0) return;
    found.missing.resize(first / 64 + 2);
    found.missing[first / 64] |= missing << (first % 64);
    found.missing[first / 64 + 1] |= missing >> 1U >> (63 - first % 64);
  }

  /// For any value but null.
  void store(cell_column& cell, std::size_t row, std::string_view json) {
    const data_type type = cell.type();
    const bool is_string = json[0] == '"';
    if (type == variant_type || (is_nested(type) && !is_string)) {
      if (!cell.set_json(row, json) && !cell.is_spare()) reject_misfit(cell, row, json);
      return;
    }
    const std::string_view text = json_value_text(json, scratch_);
    if (type == data_type::varchar) return cell.append_text(text);
    if (is_string || cell.rules().decimal_mark != ',') {
      set_cell(cell, row, text, true);
    } else {
      // A number of JSON has a point, whatever the source's decimal mark.
      set_cell(cell, row, absl::StrReplaceAll(std::string(text), {{".", ","}}), true);
    }
  }

  schema columns_;
  bool repairs_text_;
  /// For each column of the schema, its place among cells().
  std::vector<std::size_t> cell_of_;
  /// For each of cells(), its values in the block, which has so many lines.
  std::vector<found_column> found_;
  std::size_t lines_ = 0;
  string_index strings_;
  string_index::cursor next_stop_ = 0;
  json_scanner scanner_{{}};
  std::string scratch_;
  std::string repaired_;
  /// One that the user is still to be told of.
  std::string new_key_;
  std::size_t notices_left_;
  parsed_keys keys_;
  std::size_t known_keys_ = 0;
  std::size_t max_keys_;
};

}  // namespace

std::unique_ptr<chunk_parser> make_json_parser(const parse_request& request,
                                               instruction_set instructions) {
  return std::make_unique<json_parser>(request, instructions);
}

}  // namespace cep

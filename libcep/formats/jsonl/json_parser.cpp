// Lines tend to list their keys in one order and spelling. So each key remembers the bytes that led
// from its value to the next, and one comparison with those stands for reading the next key.
#include <algorithm>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include "libcep/data/json_scanner.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/inference.hpp"
#include "libcep/formats/jsonl/json_lines.hpp"
#include "libcep/formats/jsonl/key_tree.hpp"

namespace cep {
namespace {

struct parsed_key;
using parsed_keys = key_tree<parsed_key>;

/// The bytes up to a value, such as `,"price":`, and the key that they name.
class expected_key {
 public:
  void assign(std::string_view lead, parsed_keys* named) {
    key = named;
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
    if ((head & mask_) != head_ || size >= static_cast<std::size_t>(end - at)) return nullptr;
    return size <= sizeof head || std::memcmp(at, lead_.data(), size) == 0 ? at + size : nullptr;
  }

  parsed_keys* key = nullptr;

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

class json_parser final : public chunk_parser {
 public:
  explicit json_parser(const parse_request& request)
      : chunk_parser(request),
        columns_(request.columns),
        repairs_text_(request.layout.repairs_text),
        notices_left_(request.options->declares_all ? 0 : max_notices),
        max_keys_(2 * request.options->limits.max_columns) {
    for (const bool is_wanted : request.wanted) {
      cell_of_.push_back(is_wanted ? found_.size() : no_json_column);
      if (is_wanted) found_.emplace_back();
    }
  }

 private:
  static constexpr std::size_t max_notices = 20;

  struct found_value {
    /// Empty if the line has none.
    std::string_view json;
    bool may_escape = false;
    bool is_exact = false;
  };

  void parse_records(std::string_view text) override {
    const std::span<cell_column> wanted = cells();
    for (std::size_t at = 0; at < text.size() && has_room();) {
      constexpr std::size_t ahead = 2048;
      for (std::size_t line = 0; line < 4; ++line)
        __builtin_prefetch(text.data() + at + ahead + 64 * line);
      // Keys that are ids would otherwise be remembered without end.
      if (known_keys_ > max_keys_) std::tie(keys_, known_keys_) = std::pair(parsed_keys(), 0);
      const char* const end = read_line(text.substr(at));
      at = end != nullptr ? static_cast<std::size_t>(end - text.data())
                          : at + first_line(text.substr(at)).size();
      if (end == nullptr && !read_odd_line(text, at)) continue;
      const found_value* found = found_.data();
      for (cell_column& cell : wanted) store(cell, *found++);
      if (!new_key_.empty()) add_notice(new_key_notice(std::exchange(new_key_, {})));
      *add_rows(1) = static_cast<std::uint32_t>(at);
    }
  }

  /// Fills found_, and gives the end of the line; null if that is not one valid object.
  const char* read_line(std::string_view text) {
    line_ = text.data();
    scanner_ = json_scanner(text, true);
    std::fill(found_.begin(), found_.end(), found_value());
    const char* at = text.data();
    while (at < text.end() && leads_json_record(*at)) ++at;
    if (scanner_.at(at) != '{' || (at = read_object(at, keys_, 0)) == nullptr) return nullptr;
    while (trails_json_record(scanner_.at(at))) ++at;
    return at == text.end() ? at : *at == '\n' ? at + 1 : nullptr;
  }

  /// For the line that ends there. Says whether it is a row after all, and otherwise adds it as
  /// none.
  bool read_odd_line(std::string_view text, std::size_t end) {
    const std::string_view line(line_, text.data() + end);
    if (scanner_.fault() == json_fault::not_utf8 && repairs_text_) {
      const std::string mended = repaired(line);
      repaired_ = mended + std::string(buffer_padding, '\0');
      if (read_line({repaired_.data(), mended.size()}) != nullptr) return true;
    }
    const auto is_between_records = [](char each) {
      return leads_json_record(each) || trails_json_record(each) || each == '\n';
    };
    const std::string_view::const_iterator first =
        std::ranges::find_if_not(line, is_between_records);
    add_control_row(
        end,
        first == line.end()        ? skipped_lines(0)
        : valid_json(line).empty() ? rejected_for(describe(scanner_.fault()))
        : *first == '{'
            ? rejected_for("an array of several rows is read only from a file that begins with one")
            : rejected_for("not a JSON object"));
    return false;
  }

  const char* read_object(const char* at, parsed_keys& parent, int depth) {
    if (depth >= max_json_depth) return scanner_.fail(json_fault::too_deep);
    const char* const end = scanner_.end();
    for (expected_key* expected = &parent.first_child;; expected = &expected->key->next) {
      const char* start = expected->pass(at, end);
      if (start == nullptr) {
        const bool is_first = expected == &parent.first_child;
        const char* const mark = scanner_.skip_space(is_first ? at + 1 : at);
        if (scanner_.at(mark) == '}') return mark + 1;
        if (!is_first && scanner_.at(mark) != ',') return scanner_.fail(json_fault::syntax);
        start = read_key(at, is_first ? mark : scanner_.skip_space(mark + 1), parent, *expected);
        if (start == nullptr) return nullptr;
      }
      parsed_keys& key = *expected->key;
      at = start < end && *start == '"' ? json_scanner::skip_plain_string(start, end) : nullptr;
      const bool is_plain = at != nullptr;
      if (!is_plain) {
        start = scanner_.skip_space(start);
        at = scanner_.at(start) == '{' && key.leads_further ? read_object(start, key, depth + 1)
                                                            : scanner_.skip_value(start, depth + 1);
        if (at == nullptr) return nullptr;
      }
      if (key.cell != no_json_column && (key.is_exact || !found_[key.cell].is_exact)) {
        found_[key.cell] = {{start, at}, !is_plain, key.is_exact};
      }
    }
  }

  /// Reads the key at `quote`, and has it expected from now on. Gives where its value begins.
  [[gnu::noinline]] const char* read_key(const char* lead, const char* quote, parsed_keys& parent,
                                         expected_key& expected) {
    if (scanner_.at(quote) != '"') return scanner_.fail(json_fault::syntax);
    const char* const end = scanner_.skip_string(quote);
    if (end == nullptr) return nullptr;
    const char* const colon = scanner_.skip_space(end);
    if (scanner_.at(colon) != ':') return scanner_.fail(json_fault::syntax);
    const std::string_view name = json_string_text({quote, end}, scratch_);
    parsed_keys* const known = parent.find(name);
    const char* const start = scanner_.skip_space(colon + 1);
    expected.assign({lead, start}, known != nullptr ? known : &learn(parent, name));
    return start;
  }

  parsed_keys& learn(parsed_keys& parent, std::string_view name) {
    ++known_keys_;
    parsed_keys& key = parent.add(name);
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

  void store(cell_column& cell, const found_value& found) {
    const std::string_view json = found.json;
    if (json.empty() || json[0] == 'n') return cell.set_null(rows());
    const data_type type = cell.type();
    if (type == data_type::timestamp && json[0] == '"' && !found.may_escape) {
      // A time that needs more care is read again below.
      const timestamp time = cell.timestamps().read(json.substr(1, json.size() - 2));
      *cell.slots<timestamp>(rows(), 1) = time;
      if (time != start_of_time && !cell.timestamps().was_repeated()) return;
    }
    if (const std::int64_t count = type == data_type::bigint ? small_count(json) : -1; count >= 0) {
      *cell.slots<std::int64_t>(rows(), 1) = count;
      return;
    }
    const bool is_string = json[0] == '"';
    if (type == variant_type || (is_nested(type) && !is_string)) {
      if (!cell.set_json(rows(), json) && !cell.is_spare()) reject_misfit(cell, rows(), json);
      return;
    }
    const std::string_view text = is_string && !found.may_escape ? json.substr(1, json.size() - 2)
                                                                 : json_value_text(json, scratch_);
    if (type == data_type::varchar) {
      return is_string && !found.may_escape && !text.empty() ? cell.append_padded_text(text)
                                                             : cell.append_text(text);
    }
    if (is_string || cell.rules().decimal_mark != ',') {
      set_cell(cell, rows(), text, true);
    } else {
      // A number of JSON has a point, whatever the source's decimal mark.
      set_cell(cell, rows(), absl::StrReplaceAll(std::string(text), {{".", ","}}), true);
    }
  }

  schema columns_;
  bool repairs_text_;
  /// For each column of the schema, its place among cells().
  std::vector<std::size_t> cell_of_;
  std::vector<found_value> found_;
  json_scanner scanner_{{}};
  const char* line_ = nullptr;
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

std::unique_ptr<chunk_parser> make_json_parser(const parse_request& request) {
  return std::make_unique<json_parser>(request);
}

}  // namespace cep

// Fills a column from the cells of a chunk. Unlike column_builder, it lets a kernel write a run of
// numbers in place, and the odd ones among them be set afterwards.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "libcep/data/column.hpp"
#include "libcep/data/raw_text.hpp"
#include "libcep/formats/text_layout.hpp"
#include "libcep/formats/timestamp_reader.hpp"

namespace cep {

/// Rows are set once each, and those of a column that holds_bytes in ascending order.
class cell_column {
 public:
  /// The options outlive it.
  cell_column(const field& described, const column_layout& rules, bool repairs_text,
              const read_options& options);

  const std::string& name() const { return name_; }
  data_type type() const { return type_; }
  const column_layout& rules() const { return rules_; }
  timestamp_reader& timestamps() { return timestamps_; }
  /// See parse_request::spare.
  bool is_spare() const { return is_spare_; }
  void make_spare() { is_spare_ = true; }
  /// A deferred column need be given only the cells that may be NULL or may not fit.
  bool is_deferred() const { return is_deferred_; }
  /// It has no effect while find_first_value still looks for one.
  void set_deferred(bool deferred) { is_deferred_ = deferred && !rules_.was_empty; }
  void reserve(std::size_t rows);

  /// False if the text does not fit; the row is then NULL. Only a quoted cell is empty text.
  bool set(std::size_t row, std::string_view text, bool quoted);
  /// The same for valid JSON that is not null, in a nested column or a VARIANT.
  bool set_json(std::size_t row, std::string_view json);
  void set_null(std::size_t row);

  /// The rows since the last call that have a local time which the clocks showed twice.
  std::vector<std::size_t> take_repeated_rows() { return std::exchange(repeated_rows_, {}); }
  /// The first row of a finished column that shows it to hold more than text, and what to say of
  /// it.
  std::optional<std::pair<std::size_t, std::string>> find_first_value(const column& finished);
  /// Why the text does not fit, and the declaration that would take it.
  std::string misfit(std::string_view text) const;

  /// Room for `count` rows from `first` on, in a column of fixed width.
  template <class T>
  T* slots(std::size_t first, std::size_t count) {
    values_.resize(std::max(values_.size(), (first + count) * sizeof(T)));
    return reinterpret_cast<T*>(values_.data()) + first;
  }

  /// The next row of a VARCHAR column, known to be UTF-8.
  void append_text(std::string_view text) {
    values_.append(text);
    end_text();
  }
  /// The same for text that is not empty and has buffer_padding bytes after it.
  void append_padded_text(std::string_view text) {
    if (text.size() > short_text) return append_text(text);
    std::memcpy(values_.extend(text.size()), text.data(), short_text);
    end_text();
  }

  /// The same for text_of(first), text_of(first + 1) ... up to `end`, in a loop that keeps its
  /// places in registers. It may stop sooner, and does at an empty text. Gives where it stopped.
  template <class TextOf>
  std::size_t append_padded_texts(std::size_t first, std::size_t end, TextOf text_of) {
    std::uint32_t* next_end = ends_.extend(end - first);
    char* const bytes = values_.data();
    const std::size_t room = values_.capacity();
    std::size_t size = values_.size();
    for (; first != end; ++first) {
      const std::string_view text = text_of(first);
      if (text.empty() || size + text.size() > room) break;
      std::size_t done = 0;
      do {
        std::memcpy(bytes + size + done, text.data() + done, short_text);
      } while ((done += short_text) < text.size());
      size += text.size();
      *next_end++ = static_cast<std::uint32_t>(size);
    }
    values_.resize(size);
    ends_.resize(static_cast<std::size_t>(next_end - ends_.data()));
    return first;
  }

  /// Gives the column away, and starts again.
  column finish(std::size_t rows);
  /// The same for a deferred column.
  validity_bitmap finish_validity(std::size_t rows);

 private:
  static constexpr std::size_t short_text = 32;

  void end_text() { ends_.push_back(static_cast<std::uint32_t>(values_.size())); }
  validity_bitmap take_validity(std::size_t rows);
  bool set_text(std::size_t row, std::string_view text, bool quoted);
  bool set_value(std::size_t row, std::string_view text);
  bool set_extended(std::size_t row, std::string_view text);
  bool append_read(const char* fault);
  time_parser nested_times() const;

  std::string name_;
  data_type type_;
  column_layout rules_;
  bool repairs_text_;
  bool is_spare_ = false;
  bool is_deferred_ = false;
  const read_options* options_;
  timestamp_reader timestamps_;

  std::string raw_;
  /// Why the last nested value did not fit.
  const char* fault_ = nullptr;
  std::vector<std::size_t> repeated_rows_;
  buffer<char> values_;
  buffer<std::uint32_t> ends_;
  buffer<std::uint64_t> validity_;
};

}  // namespace cep

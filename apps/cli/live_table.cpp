#include "apps/cli/live_table.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "libcep/data/row_key.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/format.hpp"
#include "libcep/formats/row_writer.hpp"
#include "libcep/operators/changes/change_program.hpp"
#include "libcep/operators/changes/row_packer.hpp"
#include "libcep/plan/bind/scope.hpp"

namespace cep::cli {
namespace {

/// The keys of `order_by`, and then every column that can be one.
std::vector<sort_key> order_of(const schema& columns, const settings& values) {
  std::vector<sort_key> keys;
  for (std::string_view name : values.has("order_by")
                                   ? values.get<std::vector<std::string>>("order_by")
                                   : std::vector<std::string>()) {
    constexpr std::string_view down = " DESC";
    const bool descends =
        name.size() > down.size() && same_name(name.substr(name.size() - down.size()), down);
    if (descends) name.remove_suffix(down.size());
    const scope names = scope_of(columns);
    const auto found = names.look_up({{std::string(name), values.where("order_by")}});
    const auto index = found ? found->value.as_column() : std::nullopt;
    if (!index || columns[*index].type == data_type::map) {
      throw user_error("there is no column " + in_quotes(name) + " to order by",
                       values.where("order_by"), suggest(name, column_names(columns)));
    }
    keys.push_back({*index, descends});
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].type != data_type::map) keys.push_back({i});
  }
  return keys;
}

class live_table_writer final : public row_writer {
 public:
  live_table_writer(schema columns, const settings& values, bool on_terminal)
      : columns_(std::move(columns)),
        order_(order_of(columns_, values)),
        on_terminal_(on_terminal),
        packer_(columns_, source_ids(columns_), column_mask(columns_.size(), true)) {}

  std::string form() const override { return "live" + form_of(columns_); }

  void write(std::span<const batch> inputs, std::span<const row_run> runs,
             buffer<char>& out) override {
    const batch changes = interleave(inputs, runs);
    const batch rows =
        changes.with_columns({changes.columns().begin() + 1, changes.columns().end()});
    const column keys = encode_keys(rows.columns(), rows.rows(), order_);
    byte_pool pool;
    for (const row_index row : rows.rows()) {
      encoder values;
      packer_.save(packer_.pack({}, rows, row, pool).data(), values);
      std::pair<std::string, std::string> held{keys.text(row), values.finish()};
      const bool is_gone = changes.column_at(0).text(row).starts_with('-');
      if (!is_gone) {
        rows_.insert(std::move(held));
      } else if (const auto found = rows_.find(held); found != rows_.end()) {
        rows_.erase(found);
      }
    }
    if (on_terminal_) draw_what_fits(out);
  }

  void end(buffer<char>& out) override {
    erase_drawing(out);
    out.append(table_of(rows_.size()));
  }

  void save(encoder& out) const override {
    write_list(out, rows_, [](encoder& to, const auto& row) {
      to.write_text(row.first);
      to.write_text(row.second);
    });
  }

  void load(decoder& in) override {
    for (std::size_t left = in.read_count(); left > 0; --left)
      rows_.insert({std::string(in.read_text()), std::string(in.read_text())});
  }

 private:
  /// The first so many rows, under their heading.
  std::string table_of(std::size_t count) const {
    byte_pool pool;
    std::vector<packed_row> packed;
    for (auto row = rows_.begin(); packed.size() < count; ++row) {
      decoder values(row->second);
      packed.push_back(packer_.load({}, values, pool).data());
    }
    const std::array rows{batch(packer_.unpack(packed, column_mask(columns_.size(), true)),
                                {buffer<timestamp>(count, start_of_time).share()})};
    const std::array runs{row_run{0, static_cast<std::uint32_t>(count)}};
    const std::unique_ptr<row_writer> table = make_table_writer(columns_, true);
    buffer<char> text;
    if (count > 0) table->write(rows, runs, text);
    table->end(text);
    return {text.begin(), text.end()};
  }

  void erase_drawing(buffer<char>& out) {
    if (lines_drawn_ > 0)
      out.append(fmt::format("\r\x1b[{}A\x1b[J", std::exchange(lines_drawn_, 0)));
  }

  /// What has scrolled off the screen cannot be drawn over, and nor can a line that has wrapped.
  void draw_what_fits(buffer<char>& out) {
    constexpr std::size_t other_lines = 4;
    winsize size{};
    const bool is_known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > other_lines;
    const std::size_t count = std::min(rows_.size(), (is_known ? size.ws_row : 24U) - other_lines);
    std::string text = table_of(count);
    if (count < rows_.size()) text += fmt::format("... and {} more\n", rows_.size() - count);
    erase_drawing(out);
    lines_drawn_ = static_cast<std::size_t>(std::ranges::count(text, '\n'));
    out.append("\x1b[?7l" + text + "\x1b[?7h");
  }

  schema columns_;
  std::vector<sort_key> order_;
  bool on_terminal_;
  row_packer packer_;
  /// Each as its sort key and its saved values.
  std::multiset<std::pair<std::string, std::string>> rows_;
  std::size_t lines_drawn_ = 0;
};

class live_table_format_writer final : public format_writer {
 public:
  live_table_format_writer()
      : format_writer(
            {.has_header = true,
             .accepts = {{"order_by", setting_type::text_list,
                          "The columns that the rows are ordered by, each perhaps with DESC."}}}) {}

  std::unique_ptr<row_writer> make_writer(const write_request& request,
                                          bool on_terminal) const override {
    const schema& columns = request.inputs.front();
    if (columns.empty() || columns.front() != op_field()) {
      throw user_error("the format 'live' shows changes, and these rows are none",
                       request.values.where("format"), "add EMIT CHANGES, or use 'table'");
    }
    return std::make_unique<live_table_writer>(schema(columns.begin() + 1, columns.end()),
                                               request.values, on_terminal);
  }
};

}  // namespace

format_type live_table_format() {
  return {.name = "live",
          .title = "a live table",
          .writer = std::make_shared<live_table_format_writer>()};
}

}  // namespace cep::cli

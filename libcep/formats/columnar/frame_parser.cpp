#include "libcep/formats/columnar/frame_parser.hpp"

#include <utility>

#include "libcep/arrow/file_frame.hpp"
#include "libcep/data/column_builder.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

class frame_parser final : public chunk_parser {
 public:
  explicit frame_parser(const parse_request& request) : chunk_parser(request), request_(request) {}

  parsed_chunk parse(const shared_span<char>& text) override {
    const file_frame frame = read_frame(text);
    std::vector<column> columns(request_.columns.size());
    std::vector<arrow_misfit> misfits;
    auto cell = cells().begin();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (!request_.wanted[i]) continue;
      const auto own = frame.columns.find(request_.layout.columns[i].field);
      frame_column found = own == frame.columns.end() ? frame_column() : own->second;
      if (found.values.present()) {
        columns[i] = typed(found, *cell);
      } else if (!cell->is_spare()) {
        throw run_error("the column " + in_quotes(request_.columns[i].name) + " was not decoded");
      }
      if (!cell++->is_spare())
        misfits.insert(misfits.end(), found.misfits.begin(), found.misfits.end());
    }
    parsed_chunk parsed = textless_rows(frame.rows, misfits);
    parsed.covered = text.size();
    parsed.columns = std::move(columns);
    return parsed;
  }

 private:
  void parse_records(std::string_view /*text*/) override { CEP_UNREACHABLE(); }

  /// A value of another type than the source's is read as its text would be.
  column typed(frame_column& found, cell_column& cell) const {
    column values = found.is_local_time ? in_utc(found.values) : found.values;
    if (values.type() == cell.type()) return values;
    cell.reserve(values.size());
    for (row_index row = 0; row < values.size(); ++row) {
      if (values.is_null(row)) {
        cell.set_null(row);
      } else if (const std::string text = shown_text(values, row); !cell.set(row, text, true)) {
        found.misfits.push_back({row, cell.misfit(text)});
      }
    }
    cell.take_repeated_rows();
    return cell.finish(values.size());
  }

  column in_utc(const column& local) const {
    const time_zone& zone = request_.options->zone;
    if (zone.is_utc()) return local;
    buffer<timestamp> times;
    for (const std::int64_t each : local.integers()) times.push_back(zone.to_utc(from_nanos(each)));
    return {data_type::timestamp, times.share(), local.validity()};
  }

  parse_request request_;
};

}  // namespace

std::unique_ptr<chunk_parser> make_frame_parser(const parse_request& request) {
  return std::make_unique<frame_parser>(request);
}

parsed_chunk textless_rows(std::size_t count, const std::vector<arrow_misfit>& misfits) {
  buffer<std::uint32_t> ends(count + 1, 0);
  if (misfits.empty()) {
    const auto zeros = ends.share();
    return {.raw = {data_type::varchar, shared_span<char>(), zeros},
            .controls = {data_type::varchar, shared_span<char>(), zeros}};
  }
  std::vector<const std::string*> reasons(count);
  for (const arrow_misfit& each : misfits) {
    if (reasons[each.row] == nullptr) reasons[each.row] = &each.reason;
  }
  // A rejected row is given an empty line, since such rows are numbered by their line ends.
  column_builder controls(data_type::varchar);
  for (std::size_t row = 0; row < count; ++row) {
    const std::string* reason = reasons[row];
    controls.append_raw(reason == nullptr ? "" : encode_control(rejected_for(*reason)));
    ends[row + 1] = ends[row] + (reason == nullptr ? 0 : 1);
  }
  return {.raw = {data_type::varchar, buffer<char>(ends.back(), '\n').share(), ends.share()},
          .controls = controls.finish()};
}

}  // namespace cep

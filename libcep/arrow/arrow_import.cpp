#include "libcep/arrow/arrow_import.hpp"

#include <algorithm>
#include <string_view>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "libcep/arrow/array_import.hpp"
#include "libcep/data/column_builder.hpp"
#include "libcep/data/raw_text.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

void check_stream_call(ArrowArrayStream* stream, int code) {
  if (code == 0) return;
  const char* said = stream->get_last_error(stream);
  throw run_error("an Arrow stream failed: " +
                  (said != nullptr ? said : std::generic_category().message(code)));
}

arrow_importer importer_for(ArrowArrayStream* stream) {
  if (stream->release == nullptr) throw user_error("the Arrow stream has been released");
  arrow_owned<ArrowSchema> described;
  check_stream_call(stream, stream->get_schema(stream, described.get()));
  return arrow_importer(*described);
}

/// Text is read as the type, and anything else has to come back as it was.
bool convert_exactly(std::string& out, data_type from, data_type to, std::string_view raw) {
  std::string back;
  return convert_raw(out, from, to, raw) == nullptr &&
         (from == data_type::varchar ||
          (convert_raw(back, to, from, out) == nullptr && back == raw));
}

column converted_exactly(const column& values, const field& wanted, std::size_t first) {
  if (values.type() == wanted.type) return values;
  column_builder made(wanted.type);
  std::string raw;
  for (row_index row = 0; row < values.size(); ++row) {
    raw.clear();
    if (values.is_null(row)) {
      made.append_null();
    } else if (wanted.type != data_type::map &&
               convert_exactly(raw, values.type(), wanted.type, values.raw(row))) {
      made.append_raw(raw);
    } else {
      throw user_error(fmt::format("the column {} is {}, and was given the {} {} in row {}",
                                   in_quotes(wanted.name), to_string(wanted.type),
                                   to_string(values.type()), in_quotes(shown_text(values, row)),
                                   first + row + 1));
    }
  }
  return made.finish();
}

}  // namespace

arrow_importer::arrow_importer(const ArrowSchema& record) {
  if (std::string_view(record.format) != "+s") {
    throw user_error("the Arrow data is one array, and not a table", {},
                     "put it in a table or a data frame, under a name");
  }
  for (std::int64_t i = 0; i < record.n_children; ++i) {
    const ArrowSchema& child = *record.children[i];
    field& added = columns_.emplace_back(field{child.name == nullptr ? "" : child.name});
    refusals_.emplace_back();
    types_.emplace_back();
    try {
      types_.back() = std::make_shared<const arrow_type>(read_arrow_type(child));
      added.type = types_.back()->type;
    } catch (const user_error& error) {
      added.type = data_type::varchar;
      refusals_.back() = fmt::format("the column {} cannot be read: {}", in_quotes(added.name),
                                     error.problems().front().message);
    }
  }
}

bool arrow_importer::is_local_time(std::size_t index) const {
  return types_[index] && types_[index]->is_local;
}

column arrow_importer::read(const arrow_rows& rows, std::size_t index,
                            std::vector<arrow_misfit>& misfits) const {
  if (!types_[index]) throw user_error(refusals_[index]);
  const ArrowArray& record = *rows.record;
  if (record.n_children != std::ssize(columns_) || record.null_count > 0)
    throw run_error("an Arrow array is not a record batch of its stream's columns");
  const std::size_t known = misfits.size();
  column values =
      import_array(*types_[index], {rows.record, record.children[index]},
                   record.offset + static_cast<std::int64_t>(rows.first), rows.count, misfits);
  for (arrow_misfit& each : std::span(misfits).subspan(known))
    each.reason = fmt::format("column {} has {}", in_quotes(columns_[index].name), each.reason);
  return values;
}

batch arrow_importer::read_as(const arrow_rows& rows, const schema& wanted) const {
  std::vector<column> columns;
  for (const field& each : wanted) {
    const auto index = find_column(columns_, each.name);
    if (!index) {
      throw user_error("the rows have no column " + in_quotes(each.name), {},
                       suggest(each.name, column_names(columns_)));
    }
    std::vector<arrow_misfit> misfits;
    const column values = read(rows, *index, misfits);
    if (!misfits.empty()) {
      throw user_error(
          fmt::format("{} in row {}", misfits[0].reason, rows.first + misfits[0].row + 1));
    }
    columns.push_back(converted_exactly(values, each, rows.first));
  }
  return {std::move(columns), {buffer<timestamp>(rows.count, start_of_time).share()}};
}

arrow_stream_reader::arrow_stream_reader(ArrowArrayStream* stream)
    : stream_(stream), importer_(importer_for(stream_.get())) {}

arrow_rows arrow_stream_reader::next(std::size_t most) {
  while (rest_.count == 0) {
    rest_ = {};
    if (stream_.empty()) return {};
    arrow_owned<ArrowArray> record;
    check_stream_call(stream_.get(), stream_.get()->get_next(stream_.get(), record.get()));
    if (record.empty()) {
      stream_ = {};
    } else {
      rest_.count = static_cast<std::size_t>((*record).length);
      rest_.record = share(std::move(record));
    }
  }
  arrow_rows taken{rest_.record, rest_.first, std::min(most, rest_.count)};
  rest_.first += taken.count;
  rest_.count -= taken.count;
  return taken;
}

}  // namespace cep

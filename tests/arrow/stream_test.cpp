// The C interface, with arrays laid out by hand. tests/python holds it to pyarrow, Polars and
// DuckDB.

#include <array>
#include <deque>
#include <random>

#include <gmock/gmock.h>

#include "cep/arrow.hpp"
#include "cep/cep.hpp"
#include "libcep/arrow/file_frame.hpp"
#include "libcep/arrow/staged_rows.hpp"

namespace cep {
namespace {

using lines = std::vector<std::string>;
using testing::HasSubstr;

lines lines_of(const batch& rows) {
  lines shown;
  for (const row_index row : rows.rows()) {
    std::string& line = shown.emplace_back();
    for (const column& each : rows.columns()) line += format_value(value_at(each, row)) + "|";
  }
  return shown;
}

lines read_all(ArrowArrayStream* stream) {
  arrow_stream_reader reader(stream);
  lines all;
  for (arrow_rows rows; (rows = reader.next(2)).count > 0;) {
    const lines part = lines_of(reader.importer().read_as(rows, reader.importer().columns()));
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

arrow_owned<ArrowArrayStream> stream_of(const schema& columns, std::deque<batch> batches) {
  return make_arrow_stream([columns] { return columns; },
                           [batches = std::move(batches)]() mutable -> std::optional<batch> {
                             if (batches.empty()) return std::nullopt;
                             batch first = batches.front();
                             batches.pop_front();
                             return first;
                           });
}

batch batch_of(const schema& columns, const std::vector<std::vector<value>>& rows) {
  std::vector<column> made;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    column_builder values(columns[i].type);
    for (const auto& row : rows) append_value(values, row[i]);
    made.push_back(values.finish());
  }
  return {made, {buffer<timestamp>(rows.size(), start_of_time).share()}};
}

/// A record batch of the one column `x`, whose buffers the test owns.
struct one_column {
  one_column(const char* format, std::int64_t offset, std::int64_t length,
             std::vector<const void*> given)
      : buffers(std::move(given)),
        field{.format = format, .name = "x"},
        values{.length = length,
               .null_count = -1,
               .offset = offset,
               .n_buffers = std::ssize(buffers),
               .buffers = buffers.data()} {}

  batch read() {
    ArrowSchema* fields = &field;
    ArrowArray* children = &values;
    const arrow_importer importer({.format = "+s", .n_children = 1, .children = &fields});
    const auto record = std::make_shared<const ArrowArray>(
        ArrowArray{.length = values.length, .n_children = 1, .children = &children});
    return importer.read_as({record, 0, static_cast<std::size_t>(values.length)},
                            importer.columns());
  }

  std::vector<const void*> buffers;
  ArrowSchema field;
  ArrowArray values;
};

TEST(arrow_import, reads_a_slice_whose_nulls_begin_within_a_byte) {
  const std::array<std::int16_t, 5> numbers{1, 2, -3, 4, 5};
  const std::uint8_t valid = 0b10111;
  EXPECT_EQ(lines_of(one_column("s", 2, 3, {&valid, numbers.data()}).read()),
            (lines{"-3|", "NULL|", "5|"}));
}

TEST(arrow_import, copies_numbers_only_if_they_are_not_aligned) {
  alignas(8) std::array<char, 24> bytes{0, 7};
  EXPECT_EQ(one_column("l", 1, 2, {nullptr, bytes.data()}).read().column_at(0).bytes().data(),
            bytes.data() + 8);
  EXPECT_EQ(lines_of(one_column("l", 0, 2, {nullptr, bytes.data() + 1}).read()),
            (lines{"7|", "0|"}));
}

TEST(arrow_import, minds_a_time_out_of_range_unless_it_is_null) {
  const std::array<std::int64_t, 2> seconds{60, INT64_MAX};
  const std::uint8_t valid = 0b01;
  EXPECT_EQ(lines_of(one_column("tss:", 0, 2, {&valid, seconds.data()}).read()),
            (lines{"1970-01-01T00:01:00Z|", "NULL|"}));
  EXPECT_THAT(
      [&] {
        one_column("tss:", 0, 2, {nullptr, seconds.data()}).read();
      },
      testing::ThrowsMessage<user_error>(HasSubstr("1678 to 2261 in row 2")));
}

TEST(arrow_import, reads_an_empty_array_that_has_no_buffers) {
  EXPECT_TRUE(one_column("u", 0, 0, {nullptr, nullptr, nullptr}).read().empty());
}

TEST(arrow_import, names_a_type_that_it_does_not_know) {
  EXPECT_THAT([] { one_column("q:7", 0, 0, {}).read(); },
              testing::ThrowsMessage<user_error>(HasSubstr("'q:7'")));
}

class mixed_rows : public testing::Test {
 protected:
  mixed_rows() {
    const std::vector<value> full{true,
                                  std::int64_t{-5},
                                  0.5,
                                  std::string("text"),
                                  from_nanos(7),
                                  duration(9),
                                  std::string("-12345678901234567890.25"),
                                  std::string(R"([{"a":1,"m":{"k":[2.5,null]}},null])")};
    std::mt19937 random(1);
    std::vector<std::vector<value>> values(200, full);
    for (auto& row : values) {
      for (value& each : row) each = random() % 3 == 0 ? value() : each;
    }
    rows = batch_of(columns, values);
  }

  const schema columns{
      {"b", data_type::boolean},
      {"n", data_type::bigint},
      {"x", data_type::real},
      {"s", data_type::varchar},
      {"ts", data_type::timestamp},
      {"length", data_type::interval},
      {"d", decimal_type(30, 2)},
      {"xs",
       array_type(row_type({{"a", data_type::bigint},
                            {"m", map_type(data_type::varchar, array_type(data_type::real))}}))}};
  batch rows;
};

TEST_F(mixed_rows, come_back_from_arrow_as_they_were) {
  EXPECT_EQ(
      read_all(
          stream_of(columns, {rows.slice(0, 0), rows.slice(0, 70), rows.slice(70, 130)}).get()),
      lines_of(rows));
}

TEST_F(mixed_rows, come_back_from_staging_as_they_were) {
  const staged_row_writer writer(columns);
  buffer<char> bytes;
  bytes.append(writer.heading());
  writer.write(rows, bytes);
  staged_row_reader reader({bytes.data(), bytes.size()});
  EXPECT_EQ(reader.columns(), columns);
  EXPECT_EQ(lines_of(reader.next(150, SIZE_MAX).value()), lines_of(rows.slice(0, 150)));
  EXPECT_EQ(lines_of(reader.next(150, SIZE_MAX).value()), lines_of(rows.slice(150, 50)));
  EXPECT_FALSE(reader.next(150, SIZE_MAX));
  EXPECT_THROW(staged_row_reader({bytes.data(), bytes.size() - 1}).next(200, SIZE_MAX), run_error);
}

TEST_F(mixed_rows, come_back_from_a_frame_by_their_fields) {
  const frame_writer writer(arrow_importer(*to_arrow(columns)), {share(to_arrow(rows)), 3, 9},
                            {0, 2, 4, 6, 8, 10, 12, 14});
  const batch expected = rows.slice(3, 9).compact();
  for (const std::size_t start : {0U, 3U}) {
    buffer<char> room(start + writer.size());
    writer.write(room.data() + start);
    const shared_span<char> bytes = room.share().slice(start, writer.size());
    const file_frame frame = read_frame(bytes);
    EXPECT_FALSE(frame.columns.contains(5));
    EXPECT_EQ(
        lines_of(expected.with_columns({frame.columns.at(6).values, frame.columns.at(14).values})),
        lines_of(expected.with_columns({expected.column_at(3), expected.column_at(7)})));
    EXPECT_THROW(read_frame(bytes.slice(0, bytes.size() - 8)), run_error);
  }
}

TEST_F(mixed_rows, pass_through_an_engine_from_a_source_or_a_push) {
  for (const bool pushes : {false, true}) {
    engine run({.batch_rows = 64, .threads = 2});
    auto in = stream_of(columns, {rows});
    const input_stream pushed = run.add_stream("pushed", columns, {.time = "none"});
    if (!pushes) run.add_arrow_source("pulled", in.get(), {.time = "none"});
    arrow_owned<ArrowArrayStream> out;
    run.subscribe_arrow(pushes ? "pushed" : "pulled", out.get());
    run.on_warning([](const std::string&) {});
    run.start();
    if (pushes) {
      EXPECT_TRUE(pushed.push_arrow(in.get()));
    }
    pushed.close();
    EXPECT_TRUE(in.empty());
    EXPECT_EQ(read_all(out.get()), lines_of(rows));
    EXPECT_EQ(run.wait().failures, lines());
  }
}

TEST(arrow_export, gives_a_heat_map_as_a_map) {
  const schema columns{{"m", data_type::map}};
  const batch rows = batch_of(columns, {{std::vector<map_entry>{{1, -2}, {3, 4}}}, {value()}});
  EXPECT_EQ(read_all(stream_of(columns, {rows}).get()), (lines{R"({"1":-2,"3":4}|)", "NULL|"}));
}

class arrow_engine : public testing::Test {
 protected:
  arrow_engine() { run.subscribe_arrow("t", out.get()); }

  const schema columns{{"n"}};
  engine run{{.threads = 1}};
  arrow_owned<ArrowArrayStream> out;
};

TEST_F(arrow_engine, tells_its_reader_that_the_run_failed) {
  const auto fail = []() -> std::optional<batch> { throw run_error("the wire was cut"); };
  run.add_arrow_source("t", make_arrow_stream([&] { return columns; }, fail).get());
  run.start();
  EXPECT_THAT([&] { read_all(out.get()); }, testing::ThrowsMessage<run_error>(HasSubstr("failed")));
  EXPECT_THAT(run.wait().failures, testing::ElementsAre(HasSubstr("the wire was cut")));
}

TEST_F(arrow_engine, fails_if_its_reader_leaves_rows_unread) {
  run.add_arrow_source("t", stream_of(columns, {batch_of(columns, {{std::int64_t{1}}})}).get());
  run.start();
  out = {};
  EXPECT_THAT(run.wait().failures, testing::ElementsAre(HasSubstr("released before the end")));
}

TEST_F(arrow_engine, cannot_be_read_before_the_start) {
  EXPECT_THAT([&] { read_all(out.get()); },
              testing::ThrowsMessage<run_error>(HasSubstr("start()")));
}

}  // namespace
}  // namespace cep

// Formats that a program registers, through the sampler and the framer that all sources share.
#include <algorithm>
#include <array>
#include <random>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "actors/connectors/builtin_types.hpp"
#include "libcep/formats/chunk_assembler.hpp"
#include "libcep/formats/compression/compressor.hpp"
#include "libcep/topology/wrapped_types.hpp"
#include "tests/extended_program/own_formats.hpp"
#include "tests/formats/read_text.hpp"

namespace cep::test {
namespace {

using namespace std::string_literals;
using shown_rows = std::vector<std::string>;

read_options options_for_file(const std::string& file) {
  read_options options{.file = file};
  for (const format_type& each : own_formats()) options.formats.push_back(each);
  return options;
}

/// The rows, which must not depend on how the bytes come or where chunks are cut.
text_read read_every_way(const std::string& bytes, read_options options) {
  text_read whole = read_text(bytes, options);
  options.limits.batch_rows = 1;
  const text_read in_pieces = read_text(bytes, options, {.step = 1});
  EXPECT_EQ(in_pieces.rows, whole.rows);
  EXPECT_EQ(in_pieces.failure, whole.failure);
  return whole;
}

template <class Action>
std::string user_error_of(const Action& act) {
  try {
    act();
  } catch (const user_error& error) {
    return error.problems().front().message;
  }
  return "no error";
}

TEST(binary_format, gets_bytes_that_look_like_gzip_utf16_or_line_ends_as_they_are) {
  for (const std::size_t first_bytes : {0x8B1FU, 0xFEFFU, 0x0041U, 0x0A0DU}) {
    const std::string name(first_bytes - 8, 'x');
    const std::string bytes = sized_record(0x0D, name) + sized_record(0x0A0D0A, "a\r\nb");
    const text_read read = read_every_way(bytes, options_for_file("in.sized"));
    EXPECT_EQ(read.inferred.columns,
              (schema{{"id", data_type::bigint}, {"name", data_type::varchar}}));
    EXPECT_EQ(read.rows, (shown_rows{"13|" + name, "658698|a\r\nb"}));
  }
}

TEST(binary_format, is_decompressed_if_its_name_says_so) {
  const buffer<char> packed = zstd_frame(sized_record(1, "007"));
  EXPECT_EQ(read_every_way({packed.data(), packed.size()}, options_for_file("IN.SIZED.ZST")).rows,
            shown_rows{"1|007"});
}

TEST(binary_format, with_one_record_a_message_has_varint_lengths_in_a_file) {
  const std::string name(292, 'y');
  EXPECT_EQ(read_every_way("\x09" + bare_record(1, "a") + "\0\xAC\x02"s + bare_record(2, name),
                           options_for_file("in.bare"))
                .rows,
            (shown_rows{"1|a", "!it has no id", "2|" + name}));
}

TEST(binary_format, keeps_the_rows_before_a_fault) {
  read_options options = options_for_file("in.sized");
  options.limits.max_line_bytes = 20;
  const std::string good = sized_record(1, "0123456789");
  const std::string too_long = "a record is longer than 20 bytes; raise engine.max_line_bytes";
  for (const auto& [rest, reason, failure] : std::vector<std::array<std::string, 3>>{
           {good.substr(0, 5), "the record was cut off before its end", ""},
           {"\0\0"s + good, "a record has no size", "a record has no size"},
           {sized_record(2, "0123456789a") + good, too_long, too_long}}) {
    const text_read read = read_every_way(good + rest, options);
    EXPECT_EQ(read.rows, (shown_rows{"1|0123456789", "!" + reason}));
    EXPECT_EQ(read.failure, failure);
  }
}

TEST(line_format, gets_utf8_and_has_its_text_typed) {
  const text_read read = read_every_way(
      "id=1 name=K\xF6ln\r\n\r\nbroken\r\nt=2024-05-01 ID=2 x=0.5", options_for_file("in.pairs"));
  EXPECT_EQ(read.inferred.columns, (schema{{"id", data_type::bigint},
                                           {"name", data_type::varchar},
                                           {"t", data_type::timestamp},
                                           {"x", data_type::real}}));
  EXPECT_EQ(read.rows, (shown_rows{"1|Köln|NULL|NULL", "!a pair has no '='",
                                   "2|NULL|2024-05-01T00:00:00Z|0.5"}));
}

TEST(format_settings, are_refused_where_another_format_is_read) {
  read_options options = options_for_file("in.csv");
  set_option(options, "shift", std::int64_t{1});
  EXPECT_EQ(user_error_of([&] { read_text("a\n1\n", options); }),
            "'in.csv' is CSV, which has no 'shift'");
  options.file = "in.sized";
  EXPECT_EQ(read_text(sized_record(1, "b"), options).rows, shown_rows{"1|a"});
  options.skip_lines = 1;
  EXPECT_EQ(user_error_of([&] { read_text(sized_record(1, "b"), options); }),
            "'in.sized' is sized, which has no 'skip_lines'");
}

TEST(format_registry, lends_a_format_to_every_connector_and_to_copies) {
  registry types = builtin_types();
  types.add_format(own_formats().front());
  const registry copy = with_sources_planned_by(types, [](const auto&, const auto&, auto&) {});
  EXPECT_EQ(copy.formats().back().name, "sized");
  const auto expect_taken = [](const auto& all) {
    for (const auto& [name, type] : all) {
      const bool has_no_bytes = name == "postgres" || name == "blackhole";
      settings values(type.accepts);
      EXPECT_EQ(user_error_of([&] {
                  values.set("format", "sized"s);
                  values.set("shift", "3"s);
                }),
                has_no_bytes ? "unknown setting 'format'" : "no error")
          << name;
    }
  };
  expect_taken(copy.sources());
  expect_taken(copy.sinks());
}

TEST(format_registry, refuses_a_name_or_a_setting_that_is_taken) {
  registry types = builtin_types();
  const auto make = [](const settings&) { return std::make_unique<pairs_codec>(); };
  EXPECT_EQ(user_error_of([&] { types.add_format(make_format({.name = "csv", .make = make})); }),
            "the format 'csv' is registered twice");
  EXPECT_EQ(user_error_of([&] {
              types.add_format(make_format({.name = "mine", .accepts = {{"topic"}}, .make = make}));
            }),
            "the setting 'topic' of the format 'mine' already means something else");
  EXPECT_EQ(types.formats().size(), builtin_types().formats().size());
}

void parse_chunks(const batch& chunks, const read_options& options, shown_rows& rows) {
  for (const row_index row : chunks.rows()) {
    const parse_request request{options.declared,
                                {true, true},
                                decode_layout(chunks.column_at(chunk_layout).text(row)),
                                &options};
    const auto parser = format_of(request.layout, options).reader->make_parser(request);
    const column& records = chunks.column_at(chunk_text);
    const auto text = records.bytes().slice(records.offsets()[row], records.text(row).size());
    const std::string_view control = chunks.column_at(chunk_control).text(row);
    append_rows(
        control.empty() ? parser->parse(text) : parser->set_aside(text, decode_control(control)),
        false, rows);
  }
}

std::string record_in(const std::string& format, std::int64_t id, const std::string& name) {
  if (format == "sized") return sized_record(id, name);
  if (format == "bare") return static_cast<char>(8 + name.size()) + bare_record(id, name);
  if (format == "csv") return std::to_string(id) + ",\"" + name + "\"\n";
  return "id=" + std::to_string(id) + " name=" + name + "\n";
}

TEST(chunk_assembler, keeps_splits_apart_however_they_are_cut_and_through_saves) {
  constexpr std::int64_t splits = 3;
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    const std::string format = std::array{"sized", "bare", "csv", "pairs"}[seed % 4];
    auto options = std::make_shared<read_options>(options_for_file("feed"));
    options->format = format;
    options->declared = {{"id", data_type::bigint}, {"name", data_type::varchar}};
    options->declares_all = true;
    std::array<std::string, splits> unsent;
    std::array<shown_rows, splits> expected;
    for (std::int64_t i = 0; i < 30; ++i) {
      const auto from = static_cast<std::size_t>(i % splits);
      const bool spans_lines = i >= splits && format != "pairs";
      const std::string name = "n" + std::to_string(i) + (spans_lines ? "\nx" : "");
      unsent[from] += record_in(format, i % splits, name);
      expected[from].push_back(std::to_string(from) + "|" + name);
    }
    const auto fresh = [&] {
      return std::make_unique<chunk_assembler>(options, [](const auto&) {});
    };
    auto assembler = fresh();
    shown_rows rows;
    while (!std::ranges::all_of(unsent, [](const std::string& rest) { return rest.empty(); })) {
      const std::size_t from = random() % splits;
      const std::size_t size = 1 + random() % 12;
      assembler->add_bytes(from, unsent[from].substr(0, size));
      unsent[from].erase(0, size);
      if (random() % 3 != 0) continue;
      parse_chunks(assembler->take(), *options, rows);
      encoder saved;
      assembler->save(saved);
      decoder loaded(saved.bytes());
      (assembler = fresh())->load(loaded);
    }
    assembler->close_all();
    parse_chunks(assembler->take(), *options, rows);
    std::array<shown_rows, splits> found;
    for (const std::string& row : rows)
      found.at(static_cast<std::size_t>(row[0] - '0')).push_back(row);
    EXPECT_EQ(found, expected) << "seed " << seed;
  }
}

TEST(chunk_assembler, loses_only_the_split_whose_framing_is_damaged) {
  auto options = std::make_shared<read_options>(options_for_file("feed.sized"));
  options->declared = {{"id", data_type::bigint}, {"name", data_type::varchar}};
  options->declares_all = true;
  chunk_assembler assembler(options, {});
  assembler.add_bytes(0, sized_record(1, "a") + "\0\0"s);
  assembler.add_bytes(0, sized_record(2, "lost"));
  assembler.add_bytes(1, sized_record(3, "c") + "\x09");
  assembler.close_all();
  assembler.add_bytes(0, sized_record(4, "d"));
  shown_rows rows;
  parse_chunks(assembler.take(), *options, rows);
  EXPECT_EQ(
      rows,
      (shown_rows{"1|a", "!a record has no size; what follows it from the same sender is skipped",
                  "3|c", "!the record was cut off before its end", "4|d"}));
}

TEST(control_record, is_read_as_it_is_written_and_as_format_1_wrote_it) {
  for (const auto& [lettered, control] : std::vector<std::pair<std::string, control_record>>{
           {"m", {control_kind::spans_lines}},
           {"s", {control_kind::skipped}},
           {"rnot valid JSON", rejected_for("not valid JSON")},
           {"i", {control_kind::idle_tick}},
           {"p12", {.kind = control_kind::split_turn, .split = 12}},
           {"q7", {.kind = control_kind::split_idle, .split = 7}}}) {
    EXPECT_EQ(decode_control(lettered), control);
    EXPECT_EQ(decode_control(encode_control(control)), control);
  }
  EXPECT_THROW(decode_control("z"), run_error);
}

TEST(charset, replaces_half_a_surrogate_pair_and_keeps_the_gaps_of_windows_1252) {
  EXPECT_EQ(to_utf8("\xFF\xFE"
                    "a\0\x3D\xD8\x00\xDE\x3D\xD8"
                    "b\0\x00\xDE"
                    "c\0\x3D\xD8"s),
            "a\U0001F600\uFFFDb\uFFFDc\uFFFD");
  EXPECT_EQ(to_utf8("\xFE\xFF\0a\0"s), "a\uFFFD");
  EXPECT_EQ(repaired("\x80\x81\x8D\x8F\x90\x9D\x9F\xFF"), "€\u0081\u008D\u008F\u0090\u009DŸÿ");
}

}  // namespace
}  // namespace cep::test

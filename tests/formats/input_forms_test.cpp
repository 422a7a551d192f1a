// The forms in which people, Windows and spreadsheets save a table, and the types inferred for it.
#include <gtest/gtest.h>

#include "tests/formats/read_text.hpp"

namespace cep {
namespace {

using namespace std::string_literals;

/// The schema, and then each row on a line.
std::string table_of(const std::string& bytes, read_options options = {}) {
  const test::text_read read = test::read_text(bytes, options);
  options.limits.batch_rows = 1;
  EXPECT_EQ(test::read_text(bytes, options, {.step = 1}).rows, read.rows);
  std::string shown;
  for (const field& each : read.inferred.columns) {
    shown += (shown.empty() ? "" : ", ") + each.name + " " + std::string(to_string(each.type));
  }
  for (const std::string& row : read.rows) shown += "\n" + row;
  return shown;
}

read_options with_option(const std::string& name, setting_value item) {
  read_options options;
  test::set_option(options, name, std::move(item));
  return options;
}

template <class Error>
std::string refusal_of(const std::string& bytes, const read_options& options = {}) {
  try {
    test::read_text(bytes, options);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

testing::AssertionResult mentions(const std::string& text, const std::string& part) {
  return testing::AssertionResult(text.find(part) != std::string::npos) << text;
}

std::string as_utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8U : unit & 0xFFU);
    bytes += static_cast<char>(big_endian ? unit & 0xFFU : unit >> 8U);
  }
  return bytes;
}

TEST(csv_forms, all_give_the_table_of_a_clean_file) {
  const std::string body = "Köln,1.5,7\nRom €,2.25,NA\n";
  const std::string clean = "city,price,n\n" + body;
  const std::u16string wide = u"city,price,n\r\nKöln,1.5,7\r\nRom €,2.25,\r\n";
  for (const std::string& form : {
           clean,
           "\xEF\xBB\xBF" + clean,
           as_utf16(u"\uFEFF" + wide, false),
           as_utf16(u"\uFEFF" + wide, true),
           as_utf16(wide, false),
           as_utf16(wide, true),
           "city,price,n\nK\xF6ln,1.5,7\nRom \x80,2.25,NULL\n"s,
           "city,price,n\r\nKöln,1.5,7\r\nRom €,2.25,\r\n"s,
           "city,price,n\rKöln,1.5,7\rRom €,2.25,\r"s,
           "city,price,n\r\nKöln,1.5,7\nRom €,2.25,n/a"s,
           "\n\ncity,price,n\n\nKöln,1.5,7\n  \n,,\n\"\",\"\"\nRom €,2.25,\n,,,,,,\n\n"s,
           "city;price;n\nKöln;1,5;7\nRom €;2,25;\n"s,
           "city;price;n\nKöln;1.5;7\nRom €;2.25;\n"s,
           "city|price|n\nKöln|1.5|7\nRom €|2.25|\n"s,
           "city\tprice\tn\nKöln\t1,5\t7\nRom €\t2,25\t\n"s,
           "sep=:\ncity:price:n\nKöln:1.5:7\nRom €:2.25:\n"s,
           " city , price, n \n Köln , 1.5 ,\t7\n \"Rom €\" , 2.25, \n"s,
           "\"city\",\"price\",\"n\"\n\"Köln\",\"1.5\",\"7\"\n\"Rom €\",\"2.25\",\"\"\n"s,
           "city,price,n,\nKöln,1.5,7,\nRom €,2.25,,\n"s,
           "city,price,n\nKöln,1.5,7,\nRom €,2.25,,\n"s,
           "city,price,n\nKöln,15e-1,+7\nRom €,0.225E1,\n"s,
           "Sales, May\n\n" + clean,
           "Sales,,\n,,\n" + clean,
           "Exported,2024-05-01\nBy,Accounts\n\n" + clean,
           "Exported,2024-05-01,\nRows,2,\n" + clean,
           "# made by a script, version 2, today\n# more\n" + clean,
           "# " + clean,
           "Where,,\n" + clean,
       }) {
    EXPECT_EQ(table_of(form), "city VARCHAR, price DOUBLE, n BIGINT\nKöln|1.5|7\nRom €|2.25|NULL")
        << form;
  }
}

TEST(csv_forms, infer_a_type_only_if_every_value_fits_unaltered) {
  for (const auto& [values, expected] : std::vector<std::pair<std::string, std::string>>{
           {"1\n-9223372036854775808", "BIGINT\n1\n-9223372036854775808"},
           {"1\n2.5", "DOUBLE\n1.0\n2.5"},
           {"1.5\nNaN", "DOUBLE\n1.5\nNaN"},
           {"Nan\nInf", "VARCHAR\nNan\nInf"},
           {"10115\n01067", "VARCHAR\n10115\n01067"},
           {"1\n9223372036854775808", "VARCHAR\n1\n9223372036854775808"},
           {"0.5\n9007199254740993", "VARCHAR\n0.5\n9007199254740993"},
           {"TRUE\nfalse", "BOOLEAN\ntrue\nfalse"},
           {"y\nn", "VARCHAR\ny\nn"},
           {"NA\nDE", "VARCHAR\nNA\nDE"},
           {"2024-05-01 10:00\n2024-05-01T12:00:01+02:00",
            "TIMESTAMP\n2024-05-01T10:00:00Z\n2024-05-01T10:00:01Z"},
           {"03/04/2024\n13/04/2024", "TIMESTAMP\n2024-04-03T00:00:00Z\n2024-04-13T00:00:00Z"},
           {"03/04/2024\n03/14/2024", "TIMESTAMP\n2024-03-04T00:00:00Z\n2024-03-14T00:00:00Z"},
           {"1 May 2024\n02-jun-2024 10:00\n\"July 3, 2024 1:05 PM\"\n04/Aug/2024:10:00:00 +0200\n"
            "\"Thu, 05 Sep 2024 10:00:00 GMT\"",
            "TIMESTAMP\n2024-05-01T00:00:00Z\n2024-06-02T10:00:00Z\n2024-07-03T13:05:00Z\n"
            "2024-08-04T08:00:00Z\n2024-09-05T10:00:00Z"},
           {"03.04.2024\n03.05.2024", "TIMESTAMP\n2024-04-03T00:00:00Z\n2024-05-03T00:00:00Z"},
       }) {
    EXPECT_EQ(table_of("v\n" + values + "\n"), "v " + expected);
    EXPECT_EQ(table_of("v\n" + values), "v " + expected);
  }
}

TEST(csv_forms, find_the_header_or_its_absence) {
  for (const auto& [text, expected] : std::vector<std::pair<std::string, std::string>>{
           {"1,a\n2,b\n", "column1 BIGINT, column2 VARCHAR\n1|a\n2|b"},
           {"1,5;2,5\n3,5;4,5\n", "column1 DOUBLE, column2 DOUBLE\n1.5|2.5\n3.5|4.5"},
           {"a,b\nx,y\n", "a VARCHAR, b VARCHAR\nx|y"},
           {"a,b\n", "a VARCHAR, b VARCHAR"},
           {",a,a_2,a,a\n", "column1 VARCHAR, a VARCHAR, a_2 VARCHAR, a_3 VARCHAR, a_4 VARCHAR"},
           {",a\n0,1\n", "column1 BIGINT, a BIGINT\n0|1"},
           {"id,2020\n1,5\n", "id BIGINT, 2020 BIGINT\n1|5"},
           {"id,tags\n1,a;b;c\n2,d;e;f\n", "id BIGINT, tags VARCHAR\n1|a;b;c\n2|d;e;f"},
           {"note\nfine\nwell, no\ngood\n", "note VARCHAR\nfine\n!expected 1 field, found 2\ngood"},
           {"a,b,c\n1,2\n3,4\n5,6,7\n",
            "a BIGINT, b BIGINT, c BIGINT\n!expected 3 fields, found 2\n"
            "!expected 3 fields, found 2\n5|6|7"},
           {"a,b\n1,\n2,\"\"\n3,x\n", "a BIGINT, b VARCHAR\n1|NULL\n2|\n3|x"},
       }) {
    EXPECT_EQ(table_of(text), expected);
  }
}

TEST(csv_forms, a_broken_line_spoils_no_other) {
  const std::string head = "id BIGINT, note VARCHAR\n1|a\n";
  for (const auto& [line, expected] : std::vector<std::pair<std::string, std::string>>{
           {"2,\"open", "!a quote is not closed"},
           {"\"2,x", "!a quote is not closed"},
           {"2,\"x\"y",
            "!text follows a closing quote; a quote within quotes is written twice, unless 'quote' "
            "or 'escape' says otherwise"},
           {"\x01\xFF\0\x7F"s, "!expected 2 fields, found 1"},
           {"2,x,y", "!expected 2 fields, found 3"},
           {"2,5\" disk", "2|5\" disk"},
           {"2,\"two\nlines, \"\"quoted\"\"\"", "2|two\nlines, \"quoted\""},
       }) {
    EXPECT_EQ(table_of("id,note\n1,a\n" + line + "\n3,c\n4,\"d\"\n"),
              head + expected + "\n3|c\n4|d");
  }
}

TEST(csv_forms, a_cut_off_last_value_does_not_make_its_column_text) {
  EXPECT_TRUE(mentions(table_of("v,t\n1,2024-05-01 10:00\n2,2024-05-01 1"),
                       "t TIMESTAMP\n1|2024-05-01T10:00:00Z\n!'2024-05-01 1' does not fit"));
  EXPECT_TRUE(mentions(table_of("k,v\na,-5\nb,-"), "v BIGINT\na|-5\n!'-' does not fit"));
}

TEST(csv_forms, a_later_value_that_does_not_fit_is_rejected_with_the_declaration_for_it) {
  std::string text = "v\n";
  for (int i = 0; i < 20'100; ++i) text += "1\n";
  const auto rows = test::read_text(text + "2.5\n007\n12.0\n").rows;
  ASSERT_EQ(rows.size(), 20'103U);
  EXPECT_TRUE(mentions(rows[20'100], "\"v DOUBLE\""));
  EXPECT_TRUE(mentions(rows[20'101], "\"v VARCHAR\""));
  EXPECT_EQ(rows[20'102], "12");
}

TEST(csv_forms, the_sample_is_twenty_thousand_rows_however_many_lines_they_take) {
  std::string text = "v\n";
  for (int i = 1; i < 20'000; ++i) text += "1\n\n";
  EXPECT_EQ(test::read_text(text + "2.5\n").inferred.columns[0].type, data_type::real);
}

TEST(csv_forms, say_why_a_column_is_text_or_ambiguous) {
  const auto inferred_of = [](const std::string& text) {
    return test::read_text(text, {.file = "f", .time_column = "t"}).inferred;
  };
  EXPECT_TRUE(mentions(inferred_of("v\n1\n#DIV/0!\n3\n").warnings.at(0).message, "f:3: '#DIV/0!'"));
  EXPECT_TRUE(inferred_of("zip\n10115\n01067\n20095\n").warnings.empty());
  for (const std::string text : {"t\n03/04/2024\n", "t\n13/04/2024\n14/04/2024\n04/15/2024\n"}) {
    EXPECT_TRUE(mentions(inferred_of(text).ambiguities.at(0).second.hint, "day_first"));
  }
  for (const std::string text :
       {"k,n\na,\"1,234\"\n", "p;n\n1,5;1.234\n", "p;n\n1.000,5;1.234\n"}) {
    EXPECT_TRUE(mentions(inferred_of(text).ambiguities.at(0).second.hint, "decimal_mark"));
  }
}

TEST(csv_forms, obey_the_settings) {
  EXPECT_EQ(table_of("t\n03/04/2024\n", {.dates = date_order::month_first}),
            "t TIMESTAMP\n2024-03-04T00:00:00Z");
  EXPECT_EQ(table_of("t\n2024-03-04 12:00\n", {.zone = *time_zone::find("+02:00")}),
            "t TIMESTAMP\n2024-03-04T10:00:00Z");
  EXPECT_EQ(table_of("t\n20240304\n", {.timestamp_format = time_format("%Y%m%d")}),
            "t TIMESTAMP\n2024-03-04T00:00:00Z");
  EXPECT_EQ(table_of("1,2\n3,4\n", with_option("header", true)), "1 BIGINT, 2 BIGINT\n3|4");
  EXPECT_EQ(table_of("a\nb\n", with_option("header", false)), "column1 VARCHAR\na\nb");
  EXPECT_EQ(table_of("x,y\na,b\n1,2\n", {.skip_lines = 1}), "a BIGINT, b BIGINT\n1|2");
  EXPECT_EQ(table_of("a b\n1 2,5\n", with_option("separator", " "s)), "a BIGINT, b DOUBLE\n1|2.5");
  EXPECT_EQ(table_of("a|b\n1|1,234\n", {.decimal_mark = ','}), "a BIGINT, b DOUBLE\n1|1.234");
  EXPECT_EQ(table_of("a\né\n", {.encoding = text_encoding::windows_1252}), "a VARCHAR\nÃ©");
  EXPECT_TRUE(mentions(table_of("a\n\xE9\n", {.encoding = text_encoding::utf8}), "not UTF-8"));
  EXPECT_EQ(table_of("a,b\n007,1\n", {.declared = {{"A", data_type::bigint}}}),
            "a BIGINT, b BIGINT\n7|1");
}

TEST(csv_forms, declared_columns_match_by_name_or_else_by_place) {
  const read_options declared{.declared = {{"id", data_type::bigint}, {"price", data_type::real}},
                              .declares_all = true};
  for (const std::string text :
       {"7,1.5\n", "id,price\n7,1.5\n", "PRICE,other,Id\n1.5,x,7\n", "Title\nid;price\n7;1,5\n",
        "key,cost\n7,1.5\n", "7,1.5,\n", "{\"Price\":1.5,\"id\":\"7\",\"x\":1}\n"}) {
    EXPECT_EQ(table_of(text, declared), "id BIGINT, price DOUBLE\n7|1.5") << text;
  }
  EXPECT_TRUE(mentions(table_of("garbage\n7,1.5\n", declared), "\n!expected 2 fields"));
  EXPECT_TRUE(mentions(table_of("some,junk,here\n7,1.5\n8,2\n", declared), "3\n7|1.5\n8|2.0"));
  EXPECT_TRUE(mentions(table_of("7,1.5,3\n", declared), "\n!expected 2 fields"));
  EXPECT_TRUE(mentions(refusal_of<user_error>("id,prise\n7,1\n", declared), "mean 'prise'?"));
}

TEST(json_forms, all_give_the_table_of_a_clean_file) {
  const std::string first = R"({"id":1,"at":{"x":1.5,"city":"Köln"},"tags":[1, "a"]})";
  const std::string second = R"({"tags":null,"at":{"x":2},"id":2})";
  const std::vector<std::string> forms{
      first + "\n" + second + "\n",
      "\xEF\xBB\xBF" + first + "\r\n \r\n" + second,
      "// export\r" + first + "\r" + second + "\r\r",
      "[\n  " + first + ",\n  " + second + "\n]\n",
      "{\"id\":1,\"at.x\":15e-1,\"at.city\":\"K\xF6ln\",\"tags\":[1,\"a\"]}\n" + second,
  };
  for (const std::string& form : forms) {
    EXPECT_EQ(table_of(form),
              "id BIGINT, at.x DOUBLE, at.city VARCHAR, tags VARCHAR\n"
              "1|1.5|Köln|[1,\"a\"]\n2|2.0|NULL|NULL");
  }
}

TEST(json_forms, keep_strings_as_text_and_reject_broken_lines) {
  for (const auto& [text, expected] : std::vector<std::pair<std::string, std::string>>{
           {R"({"a":"12"})", "a VARCHAR\n12"},
           {R"({"a":"2024-05-01T10:00:00Z"})", "a TIMESTAMP\n2024-05-01T10:00:00Z"},
           {"{\"a\":true}\n{\"a\":\"\"}", "a BOOLEAN\ntrue\nNULL"},
           {"{\"a\":1}\n{\"a\":\"x\"}", "a VARCHAR\n1\nx"},
           {"{\"a\":null}\n{\"a\":{\"b\":1}}", "a.b BIGINT\nNULL\n1"},
           {"{\"a\":1}\n{\"a\":\n[1]\n{\"a\":3}",
            "a BIGINT\n1\n!not valid JSON\n!not a JSON object\n3"},
           {R"({"a":1,"a":2})", "a BIGINT\n2"},
           {R"([{"a":1},{"a":2}])", "a BIGINT\n1\n2"},
           {"{\"a\":1}\n{\"a\":" + std::string(100'000, '[') + "}",
            "a BIGINT\n1\n!the JSON is nested too deeply"},
           {"{\"a\":1}\n{\"A\":2}", "a BIGINT\n1\n2"},
           {"{\"e\":1,\"E\":2}\n{\"E\":3}", "e BIGINT, E BIGINT\n1|2\nNULL|3"},
       }) {
    EXPECT_EQ(table_of(text), expected);
  }
}

TEST(input_forms, that_cannot_be_read_are_refused_with_the_cause) {
  EXPECT_TRUE(mentions(refusal_of<run_error>(""), "is empty"));
  EXPECT_TRUE(mentions(refusal_of<run_error>("\xEF\xBB\xBF \n\n"), "is empty"));
  EXPECT_TRUE(mentions(refusal_of<run_error>("PK\x03\x04...."), ".xlsx"));
  EXPECT_TRUE(
      mentions(refusal_of<run_error>(std::string(500, 'x'), {.limits = {.max_line_bytes = 99}}),
               "engine.max_line_bytes"));
  for (const std::string text : {"a,b,c,d,e\n", "{\"a\":1,\"b\":2,\"c\":3}\n"}) {
    EXPECT_TRUE(mentions(refusal_of<user_error>(text, {.limits = {.max_columns = 2}}),
                         "engine.max_columns"));
  }
}

}  // namespace
}  // namespace cep

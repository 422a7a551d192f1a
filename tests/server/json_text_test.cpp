// JSON documents are valid and readable, whatever they hold.
#include "actors/server/json_text.hpp"

#include <cstdint>
#include <limits>

#include <boost/json/value.hpp>
#include <gtest/gtest.h>

namespace cep {
namespace {

TEST(json_text, writes_numbers_as_people_do_and_null_for_those_that_json_lacks) {
  using limits = std::numeric_limits<double>;
  EXPECT_EQ(json_text(boost::json::array{1.5, 6.0, rounded(0.123456, 4), integer_if_whole(6.0),
                                         integer_if_whole(0.25), UINT64_MAX}),
            "[1.5,6.0,0.1235,6,0.25,18446744073709551615]");
  EXPECT_EQ(json_text(boost::json::array{limits::quiet_NaN(), -limits::infinity(),
                                         integer_if_whole(limits::infinity())}),
            "[null,null,null]");
}

TEST(json_text, keeps_the_order_of_members_and_mends_broken_utf8) {
  EXPECT_EQ(json_text(boost::json::object{{"z", boost::json::array()},
                                          {"a", boost::json::object{{"b", nullptr}}}}),
            R"({"z":[],"a":{"b":null}})");
  EXPECT_EQ(json_text_of_strings({{"\xFF", "\"\n\xC3\xA9\xC3"}, {"b", ""}}),
            "{\"\uFFFD\":\"\\\"\\n\u00E9\uFFFD\",\"b\":\"\"}");
}

}  // namespace
}  // namespace cep

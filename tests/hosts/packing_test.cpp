// A batch crosses a link in few bytes, and comes out as it went in.
#include <random>

#include <gtest/gtest.h>

#include "libcep/data/column_builder.hpp"
#include "libcep/state/batch_packing.hpp"

namespace cep::test {
namespace {

/// Its numbers lie within 2^bits of each other, anywhere among the 64-bit words.
column random_column(data_type type, std::size_t rows, unsigned bits, std::mt19937_64& dice) {
  column_builder made(type);
  const std::uint64_t base = dice();
  const bool has_nulls = dice() % 2 == 0;
  while (made.size() < rows) {
    const std::uint64_t word = base + (dice() >> (64 - bits));
    const map_entry entry{static_cast<std::int64_t>(word), 1};
    if (has_nulls && dice() % 5 == 0) {
      made.append_null();
    } else if (type == data_type::varchar) {
      made.append(std::string_view(std::string(word % 300, static_cast<char>(word))));
    } else if (type == data_type::map) {
      made.append(std::span(&entry, word % 2));
    } else if (type == data_type::boolean) {
      made.append(word % 2 == 0);
    } else {
      made.append_raw({reinterpret_cast<const char*>(&word), sizeof word});
    }
  }
  return made.finish();
}

void expect_same_rows(const batch& sent, const batch& arrived) {
  ASSERT_EQ(arrived.size(), sent.size());
  for (row_index i = 0; i < sent.size(); ++i) {
    const row_index row = sent.rows()[i];
    ASSERT_TRUE(arrived.position_at(i) == sent.position_at(row));
    for (std::size_t c = 1; c < sent.columns().size(); ++c) {
      ASSERT_EQ(arrived.column_at(c).is_null(i), sent.column_at(c).is_null(row));
      ASSERT_EQ(arrived.column_at(c).raw(i), sent.column_at(c).raw(row));
    }
  }
  EXPECT_FALSE(arrived.column_at(0).present());
}

TEST(packed_batches, keep_numbers_of_every_width_and_any_selection) {
  std::mt19937_64 dice(1);
  for (unsigned bits = 1; bits <= 64; ++bits) {
    const std::size_t count = 1 + dice() % 150;
    std::vector<column> columns(1);
    for (const data_type type : {data_type::bigint, data_type::real, data_type::boolean,
                                 data_type::varchar, data_type::map}) {
      columns.push_back(random_column(type, count, bits, dice));
    }
    buffer<timestamp> times(count, end_of_time);
    times[0] = start_of_time;
    const batch all(std::move(columns),
                    {times.share(), buffer<std::uint64_t>(count, dice()).share()});
    buffer<row_index> some;
    for (row_index row = bits % 2; row < count; row += 1 + bits % 3) some.push_back(row);
    for (const batch& sent : {all, some.empty() ? all : all.select(some.share())}) {
      encoder out;
      pack_batch(out, sent);
      decoder in(out.bytes());
      expect_same_rows(sent, unpack_batch(in));
      EXPECT_TRUE(in.at_end());
    }
  }
}

TEST(packed_batches, take_the_bytes_that_the_range_of_a_column_needs) {
  buffer<timestamp> times;
  buffer<std::int64_t> values;
  for (std::int64_t i = 0; i < 1'000; ++i) {
    times.push_back(from_nanos(1'700'000'000'000'000'000 + 60 * i));
    values.push_back(i % 200 - 100);
  }
  encoder out;
  pack_batch(out, {{{data_type::bigint, values.share()}}, {times.share()}});
  EXPECT_LT(out.bytes().size(), 1'000U * (2 + 1) + 100);
}

}  // namespace
}  // namespace cep::test

#include "libcep/operators/key_table.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <random>

#include <gtest/gtest.h>

#include "libcep/data/row_key.hpp"
#include "tests/operators/operator_runs.hpp"

namespace cep::test {
namespace {

const schema awkward_columns = {{"whole", data_type::bigint},
                                {"real", data_type::real},
                                {"text", data_type::varchar},
                                {"flag", data_type::boolean}};

/// Values at the edges of each type and of each way of holding a key.
table awkward_rows(std::mt19937_64& random, std::size_t count) {
  using reals = std::numeric_limits<double>;
  const std::vector<std::int64_t> wholes = {INT64_MIN, -40, 0, 65'520, INT64_MAX - 40};
  const std::vector<double> doubles = {0.0,  -0.0, reals::quiet_NaN(), -reals::quiet_NaN(),
                                       -1.5, 1.5,  reals::infinity(),  reals::denorm_min()};
  table rows(count);
  for (timed_row& row : rows) {
    std::string text(random() % 3 * 6, 'a');
    for (std::size_t left = random() % 4; left > 0; --left) text += "\0a\xFF"[random() % 3];
    row.values = {wholes[random() % wholes.size()] + static_cast<std::int64_t>(random() % 40),
                  doubles[random() % doubles.size()], text, random() % 2 == 0};
    if (random() % 8 == 0) row.values[random() % 4] = value();
  }
  return rows;
}

TEST(row_key, sorts_as_the_values_do_and_keeps_the_order_of_equal_rows) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 20; ++round) {
    table rows = awkward_rows(random, round % 2 == 0 ? 30 : 400);
    const batch stored = to_batch(awkward_columns, rows);
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i].values.emplace_back(std::int64_t(i));
    std::vector<sort_key> order(random() % 4);
    for (sort_key& key : order) key = {random() % 4, random() % 2 == 0, random() % 2 == 0};

    const buffer<row_index> sorted =
        sorted_order(encode_keys(stored.columns(), stored.rows(), order));
    const table expected = reference::sort(rows, order);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      ASSERT_EQ(sorted[i], std::get<std::int64_t>(expected[i].values.back())) << "round " << round;
    }
  }
}

/// Checks a key_table against a map from encoded keys.
class table_check {
 public:
  explicit table_check(indexes keys) : keys_(std::move(keys)), table_(awkward_columns, keys_) {}

  void insert(const batch& rows) {
    const column encoded = encode_keys(rows.columns(), rows.rows(), ascending(keys_));
    const std::span<const key_id> found = table_.find(rows, keys_);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const auto known = ids_.find(encoded.text(i));
      ASSERT_EQ(found[i], known == ids_.end() ? no_key : known->second);
    }
    const std::span<const key_id> ids = table_.insert(rows, keys_);
    const column stored = table_.encoded(ids);
    const buffer<partition_key> digests = table_.partitions(ids);
    const buffer<partition_key> routed = partition_keys(rows, keys_);
    std::vector<key_id> added;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const auto [entry, is_new] = ids_.emplace(encoded.text(i), ids[i]);
      if (is_new) added.push_back(ids[i]);
      ASSERT_TRUE(entry->second == ids[i] && stored.text(i) == encoded.text(i) &&
                  digests[i] == routed[i]);
    }
    EXPECT_EQ(added, std::vector(table_.added().begin(), table_.added().end()));
    EXPECT_EQ(table_.size(), ids_.size());
    most_keys_ = std::max(most_keys_, ids_.size());
    EXPECT_LE(table_.id_limit(), most_keys_);
  }

  void erase_half(std::mt19937_64& random) {
    std::erase_if(ids_, [&](const auto& entry) {
      if (random() % 2 == 0) return false;
      table_.erase(entry.second);
      return true;
    });
  }

  void reload() {
    encoder out;
    for (const auto& entry : ids_) table_.save(entry.second, out);
    table_.clear();
    EXPECT_EQ(table_.memory_bytes(), 0);
    decoder in(out.bytes());
    for (auto& entry : ids_) entry.second = table_.load(in);
  }

 private:
  indexes keys_;
  key_table table_;
  std::map<std::string, key_id, std::less<>> ids_;
  std::size_t most_keys_ = 0;
};

TEST(key_table, agrees_with_a_map_through_inserts_erasures_and_reloads) {
  std::mt19937_64 random(2);
  for (const indexes& keys : std::vector<indexes>{{}, {0}, {1}, {2}, {3}, {2, 3}, {0, 1, 2}}) {
    table_check check(keys);
    for (int round = 0; round < 12; ++round) {
      check.insert(to_batch(awkward_columns, awkward_rows(random, 150)).slice(10, 140));
      round % 4 == 3 ? check.reload() : check.erase_half(random);
    }
  }
}

TEST(key_table, finds_every_key_of_a_large_table_after_erasures) {
  std::mt19937_64 random(3);
  buffer<std::int64_t> words(30'000);
  for (std::int64_t& word : words) word = static_cast<std::int64_t>(random());
  const batch rows({{data_type::bigint, words.share()}},
                   {buffer<timestamp>(30'000, start_of_time).share()});
  const indexes keys = {0};
  key_table ids(awkward_columns, keys);
  ids.insert(rows, keys);
  for (key_id id = 0; id < rows.size(); id += 3) ids.erase(id);
  const std::span<const key_id> found = ids.find(rows, keys);
  for (key_id id = 0; id < rows.size(); ++id) ASSERT_EQ(found[id], id % 3 == 0 ? no_key : id);
}

TEST(key_table, keeps_short_and_long_texts_while_their_pages_move) {
  constexpr key_id count = 300'000;
  column_builder texts(data_type::varchar);
  for (key_id id = 0; id < count; ++id) texts.append(std::to_string(id).append(id % 40, 'x'));
  const batch rows({texts.finish()}, {buffer<timestamp>(count, start_of_time).share()});
  const indexes first = {0};
  key_table keys({{"k", data_type::varchar}}, first);
  keys.insert(rows, first);
  for (key_id id = 0; id < count; id += 3) keys.erase(id);
  const std::span<const key_id> found = keys.find(rows, first);
  for (key_id id = 0; id < count; ++id) ASSERT_EQ(found[id], id % 3 == 0 ? no_key : id);
}

TEST(key_table, sorts_more_keys_than_it_sorts_at_once) {
  constexpr std::int64_t count = 600'000;
  buffer<std::int64_t> numbers;
  for (std::int64_t i = 0; i < count; ++i) numbers.push_back(i * 7919 % count - count / 2);
  const batch rows({column(data_type::bigint, numbers.share())},
                   {buffer<timestamp>(count, start_of_time).share()});
  const std::vector<std::size_t> first{0};
  key_table keys({{"k", data_type::bigint}}, first);
  keys.insert(rows, first);
  std::vector<key_id> ids = keys.ids();
  keys.sort(ids);
  std::vector<std::int64_t> expected(count);
  std::iota(expected.begin(), expected.end(), -count / 2);
  const std::vector<column> sorted = keys.columns(ids);
  EXPECT_TRUE(std::ranges::equal(sorted[0].integers(), expected));
}

}  // namespace
}  // namespace cep::test

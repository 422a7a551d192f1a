// A query of branches that is edited at random, and a naive account of what it has to give. Every
// result says which input rows it was made of, so that each row can be followed through the edits.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

namespace cep::test {

struct input_row {
  std::int64_t id = 0;
  /// In seconds.
  std::int64_t t = 0;
  /// Each branch reads one kind, and a join two.
  std::int64_t kind = 0;
  std::int64_t v = 0;

  /// The columns id, t, kind, v, bit and zero.
  std::string line() const;
};

/// Of the sources s0 and s1.
using input_rows = std::array<std::vector<input_row>, 2>;

/// The lowest and the highest time that a source's streams have come to.
struct time_span {
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
};

class edited_query {
 public:
  /// `delay` is how far the rows are out of order at most.
  edited_query(std::mt19937_64& dice, const input_rows& rows, std::int64_t delay);

  /// It reads s0, s1 and `shared`, a query that passes the rows of s0 on.
  std::string sql() const;

  /// Says whether the edit throws away what some window or join holds.
  bool edit();
  /// Says when the last edit took effect.
  void took_effect(time_span when);

  /// What is wrong with these results, which are lines of CSV after a header.
  std::vector<std::string> faults_in(const std::vector<std::string>& lines) const;

 private:
  enum class shape : std::uint8_t {
    plain,
    timed,
    tumbled,
    short_sums,
    long_sums,
    join,
    swapped_join
  };

  struct branch {
    std::int64_t kind = 0;
    /// 0 and 1 are the sources, and 2 is `shared`. Only a join has a second.
    std::array<std::size_t, 2> reads{};
    shape is = shape::plain;
    std::int64_t least = 0;
    /// Of all the values that `least` has had.
    std::int64_t lowest_least = 0;
    std::int64_t highest_least = 0;
    /// It may begin and end anywhere near these times.
    std::optional<std::int64_t> added_at;
    std::optional<std::int64_t> removed_at;
    /// For each time that it lost its state, the seconds that this covered.
    std::vector<std::int64_t> resets;
  };

  /// The rows, or for a join the pairs, that have been found in a branch's results.
  using found_rows = std::multiset<std::pair<std::int64_t, std::int64_t>>;

  std::int64_t below(std::int64_t bound);
  void add_branch();
  bool reshape(branch& edited);
  std::string sql_of(std::size_t index) const;
  const std::vector<input_row>& rows_of(std::size_t stream) const { return rows_.at(stream % 2); }
  void read_result(const std::string& line, std::vector<found_rows>& found,
                   std::set<std::array<std::int64_t, 2>>& windows,
                   std::vector<std::string>& faults) const;
  void check_branch(std::size_t index, found_rows found, std::vector<std::string>& faults) const;

  std::mt19937_64& dice_;
  const input_rows& rows_;
  std::int64_t delay_;
  /// All that there have been.
  std::vector<branch> branches_;
  /// Those of the query as it is, in order.
  std::vector<std::size_t> written_;
  std::optional<std::size_t> just_added_;
  std::optional<std::size_t> just_removed_;
};

}  // namespace cep::test

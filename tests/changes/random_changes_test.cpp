// The rule of updating results, on random queries: the changes so far add up to what the plain
// query gives over the input so far.

#include <algorithm>
#include <cstdlib>
#include <random>

#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/changes/folded.hpp"

namespace cep::test {
namespace {

/// Every query that it writes has the columns (k, g, v), so that any can be read by any.
class query_writer {
 public:
  explicit query_writer(std::uint64_t seed) : luck_(seed) {}

  std::string query(int depth) {
    if (depth == 0) return leaf();
    const std::string inner = "(" + query(depth - 1) + ")";
    switch (below(11)) {
      case 0:
        return fmt::format("SELECT k % 2 AS k, g, v + 1 AS v FROM {} WHERE v > {}", inner,
                           below(4));
      case 1:
      case 2: return grouped(inner);
      case 3: return "SELECT DISTINCT k % 2 AS k, g, v / 4 AS v FROM " + inner;
      case 4: return ranked(inner);
      case 5:
        return fmt::format("SELECT * FROM {} ORDER BY v {}, k, g LIMIT {} OFFSET {}", inner,
                           one_of({"ASC", "DESC"}), 1 + below(3), below(2));
      case 6:
        return fmt::format("SELECT * FROM {} UNION ALL SELECT * FROM ({})", inner,
                           query(depth - 1));
      case 7:
      case 8: return joined(inner, "(" + grouped("(" + query(depth - 1) + ")") + ")", "");
      case 9: return with_over(inner);
      default:
        return fmt::format("SELECT * FROM {} WHERE k {} (SELECT v FROM ({}))", inner,
                           one_of({"IN", "NOT IN"}), grouped(source()));
    }
  }

 private:
  int below(int count) { return static_cast<int>(luck_() % static_cast<std::uint64_t>(count)); }
  std::string one_of(std::initializer_list<const char*> choices) {
    return choices.begin()[below(static_cast<int>(choices.size()))];
  }
  std::string source() { return one_of({"e", "e", "f"}); }

  std::string aggregate() {
    return one_of({"sum(v)", "min(v)", "max(v)", "count(*)", "count(DISTINCT v)", "sum(DISTINCT v)",
                   "count(v) FILTER (WHERE v > 2)", "mode(v)", "CAST(median(v) * 2 AS BIGINT)",
                   "CAST(sum(v * 0.5) * 2 AS BIGINT)", "max(v) - min(v) + count(*)",
                   "length(string_agg(g, '' ORDER BY v))"});
  }

  std::string grouped(const std::string& from) {
    const std::string value = aggregate();
    const std::string having = below(3) == 0 ? " HAVING count(*) % 3 <> 0" : "";
    switch (below(4)) {
      case 0:
        return fmt::format("SELECT min(k) AS k, max(g) AS g, {} AS v FROM {}{}", value, from,
                           having);
      case 1:
        return fmt::format("SELECT k, min(g) AS g, {} AS v FROM {} GROUP BY k{}", value, from,
                           having);
      case 2:
        return fmt::format("SELECT k, g, {} AS v FROM {} GROUP BY ROLLUP (k, g)", value, from);
      default:
        return fmt::format("SELECT k, g, {} AS v FROM {} GROUP BY k, g{}", value, from, having);
    }
  }

  std::string ranked(const std::string& from) {
    const std::string kind = one_of({"row_number", "rank", "dense_rank"});
    return fmt::format(
        "SELECT k, g, {} AS v FROM (SELECT *, {}() OVER ({} ORDER BY v DESC{}) AS place FROM {}) "
        "{}",
        one_of({"v", "v * 10 + place"}), kind, one_of({"", "PARTITION BY k", "PARTITION BY g"}),
        kind == "row_number" ? ", k, g" : "", from,
        one_of({"WHERE place = 1", "WHERE place <= 2", "WHERE place <= 3", ""}));
  }

  std::string with_over(const std::string& from) {
    return fmt::format(
        "SELECT k, g, {} AS v FROM {}",
        one_of({"sum(v) OVER (PARTITION BY g ORDER BY v, k ROWS 1 PRECEDING)",
                "max(v) OVER (PARTITION BY k)", "lag(v) OVER (ORDER BY v, k, g)",
                "lead(v, 2) OVER (PARTITION BY g ORDER BY k, v)", "count(*) OVER (ORDER BY v)"}),
        from);
  }

  std::string joined(const std::string& left, const std::string& right, const std::string& bound) {
    const std::string kind = one_of({"", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"});
    const bool shows_right = kind != "SEMI" && kind != "ANTI";
    return fmt::format("SELECT a.k, a.g, {} AS v FROM {} a {} JOIN {} b ON {}{}",
                       shows_right ? "coalesce(a.v, 50) * 2 + coalesce(b.v, 20)" : "a.v", left,
                       kind, right,
                       one_of({"a.k = b.k", "a.k = b.k AND a.v <= b.v", "a.k = b.k AND a.g = b.g",
                               "(a.k = b.k OR a.v = b.v)"}),
                       bound);
  }

  std::string windowed() {
    const std::string from = source();
    const std::string windows = fmt::format(
        fmt::runtime(one_of({"TUMBLE({}, t, 4)", "HOP({}, t, 2, 6)", "CUMULATE({}, t, 2, 6)",
                             "SESSION({} PARTITION BY k, t, 3)"})),
        from);
    const std::string first = fmt::format(
        "SELECT window_start, window_end, window_time, k, min(g) AS g, {} AS v FROM {} "
        "GROUP BY window_start, window_end, k",
        aggregate(), windows);
    return fmt::format(
        fmt::runtime(
            one_of({"SELECT k, g, v FROM ({})",
                    "SELECT min(k) AS k, max(g) AS g, max(v) AS v FROM ({}) GROUP BY window_end",
                    "SELECT k, g, v FROM ({}) QUALIFY row_number() OVER (PARTITION BY window_end "
                    "ORDER BY v, k, g) <= 2",
                    "SELECT k, max(g) AS g, sum(v) AS v FROM TUMBLE(({}), window_time, INTERVAL "
                    "'8' SECOND) "
                    "GROUP BY window_start, k"})),
        first);
  }

  std::string leaf() {
    const std::string from = source();
    switch (below(6)) {
      case 0: return "SELECT k, g, v FROM " + from;
      case 1: return grouped(from);
      case 2: return ranked(from);
      case 3: return windowed();
      default:
        return joined(from, source(),
                      one_of({" /*unbounded*/", " AND b.t BETWEEN a.t - 1 AND a.t + 3",
                              " AND b.t BETWEEN a.t AND a.t + a.v /*bounded by v*/"}));
    }
  }

  std::mt19937_64 luck_;
};

/// A bound that leaves no pair out has the plain query use the join over a constant interval.
std::string as_plain(const std::string& sql) {
  const std::string wide = "AND b.t BETWEEN a.t - 1000 AND a.t + 1000";
  return absl::StrReplaceAll(sql, {{"/*unbounded*/", wide}, {"/*bounded by v*/", wide}});
}

std::uint64_t seed_count(std::uint64_t usual) {
  const char* given = std::getenv("CEP_TEST_SEEDS");
  return given != nullptr ? std::strtoull(given, nullptr, 10) : usual;
}

void check_placements(const source_rows& sources, const std::string& sql, std::uint64_t seed,
                      const std::vector<collected_row>& expected) {
  const auto build = [&](std::size_t restores) {
    return graph_for(sources, sql, static_cast<std::uint32_t>(1 + (seed + restores) % 3));
  };
  EXPECT_EQ(rows_of(simulate(build, {.seed = seed, .engine = {.batch_rows = 1}})), expected);
  EXPECT_EQ(
      rows_of(simulate(
          build,
          {.seed = seed, .engine = {.batch_rows = 3}, .restore_chance = 0.4, .serialise = true})),
      expected);
}

TEST(random_changes, add_up_to_the_plain_result_after_any_prefix_on_any_placement) {
  std::size_t retractions = 0;
  for (std::uint64_t seed = 0; seed < seed_count(120) && !HasFailure(); ++seed) {
    const source_rows sources = random_sources(seed, 14);
    const std::string sql = query_writer(seed).query(static_cast<int>(seed % 3));
    const std::string emitting =
        sql + (seed % 4 == 3 ? " EMIT CHANGES EVERY INTERVAL '3' SECOND" : " EMIT CHANGES");
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, emitting));
    std::vector<collected_row> changes;
    for (const std::int64_t second :
         {0, 1 + static_cast<int>(seed % 5), 6 + static_cast<int>(seed % 7), 1000}) {
      const source_rows prefix = before(sources, second);
      changes = rows_of(simulate(graph_for(prefix, emitting)));
      EXPECT_EQ(folded(changes), counted_rows(rows_of(simulate(graph_for(prefix, as_plain(sql))))))
          << "before second " << second;
    }
    check_placements(sources, emitting, seed, changes);
    for (const collected_row& row : changes)
      retractions += std::get<std::string>(row.values[0])[0] == '-' ? 1U : 0U;
  }
  EXPECT_GT(retractions, 500U);
}

TEST(random_changes, come_with_the_row_that_causes_them) {
  std::size_t tried = 0;
  for (std::uint64_t seed = 0; tried < seed_count(120) / 4 && !HasFailure(); ++seed) {
    const std::string sql = absl::StrReplaceAll(
        query_writer(seed).query(1), {{"FROM f", "FROM e"}, {"JOIN f", "JOIN e"}, {"(f", "(e"}});
    // A join of two streams by time has the rows of one time wait for each other.
    if (sql.find("b.t BETWEEN") != std::string::npos) continue;
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, sql));
    ++tried;
    source_rows sources = random_sources(seed, 8);
    auto changes = rows_of(simulate(graph_for(sources, sql + " EMIT CHANGES"),
                                    {.engine = {.batch_rows = 1}, .lockstep = true}));
    for (auto& rows = sources["e"]; !rows.empty(); rows.pop_back()) {
      std::erase_if(changes,
                    [&](const collected_row& row) { return row.source_steps > rows.size(); });
      EXPECT_EQ(folded(changes), counted_rows(rows_of(simulate(graph_for(sources, as_plain(sql))))))
          << "after row " << rows.size();
    }
  }
}

TEST(random_changes, follow_edits_of_what_is_above_the_groups) {
  const std::vector<std::string> forms{"SELECT k, g, v FROM ({})",
                                       "SELECT k, g, v * 2 FROM ({}) WHERE v > 4",
                                       "SELECT k, g, v FROM ({}) ORDER BY v DESC, k, g LIMIT 2",
                                       "SELECT k, g, v FROM ({}) ORDER BY v, k, g LIMIT 5",
                                       "SELECT k, min(g), max(v) FROM ({}) GROUP BY k",
                                       "SELECT k, g, sum(v) OVER (PARTITION BY k) FROM ({})"};
  for (std::uint64_t seed = 0; seed < seed_count(120) && !HasFailure(); ++seed) {
    const source_rows sources = random_sources(seed, 30);
    std::mt19937_64 luck(seed);
    std::string sql;
    const auto build = [&](std::size_t /*restores*/) {
      sql = fmt::format(fmt::runtime(forms[luck() % forms.size()]),
                        "SELECT k, g, sum(v) AS v FROM e GROUP BY k, g");
      return graph_for(
          sources,
          sql + (luck() % 3 == 0 ? " EMIT CHANGES EVERY INTERVAL '5' SECOND" : " EMIT CHANGES"),
          static_cast<std::uint32_t>(1 + luck() % 3));
    };
    const auto changes = rows_of(
        simulate(build, {.seed = seed, .engine = {.batch_rows = 2}, .restore_chance = 0.3}));
    EXPECT_EQ(folded(changes), counted_rows(rows_of(simulate(graph_for(sources, sql)))))
        << "seed " << seed << ": " << sql;
  }
}

TEST(random_changes, a_join_bounded_by_a_column_gives_the_rows_of_one_with_a_wide_constant_bound) {
  for (std::uint64_t seed = 0; seed < seed_count(120) / 2 && !HasFailure(); ++seed) {
    const source_rows sources = random_sources(seed, 25);
    const std::string sql = fmt::format(
        "SELECT * FROM e a {} JOIN f b ON a.k = b.k AND {} /*bounded by v*/",
        std::array{"", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"}[seed % 6],
        std::array{"b.t BETWEEN a.t AND a.t + a.v", "a.t >= b.t - 1 AND a.t < b.t + b.v",
                   "a.t <= b.t + b.v AND b.t <= a.t + a.v / 2.0"}[seed / 6 % 3]);
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, sql));
    const auto rows = rows_of(simulate(graph_for(sources, sql)));
    EXPECT_EQ(counted_rows(rows),
              counted_rows(rows_of(simulate(graph_for(sources, as_plain(sql))))));
    check_placements(sources, sql, seed, rows);
  }
}

}  // namespace
}  // namespace cep::test

// Edits a query at random while rows flow, by reload and by resume, over live and paced sources
// with and without a delay. CEP_TEST_SEEDS tries more seeds, from CEP_TEST_FIRST_SEED on.

#include <algorithm>
#include <cstdlib>
#include <utility>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/reload/edited_query.hpp"
#include "tests/reload/fed_run.hpp"

namespace cep::test {
namespace {

constexpr std::int64_t rows_per_source = 400;
/// The last rows come so much later that a replay cannot end while it is being edited.
constexpr std::int64_t rows_before_gap = 360;
constexpr std::int64_t gap = 10'000'000;
constexpr int edits_each = 6;

/// Those from this one on read s1.
constexpr std::size_t first_of_s1 = 3;
const std::array<const char*, 6> unedited_queries = {
    "SELECT id, v FROM s0 WHERE v > 2",
    "SELECT id FROM shared",
    "SELECT kind, sum(v) FROM HOP(shared, t, INTERVAL '5' SECOND, INTERVAL '15' SECOND) "
    "GROUP BY window_start, kind",
    "SELECT a.id, b.id FROM s0 a JOIN s1 b ON a.kind = b.kind AND b.t BETWEEN a.t AND a.t + 9",
    "SELECT id FROM s1 WHERE v = 1 UNION ALL SELECT max(id) FROM TUMBLE(s0, t, INTERVAL '7' "
    "SECOND) "
    "GROUP BY window_start",
    "SELECT id FROM s1 WHERE v > 3",
};

std::uint64_t from_environment(const char* name, std::uint64_t fallback) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets one
  return text == nullptr ? fallback : std::stoull(text);
}

class edited_run {
 public:
  explicit edited_run(std::uint64_t seed)
      : dice_(seed),
        is_paced_(seed % 2 == 1),
        delay_(seed % 3 == 0 ? 0 : 9),
        may_resume_(seed % 4 >= 2) {
    for (auto& rows : rows_) {
      for (std::int64_t id = 0; id < rows_per_source; ++id) {
        const std::int64_t t = id + below(delay_ + 1) + (id < rows_before_gap ? 0 : gap);
        rows.push_back({id, t, below(4), below(6)});
      }
    }
    query_.emplace(dice_, rows_, delay_);
    batch_rows_ = std::array{2, 16, 8192}.at(dice_() % 3);
    for (std::size_t i = 0; i < unedited_queries.size(); ++i) {
      if (below(3) == 0) unedited_.push_back(i);
    }
    // A file that nothing reads would be over before an edit could begin to read it.
    if (unedited_.empty() || (is_paced_ && unedited_.back() < first_of_s1)) {
      unedited_.push_back(first_of_s1 + dice_() % 3);
    }
  }

  void run() {
    fed_run calm;
    start(calm);
    finish(calm);
    start(fed_);
    for (int i = 0; i < edits_each; ++i) edit();
    const run_result result = finish(fed_);

    SCOPED_TRACE(log_);
    for (const std::size_t i : unedited_) {
      const std::string file = fmt::format("u{}.csv", i);
      EXPECT_GT(calm.lines_of(file).size(), 20U);
      EXPECT_EQ(fed_.lines_of(file), calm.lines_of(file)) << unedited_queries.at(i);
    }
    EXPECT_THAT(query_->faults_in(fed_.lines_of("edited.csv")), testing::IsEmpty());
    for (const owner_report& each : result.reports)
      EXPECT_EQ(each.report.rows_late, 0U) << each.name;
  }

  const std::string& log() const { return log_; }

 private:
  std::int64_t below(std::int64_t bound) {
    return static_cast<std::int64_t>(dice_() % static_cast<std::uint64_t>(bound));
  }

  std::string text_of(std::size_t source, std::int64_t from, std::int64_t to) const {
    std::string text;
    for (; from < to; ++from) text += rows_.at(source).at(static_cast<std::size_t>(from)).line();
    return text;
  }

  std::string topology() {
    std::string toml = fmt::format("engine = {{ batch_rows = {}, credits = 2 }}\n", batch_rows_);
    if (may_resume_) toml += "checkpoints = { dir = 'state', every = '1h' }\n";
    for (const std::size_t i : {0U, 1U}) {
      toml += fmt::format(
          "[sources.s{}]\ntype = 'file'\nformat = 'csv'\nheader = false\ntime = 't:s'\ndelay = "
          "'{}s'\n"
          "columns = ['id BIGINT', 't BIGINT', 'kind BIGINT', 'v BIGINT', 'bit BIGINT', 'zero "
          "BIGINT']\n",
          i, delay_);
      toml += is_paced_ ? fmt::format("path = 's{}.csv'\nspeed = '0.001x'\n", i)
                        : fmt::format("path = '{}.pipe'\n", i == 0 ? "feed" : "other");
    }
    const auto add = [&](const std::string& name, const std::string& sql) {
      toml += fmt::format(
          "[queries.{0}]\nsql = \"\"\"{1}\"\"\"\ninstances = {2}\n"
          "[sinks.to_{0}]\ntype = 'file'\ninput = '{0}'\npath = '{0}.csv'\n",
          name, sql, 1 + below(8) / 6);
    };
    // Both pipes are then read whatever is edited, so that their rows can be waited for.
    if (!is_paced_)
      toml +=
          "[sinks.bad]\ntype = 'file'\ninput = ['s0.rejected', 's1.rejected']\npath = 'bad.csv'\n";
    toml += "[queries.shared]\nsql = 'SELECT * FROM s0 WHERE id >= 0'\n";
    for (const std::size_t i : unedited_) add(fmt::format("u{}", i), unedited_queries.at(i));
    add("edited", query_->sql());
    return toml;
  }

  void start(fed_run& on) {
    for (const std::size_t i : {0U, 1U})
      on.folder().write(fmt::format("s{}.csv", i), text_of(i, 0, rows_per_source));
    fed_to_ = {};
    on.start(topology());
    log_ = query_->sql() + "\n";
  }

  run_result finish(fed_run& on) {
    set_pace(on, 1e12);
    for (const std::size_t i : {0U, 1U}) {
      if (!is_paced_)
        on.feed(text_of(i, std::exchange(fed_to_.at(i), rows_per_source), rows_per_source), i);
    }
    return on.finish();
  }

  /// The replays of one source go at different speeds, so that either may be ahead.
  void set_pace(fed_run& on, double speed) {
    on.set_pace([&] { return speed * (below(2) == 0 ? 1 : 1.5); });
  }

  /// How far the replays that run have come.
  time_span replayed() {
    const run_status now = fed_.live().running().status();
    time_span span{gap, 0};
    for (std::size_t i = 0; i < now.states.size(); ++i) {
      const graph_stage& of = now.actors->stage_of(static_cast<actor_id>(i));
      if (of.plan.identity.role != stage_role::replay) continue;
      const std::int64_t t = std::clamp<std::int64_t>(
          to_nanos(now.states[i].output_time) / 1'000'000'000, 0, rows_before_gap);
      span = {std::min(span.lowest, t), std::max(span.highest, t)};
    }
    return span;
  }

  /// Lets some more rows in, and says how far they have come.
  time_span advance() {
    if (is_paced_) {
      // Just after a reload, a replay's status does not show its time yet.
      paced_to_ = std::min(std::max(paced_to_, replayed().lowest) + below(30),
                           rows_before_gap - 2 * delay_ - 1);
      set_pace(fed_, 1000);
      await_that([&] { return replayed().lowest >= paced_to_; });
      set_pace(fed_, 0.001);
      return replayed();
    }
    const std::int64_t lowest = std::min(fed_to_[0], fed_to_[1]);
    for (const std::size_t i : {0U, 1U}) {
      const std::int64_t to = fed_to_.at(i) + below(50);
      fed_.feed(text_of(i, std::exchange(fed_to_.at(i), to), to), i);
    }
    return {lowest, std::max(fed_to_[0], fed_to_[1])};
  }

  /// A source that has run ahead is paused, and then the other has to be given more rows.
  void await_fed_rows(time_span& when) {
    if (is_paced_) return;
    await_that([&] {
      std::array<bool, 2> is_read{};
      std::array<bool, 2> is_paused{};
      for (const actor_status& each : fed_.live().running().status().states) {
        for (const std::size_t i : {0U, 1U}) {
          if (each.name == fmt::format("s{}", i)) is_paused.at(i) = each.doing == activity::paused;
          if (each.name != fmt::format("s{}.order", i)) continue;
          is_read.at(i) = std::cmp_equal(each.report.rows_read, fed_to_.at(i));
        }
      }
      for (const std::size_t i : {0U, 1U}) {
        if (!is_read.at(i) || is_read.at(1 - i) || !is_paused.at(1 - i)) continue;
        const std::int64_t next = fed_to_.at(i)++;
        fed_.feed(text_of(i, next, next + 1), i);
        when.highest = std::max(when.highest, next + 1);
      }
      return is_read[0] && is_read[1];
    });
  }

  void edit() {
    time_span when = advance();
    const bool loses_state = query_->edit();
    const std::size_t warned = fed_.warnings().size();
    reload_report report;
    if (may_resume_ && below(2) == 0) {
      await_fed_rows(when);
      report.changes = fed_.resume(topology()).changes;
      log_ += "-- resumed";
    } else {
      report = fed_.reload(topology());
      await_fed_rows(when);
      log_ += "-- reloaded";
    }
    // A replay takes a moment to slow down.
    if (is_paced_) when.highest = std::max(when.highest, replayed().highest) + 4;
    query_->took_effect(when);
    log_ += fmt::format(" from {} to {}:\n{}\n", when.lowest, when.highest, query_->sql());
    std::string said = fed_.warnings().substr(warned);
    for (const std::string& line : describe(report)) said += line + "\n";
    log_ += said;
    EXPECT_EQ(said.find("is not written") != std::string::npos, loses_state) << log_;
  }

  std::mt19937_64 dice_;
  bool is_paced_;
  std::int64_t delay_;
  bool may_resume_;
  int batch_rows_ = 0;
  input_rows rows_;
  std::vector<std::size_t> unedited_;
  std::optional<edited_query> query_;
  std::array<std::int64_t, 2> fed_to_{};
  std::int64_t paced_to_ = 0;
  std::string log_;
  fed_run fed_;
};

TEST(random_edits, lose_and_double_no_row_and_disturb_no_other_query) {
  const std::uint64_t first = from_environment("CEP_TEST_FIRST_SEED", 0);
  const std::uint64_t end = first + from_environment("CEP_TEST_SEEDS", 36);
  for (std::uint64_t seed = first; seed < end && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    edited_run edited(seed);
    EXPECT_NO_THROW(edited.run()) << edited.log();
  }
}

}  // namespace
}  // namespace cep::test

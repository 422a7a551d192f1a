// The file source as a whole: time and lateness in the simulator, pipes and replay on real actors.
#include "actors/connectors/file/file_source.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <random>

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/coordinator/run.hpp"
#include "libcep/data/format_value.hpp"
#include "libcep/placement/default_placement.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/simulation.hpp"

namespace cep {
namespace {

using namespace std::chrono_literals;
using setting_list = std::vector<std::pair<std::string, std::string>>;
using row_list = std::vector<std::string>;

class file_source : public testing::Test {
 protected:
  graph plan(const setting_list& given, bool will_run = true) {
    const source_type type = file_source_type();
    stage_setup setup{"in",     settings(type.accepts),
                      {},       engine_,
                      will_run, [&](const diagnostic& each) { warnings_.push_back(each.message); }};
    setup.options.threads = 2;
    setup.values.set("path", path_);
    for (const auto& [name, text] : given) setup.values.set(name, text);
    graph stages;
    type.add(setup, stages);
    return stages;
  }

  /// Collects each of the named streams; "arrivals" is the source in order of arrival.
  test::simulation_result read(const std::string& text, const setting_list& given,
                               const row_list& streams, test::simulation_options options = {}) {
    folder_.write("in.csv", text);
    graph stages = plan(given);
    for (const std::string& name : streams) {
      const stream_id id = name == "arrivals" ? *stages.find_stream("in")->arrival_order
                                              : stages.find_stream(name)->id;
      test::add_collector(stages, "to_" + name, {id});
    }
    options.engine = engine_;
    return test::simulate(stages, options);
  }

  static row_list rows_of(test::simulation_result& result, const std::string& stream) {
    row_list rows;
    for (const auto& row : result.rows["to_" + stream]) {
      std::string& shown = rows.emplace_back();
      for (const value& cell : row.values) shown += (shown.empty() ? "" : ",") + format_value(cell);
    }
    return rows;
  }

  static std::string counts_of(const run_result& outcome) {
    const stage_report& report = outcome.reports.at(0).report;
    return std::to_string(report.rows_read) + " read, " + std::to_string(report.rows_late) +
           " late, " + std::to_string(report.rows_rejected) + " rejected";
  }

  test::scratch_folder folder_;
  std::string path_ = folder_.file("in.csv");
  engine_options engine_;
  row_list warnings_;
};

/// A file of rows that are out of order, and what the rules of time make of it, row by row.
struct naive_source {
  naive_source(std::mt19937_64& random, std::int64_t delay, std::size_t rows) {
    std::vector<std::pair<std::int64_t, std::string>> kept;
    const std::uint64_t disorder = 1 + random() % 2 * (random() % 30);
    for (std::int64_t clock = 0, highest = -1000; rows > 0; --rows) {
      clock += static_cast<std::int64_t>(random() % 3);
      const std::int64_t time = clock - static_cast<std::int64_t>(random() % disorder);
      const std::string line = std::to_string(1 + std::count(text.begin(), text.end(), '\n'));
      if (random() % 40 == 0) {
        text += "garbage\n\n";
        rejected_lines.push_back(line);
        continue;
      }
      const std::string note = random() % 40 == 0 ? "a\nb" : "n" + line;
      text += std::to_string(time) + ",\"" + note + "\"\n";
      arrivals.push_back(std::to_string(time) + "," + note);
      highest = std::max(highest, time);
      if (time < highest - delay) {
        late.push_back(arrivals.back());
      } else {
        kept.emplace_back(time, arrivals.back());
      }
    }
    std::stable_sort(kept.begin(), kept.end(),
                     [](const auto& left, const auto& right) { return left.first < right.first; });
    for (const auto& each : kept) sorted.push_back(each.second);
  }

  std::string text = "Title\nt,note\n";
  row_list arrivals, sorted, late, rejected_lines;
};

TEST_F(file_source, agrees_with_a_naive_reference_through_saves_and_any_batches) {
  std::size_t restores = 0;
  std::size_t late = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    std::mt19937_64 random(seed);
    const std::int64_t delay = std::array{0, 3, 20, 1'000'000}[seed % 4];
    const bool is_long = seed % 5 == 0;
    const naive_source expected(random, delay, is_long ? 700 : 100);
    engine_.batch_rows = is_long ? 400 : 1 + random() % 9;
    auto result = read(expected.text,
                       {{"time", "t:s"},
                        {"delay", seed % 4 == 3 ? "all" : std::to_string(delay) + "s"},
                        {"parsers", std::to_string(1 + random() % 3)}},
                       {"in", "arrivals", "in.late", "in.rejected"},
                       {.seed = seed, .restore_chance = 0.2, .serialise = seed % 3 == 0});
    SCOPED_TRACE(seed);
    ASSERT_EQ(result.outcome.failures, row_list());
    EXPECT_EQ(rows_of(result, "in"), expected.sorted);
    EXPECT_EQ(rows_of(result, "arrivals"), expected.arrivals);
    EXPECT_EQ(rows_of(result, "in.late"), expected.late);
    row_list lines;
    for (const auto& row : result.rows["to_in.rejected"])
      lines.push_back(format_value(row.values[1]));
    EXPECT_EQ(lines, expected.rejected_lines);
    EXPECT_EQ(
        counts_of(result.outcome),
        counts_of({{{.report = {is_long ? 700U : 100U, expected.late.size(), lines.size()}}}}));
    restores += result.restores;
    late += expected.late.size();
  }
  EXPECT_GT(restores, 40U);
  EXPECT_GT(late, 100U);
}

TEST_F(file_source, keeps_its_order_and_counts_on_any_threads_and_credits) {
  std::string text = "t,v\n";
  std::string expected = "t,v\n";
  for (int row = 1; row <= 3000; ++row) {
    const std::string number = std::to_string(row);
    const bool is_bad = row % 1000 == 1;
    const bool is_late = row % 500 == 0;
    text += (is_late ? "0" : number) + "," + (is_bad ? "x" : number) + "\n";
    if (!is_bad && !is_late) expected.append(number).append(",").append(number).append("\n");
  }
  folder_.write("in.csv", text);
  const auto query = [&](const char* threads, const char* credits, const char* limit) {
    const std::string sql = "CREATE TABLE s (t BIGINT, v BIGINT) WITH ('path' = '" + path_ +
                            "', 'time' = 't:s'); SELECT t, max(v) OVER (ORDER BY t) AS v FROM s";
    return test::run_cep({{"query", sql + limit, "--format", "csv", "--threads", threads, "--set",
                           "engine.batch_rows=4", "--set", credits}});
  };
  for (const char* threads : {"2", "5"}) {
    for (const char* credits : {"engine.credits=1", "engine.credits=4"}) {
      const test::process_result all = query(threads, credits, "");
      EXPECT_EQ(all.output, expected) << threads << " " << credits;
      EXPECT_NE(all.errors.find("3000 rows read, 6 late, 3 rejected"), std::string::npos);
      EXPECT_NE(all.errors.find("in.csv:1002: rejected"), std::string::npos) << all.errors;
      EXPECT_EQ(query(threads, credits, " LIMIT 2").output, "t,v\n2,2\n3,3\n");
    }
  }
}

TEST_F(file_source, names_the_first_late_rows_and_the_delay_that_keeps_all) {
  auto result = read("t\n100\n10\n99\n99\n99\n99\n99\n100\n", {{"time", "t:s"}}, {"in"});
  EXPECT_EQ(counts_of(result.outcome), "8 read, 6 late, 0 rejected");
  EXPECT_EQ(result.outcome.reports[0].report.notes.at(0),
            "a delay of 90s would have kept all the late rows");
  ASSERT_EQ(result.warnings.size(), 5U);
  EXPECT_TRUE(result.warnings[0].starts_with(path_ + ":3: late"));
}

TEST_F(file_source, offers_rejected_rows_with_file_line_reason_and_text) {
  auto result = read("t,v\r\n1,1\r\n,2\r\n99,3\r\n2,4\r\n\xFF",
                     {{"time", "t:s"}, {"max_jump", "1m"}}, {"in", "in.rejected"});
  EXPECT_EQ(rows_of(result, "in"), (row_list{"1,1", "2,4"}));
  EXPECT_EQ(rows_of(result, "in.rejected"),
            (row_list{path_ + ",3,the time, 't', is missing,,2",
                      path_ + ",4,the time jumps ahead by 98s, and 'max_jump' is 1m,99,3",
                      path_ + ",6,expected 2 fields, found 1,ÿ"}));
}

TEST_F(file_source, follows_a_real_gap_and_no_bad_clock_through_saves_and_any_batches) {
  std::string text = "t\n";
  row_list expected;
  const auto add = [&](std::int64_t time, int count, bool is_accepted) {
    for (int i = 0; i < count; ++i) {
      text += std::to_string(time) + "\n";
      if (is_accepted) expected.push_back(std::to_string(time));
    }
  };
  constexpr std::int64_t today = 1'700'000'000;
  constexpr std::int64_t far = 4'000'000'000;
  add(5, 1, true);
  add(today, 99, false);
  add(today, 1, true);
  for (const std::int64_t next : {today + 1, today + 2}) {
    add(far, 99, false);
    add(next, 1, true);
  }
  // A stray time cancels one row, and a late row none.
  add(today + 1000, 50, false);
  add(far, 1, false);
  add(6, 1, false);
  add(today + 1001, 50, false);
  add(today + 1002, 2, true);
  // A slow feed, whose rows come to span more than a minute.
  for (const std::int64_t offset : {0, 30, 60, 90, 120}) add(today + 9000 + offset, 1, offset > 60);
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    engine_.batch_rows = 1 + seed * seed;
    auto result = read(text, {{"time", "t:s"}, {"max_jump", "1m"}}, {"in"},
                       {.seed = seed, .restore_chance = 0.2});
    EXPECT_EQ(rows_of(result, "in"), expected) << seed;
    EXPECT_EQ(counts_of(result.outcome), "410 read, 1 late, 401 rejected") << seed;
  }
}

TEST_F(file_source, parses_short_lines_of_a_wide_table_in_steps) {
  std::string row = "1";
  for (int i = 0; i < 999; ++i) row += ",1";
  row += "\n";
  auto result = read(row + std::string(5'000, '\n') + "x\n" + row, {}, {"in", "in.rejected"});
  EXPECT_EQ(counts_of(result.outcome), "3 read, 0 late, 1 rejected");
  EXPECT_EQ(result.rows["to_in.rejected"].at(0).values[1], value(std::int64_t{5'002}));
}

TEST_F(file_source, gives_every_row_to_a_reader_that_needs_no_time) {
  const std::string text = "t,v\n2024-01-02,1\n,2\n2024-01-01,3\n";
  for (const setting_list& given : {setting_list{}, setting_list{{"time", "t"}}}) {
    auto result = read(text, given, {"arrivals"});
    EXPECT_EQ(rows_of(result, "arrivals").size(), 3U);
    EXPECT_EQ(counts_of(result.outcome), "3 read, 0 late, 0 rejected");
  }
  EXPECT_EQ(counts_of(read(text, {}, {"in"}).outcome), "3 read, 1 late, 1 rejected");
}

TEST_F(file_source, decides_order_on_nanoseconds_and_keeps_every_digit) {
  auto result = read("t\n-1\n10753295594424119\n10753295594424117\n", {{"time", "t:ps"}}, {"in"});
  EXPECT_EQ(rows_of(result, "in"), (row_list{"-1", "10753295594424119", "10753295594424117"}));
  EXPECT_EQ(result.rows["to_in"][0].time, from_nanos(-1));
  EXPECT_EQ(read("t\n0.3\n", {{"time", "t:s"}}, {"in"}).rows["to_in"].at(0).time,
            from_nanos(300'000'000));
}

TEST_F(file_source, fails_if_no_row_can_be_read_or_at_the_first_fault_when_strict) {
  const setting_list declared{{"columns", "t BIGINT, v BIGINT"}, {"time", "t:s"}};
  EXPECT_TRUE(read("t,v\n", declared, {"in"}).outcome.succeeded());
  EXPECT_FALSE(read("t,v\n1\n2\n", declared, {"in"}).outcome.succeeded());
  EXPECT_THROW(read("", declared, {"in"}), run_error);
  engine_.strict = true;
  for (const std::string fault : {"1,1", "x"}) {
    auto result = read("5,1\n" + fault + "\n6,1\n", declared, {"in"});
    EXPECT_NE(result.outcome.failures.at(0).find("in.csv:2:"), std::string::npos);
    EXPECT_EQ(rows_of(result, "in"), row_list{"5,1"});
  }
}

TEST_F(file_source, refuses_settings_that_make_no_sense) {
  for (const auto& [given, expected] : std::vector<std::pair<setting_list, std::string>>{
           {{{"time", "n"}}, "n:ms"},
           {{{"time", "n:min"}}, "the unit is one of"},
           {{{"time", "nn:s"}}, "did you mean 'n'?"},
           {{{"time", "word"}}, "timestamp_format"},
           {{{"time", "day"}}, "ambiguous"},
           {{}, "ambiguous"},
           {{{"time", "day:s"}, {"day_first", "true"}}, "have no unit"},
           {{{"delay", "soon"}}, "'delay' cannot be"},
           {{{"speed", "0x"}}, "'speed' cannot be"},
           {{{"types", "n DUBLE"}}, "did you mean 'DOUBLE'?"},
           {{{"types", "m DOUBLE"}}, "has no column 'm'"},
           {{{"columns", "n INT, n DOUBLE"}}, "declared twice"},
           {{{"separator", "\""}}, "'separator' cannot be"},
           {{{"format", "jsonl"}, {"header", "true"}}, "is JSON Lines"},
           {{{"time_zone", "Mars/Olympus"}}, "'time_zone' cannot be"},
           {{{"parsers", "0"}}, "'parsers' must be"},
       }) {
    try {
      read("n,word,day\n1,x,03/04/2024\n", given, {"in"});
      ADD_FAILURE() << "no error: " << expected;
    } catch (const user_error& error) {
      EXPECT_NE(std::string(error.what()).find(expected), std::string::npos) << error.what();
    }
  }
}

TEST_F(file_source, need_not_exist_to_be_checked_if_its_columns_are_declared) {
  const graph stages =
      plan({{"columns", "\"unit price\" DOUBLE PRECISION, at TIMESTAMP(3)"}}, false);
  EXPECT_EQ(
      stages.columns(stages.find_stream("in")->id),
      (schema{{"unit price", data_type::real}, {"at", data_type::timestamp, time_attribute{}}}));
  EXPECT_EQ(warnings_.size(), 1U);
  EXPECT_THROW(plan({{"columns", "a INT"}}), user_error);
  EXPECT_THROW(plan({}, false), user_error);
}

/// What a sink on real actors has seen, for a test to wait on.
class sightings {
 public:
  stage_plan plan() {
    return {.make = [this](const stage_context&) { return std::make_unique<sink>(*this); }};
  }

  /// False if they do not come within a time that only a fault would take.
  bool await(std::size_t rows, timestamp frontier = start_of_time) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, 20s, [&] { return rows_ >= rows && frontier_ >= frontier; });
  }

  std::pair<std::size_t, timestamp> so_far() {
    const std::lock_guard lock(mutex_);
    return {rows_, frontier_};
  }

 private:
  struct sink final : stage {
    explicit sink(sightings& seen) : owner(seen) {}
    void on_batch(std::size_t /*input*/, const batch& rows, emitter& /*out*/) override {
      owner.add(rows.size(), start_of_time);
    }
    void on_time(position frontier, emitter& /*out*/) override { owner.add(0, frontier.time); }
    sightings& owner;
  };

  void add(std::size_t rows, timestamp frontier) {
    const std::lock_guard lock(mutex_);
    rows_ += rows;
    frontier_ = std::max(frontier_, frontier);
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t rows_ = 0;
  timestamp frontier_ = start_of_time;
};

class live_source : public file_source {
 protected:
  void TearDown() override { close_pipe(); }

  void open_pipe() {
    ASSERT_EQ(::mkfifo(path_.c_str(), 0600), 0);
    pipe_ = ::open(path_.c_str(), O_RDWR);
  }
  void send(std::string_view text) const {
    ASSERT_EQ(::write(pipe_, text.data(), text.size()), std::ssize(text));
  }
  void close_pipe() {
    if (pipe_ >= 0) ::close(std::exchange(pipe_, -1));
  }

  run& start(const setting_list& given) {
    graph stages = plan(given);
    stages.add({"sink", {stages.find_stream("in")->id}, seen_.plan()});
    wiring actors(std::move(stages));
    const placement threads = default_placement(actors, 1);
    return run_.emplace(std::move(actors), threads, engine_);
  }

  int pipe_ = -1;
  sightings seen_;
  std::optional<run> run_;
};

TEST_F(live_source, infers_from_what_has_come_and_passes_each_line_at_once) {
  open_pipe();
  send("t,v\n1,a\n2,");
  run& running = start({{"time", "t:s"}});
  ASSERT_TRUE(seen_.await(1));
  send("b\n3,\"c\n");
  ASSERT_TRUE(seen_.await(2));
  send("d\"\n4,e");
  ASSERT_TRUE(seen_.await(3));
  close_pipe();
  EXPECT_EQ(counts_of(running.wait()), "4 read, 0 late, 0 rejected");
}

TEST_F(live_source, starts_and_stops_while_a_declared_feed_is_silent) {
  open_pipe();
  run& running = start({{"columns", "t BIGINT"}});
  running.stop();
  ASSERT_TRUE(running.wait_for(20s));
  EXPECT_TRUE(running.wait().succeeded());
}

TEST_F(live_source, moves_time_on_while_idle_if_asked_to) {
  open_pipe();
  run& running = start({{"columns", "v VARCHAR, t BIGINT"},
                        {"time", "t:ms"},
                        {"delay", "20ms"},
                        {"idle_timeout", "5ms"}});
  send("T;V\n100;a\n");
  ASSERT_TRUE(seen_.await(1, timestamp(110ms)));
  send("101;b\n");
  close_pipe();
  EXPECT_EQ(counts_of(running.wait()), "2 read, 1 late, 0 rejected");
}

TEST_F(live_source, replays_rows_and_time_no_sooner_than_they_are_due) {
  folder_.write("in.csv", "t\n0\n1\n2\n1000000\n");
  run& running = start({{"time", "t:s"}, {"speed", "100x"}});
  ASSERT_TRUE(seen_.await(3));
  EXPECT_EQ(seen_.so_far().first, 3U);
  EXPECT_LE(seen_.so_far().second, timestamp(2s));
  running.stop();
  ASSERT_TRUE(running.wait_for(20s));
  EXPECT_EQ(seen_.so_far().first, 4U);
}

}  // namespace
}  // namespace cep

// An embedded engine stops at a checkpoint, and another takes up from there.
#include <cstdint>
#include <future>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "cep/cep.hpp"
#include "tests/support/checkpoints.hpp"
#include "tests/support/paths.hpp"

namespace cep {
namespace {

using totals = std::vector<std::int64_t>;

/// Row i has the time i seconds and the value i. The query adds up each ten of them.
class summing_engine {
 public:
  summing_engine(const test::scratch_folder& folder, totals& seen, const char* every = "1h",
                 const std::string& condition = "true")
      : rows(run.add_stream("rows", {{"t"}, {"n"}}, {.time = "t:s"})) {
    run.on_warning([](const std::string&) {});
    run.set("checkpoints.dir=" + folder.file("saved"));
    run.set(std::string("checkpoints.every=") + every);
    add_query(condition);
    run.subscribe("sums",
                  [&seen](const row_view& row) { seen.push_back(row.get<std::int64_t>(0)); });
  }

  void add_query(const std::string& condition) {
    run.add_query("sums", "SELECT sum(n) FROM TUMBLE(rows, t, INTERVAL '10' SECOND) WHERE " +
                              condition + " GROUP BY window_start");
  }

  std::int64_t checkpointed() const {
    return static_cast<std::int64_t>(run.checkpointed_rows("rows"));
  }

  void push(std::int64_t first, std::int64_t end) const {
    for (std::int64_t i = first; i < end; ++i) EXPECT_TRUE(rows.push(i, i));
  }

  void stop() {
    run.stop();
    EXPECT_TRUE(run.wait().succeeded());
  }

  /// Pushes what the checkpoint lacks.
  void resume_and_finish(std::int64_t end) {
    run.start();
    push(checkpointed(), end);
    EXPECT_TRUE(run.finish().succeeded());
    EXPECT_EQ(checkpointed(), end);
  }

  engine run{{.threads = 2}};
  input_stream rows;
};

class checkpointed_engine : public testing::Test {
 protected:
  test::scratch_folder folder;
  totals seen;
};

TEST_F(checkpointed_engine, gives_each_result_once_over_stops_and_resumes) {
  std::int64_t saved = 0;
  for (const std::int64_t end : {1234, 1235, 20'007}) {
    summing_engine each(folder, seen);
    each.run.start();
    EXPECT_EQ(each.checkpointed(), saved);
    each.push(saved, end);
    each.stop();
    EXPECT_FALSE(each.rows.push(end, end));
    saved = each.checkpointed();
    EXPECT_EQ(saved, end);
  }
  summing_engine(folder, seen).resume_and_finish(21'000);
  totals expected;
  for (std::int64_t window = 0; window < 2100; ++window) expected.push_back(100 * window + 45);
  EXPECT_EQ(seen, expected);
}

TEST_F(checkpointed_engine, resumes_the_query_that_it_was_reloaded_with) {
  {
    summing_engine first(folder, seen, "5ms");
    first.run.start();
    first.push(0, 15);
    test::await_that([&] { return first.checkpointed() == 15; });
    first.run.remove("sums");
    first.add_query("n % 2 = 0");
    first.run.reload();
    first.push(15, 25);
    first.stop();
  }
  summing_engine(folder, seen, "1h", "n % 2 = 0").resume_and_finish(30);
  EXPECT_EQ(seen, (totals{45, 10 + 11 + 12 + 13 + 14 + 16 + 18, 20 + 22 + 24 + 26 + 28}));
}

TEST_F(checkpointed_engine, counts_a_row_only_once_its_callbacks_have_returned) {
  std::promise<void> entered;
  std::promise<std::int64_t> counted_within;
  summing_engine slow(folder, seen, "1ms");
  std::promise<void> may_return;
  slow.run.subscribe("rows", [&](const row_view& /*row*/) {
    entered.set_value();
    may_return.get_future().wait();
    counted_within.set_value(slow.checkpointed());
  });
  slow.run.start();
  slow.push(0, 1);
  entered.get_future().wait();
  // It answers at a checkpoint of the new graph, or else when it has waited for one in vain.
  slow.run.reload();
  may_return.set_value();
  EXPECT_EQ(counted_within.get_future().get(), 0);
  test::await_that([&] { return slow.checkpointed() == 1; });
  slow.stop();
}

TEST_F(checkpointed_engine, writes_nothing_again_once_it_has_finished) {
  summing_engine(folder, seen).resume_and_finish(15);
  summing_engine again(folder, seen);
  again.run.start();
  EXPECT_EQ(again.checkpointed(), 15);
  EXPECT_FALSE(again.rows.push(15, 15));
  EXPECT_TRUE(again.run.finish().succeeded());
  EXPECT_EQ(seen, (totals{45, 60}));
}

}  // namespace
}  // namespace cep

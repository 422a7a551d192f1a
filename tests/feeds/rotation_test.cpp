// A followed log that is rotated, during a run and between two.
#include <csignal>
#include <filesystem>
#include <fstream>

#include "tests/feeds/peers.hpp"
#include "tests/support/checkpoints.hpp"

namespace cep::test {
namespace {

class rotated_log : public testing::Test {
 protected:
  void add(const std::string& name, const std::string& text) const {
    std::ofstream(folder.file(name), std::ios::app) << text;
  }

  void rename(const std::string& from, const std::string& to) const {
    std::filesystem::rename(folder.file(from), folder.file(to));
  }

  void await_rows(std::uint64_t rows) const { await_checkpoint(folder.file("state"), rows); }

  /// Gives its messages.
  std::string kill_after(std::uint64_t rows) const {
    process program(command);
    await_rows(rows);
    program.send_signal(SIGKILL);
    return program.wait().errors;
  }

  void expect_ids(const std::vector<int>& ids) const {
    std::string rows;
    for (const int id : ids) rows += json_row(id, "a");
    EXPECT_EQ(read_file(folder.file("out.jsonl")), rows);
  }

  scratch_folder folder;
  process_setup command =
      checkpointed(folder, declared_source("type = 'follow'\npath = 'app.log'"));
};

TEST_F(rotated_log, is_read_beside_its_successor_and_both_go_on_after_a_kill) {
  add("app.log", "1,a\n");
  {
    const process program(command);
    await_rows(1);
    rename("app.log", "app.log.1");
    add("app.log", "2,a\n4,");
    await_rows(2);
    add("app.log.1", "3,a\n5,");
    await_rows(3);
  }
  add("app.log", "a\n");
  add("app.log.1", "a\n");
  EXPECT_FALSE(has(kill_after(5), "has been rotated"));
  expect_ids({1, 2, 3, 5, 4});
}

TEST_F(rotated_log, is_finished_first_by_a_run_that_resumes) {
  add("app.log", "1,a\n2,");
  kill_after(1);
  add("app.log", "a\n3,a\n");
  rename("app.log", "yesterday");
  // The new file begins as the old one did.
  add("app.log", "1,a\n2,a\n");
  EXPECT_FALSE(has(kill_after(5), "has been rotated"));
  expect_ids({1, 2, 3, 1, 2});
}

TEST_F(rotated_log, is_finished_in_its_copy_and_not_in_an_older_one) {
  add("app.log.2", "1,a\n9,a\n");
  const auto now = std::filesystem::file_time_type::clock::now();
  std::filesystem::last_write_time(folder.file("app.log.2"), now - std::chrono::hours(24));
  add("app.log", "1,a\n");
  kill_after(1);
  add("app.log", "2,a\n");
  std::filesystem::copy(folder.file("app.log"), folder.file("app.log.1"));
  folder.write("app.log", "3,a\n");
  EXPECT_FALSE(has(kill_after(3), "has been rotated"));
  expect_ids({1, 2, 3});
}

TEST_F(rotated_log, names_a_file_that_came_and_went_between_two_runs) {
  add("app.log", "1,a\n");
  kill_after(1);
  rename("app.log", "app.log.2");
  add("app.log.1", "2,a\n");
  add("app.log", "3,a\n");
  EXPECT_TRUE(has(kill_after(2), "'app.log.1' is not read"));
  expect_ids({1, 3});
}

}  // namespace
}  // namespace cep::test

// Each seed takes a job through faults at random moments, and then to its end, where every sink
// must hold the bytes of an undisturbed run. CEP_TEST_FAULT_RUNS says how many seeds, and
// CEP_TEST_FAULT_SEED gives the first.
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <map>
#include <random>
#include <thread>

#include <fmt/core.h>
#include <sys/resource.h>

#include "tests/recovery/job.hpp"
#include "tests/support/checkpoints.hpp"
#include "tests/support/nodes.hpp"

namespace cep::test {
namespace {

using std::chrono::microseconds;

/// How often each kind of fault has struck a run that had not finished.
using fault_counts = std::map<std::string, int>;

const strings node_names = {"one", "two"};

class fault_run : job {
 public:
  /// With no `nodes`, the job runs in one process.
  fault_run(unsigned seed, node_set* nodes, fault_counts& counts)
      : dice_(seed), nodes_(nodes), counts_(counts) {}

  void run() {
    for (int left = up_to(3, 7); left > 0 && !has_finished_; --left) {
      place_files();
      strike();
    }
    place_files();
    process program(command({"sources.events.speed=1e5x"}));
    if (nodes_ != nullptr && !has_finished_ && await_progress()) kill_nodes(program);
    const process_result result = program.wait();
    if (!has_finished_ && has_gone_back(result)) ++counts_["ended in a run that had lost a node"];
    expect_end(result, 0, {"events: 6000 rows read, 61 late, 28 rejected"});
    expect_undisturbed_output();
  }

 private:
  int up_to(int least, int most) { return std::uniform_int_distribution(least, most)(dice_); }
  void pause(int most_micros) { std::this_thread::sleep_for(microseconds(up_to(0, most_micros))); }
  const std::string& any_node() { return node_names[static_cast<std::size_t>(up_to(0, 1))]; }

  std::string on_any_host(const std::string& thread, const std::string& actors) {
    if (nodes_ == nullptr || up_to(0, 3) == 0) return "";
    return fmt::format("[threads.{}]\nnode = '{}'\nactors = [{}]\n", thread, any_node(), actors);
  }

  /// A reload cannot move these.
  void place_files() {
    file_threads_ = on_any_host("reads", "'events', 'events.*'") +
                    on_any_host("writes", "'copy', 'mixed', 'gzip'");
    place_queries();
  }

  void place_queries() {
    std::string text = fmt::format("[engine]\nthreads = {}\n", up_to(1, 3));
    text += fmt::format("batch_rows = {}\n", 4 << up_to(0, 5));
    for (const std::string query : {"sums", "pairs"}) {
      text += fmt::format("[queries.{}]\ninstances = {}\n", query, up_to(1, 4));
      text += on_any_host(query, "'" + query + "'");
    }
    extend(text + file_threads_, nodes_ != nullptr ? nodes_->tables() : "");
  }

  /// One run in four is quick enough for a fault to strike at its end.
  process_setup paced() {
    return command(
        {fmt::format("sources.events.speed={}x", up_to(0, 3) == 0 ? 1'000'000 : up_to(5, 30))});
  }

  void strike() {
    const int kind = up_to(0, nodes_ != nullptr ? 7 : 5);
    if (kind == 0) return fill_disk();
    process program(paced());
    if (kind == 1) {
      program.await_handler(SIGHUP);
      pause(nodes_ != nullptr ? 60'000 : 8'000);
      return end(program, SIGKILL, "kill while starting or resuming");
    }
    const bool runs = await_progress();
    if (kind >= 6 && runs) {
      kill_nodes(program);
      if (kind == 7) await_progress();
      pause(60'000);
      return end(program, SIGKILL, "kill during or after the recovery from a lost node");
    }
    if (kind == 3) {
      pause(40'000);
      return end(program, SIGTERM, "stop by a signal");
    }
    end(program, SIGKILL, "kill " + await_moment(program));
    if (is_writing()) ++counts_["of all, left a checkpoint half written"];
  }

  /// Says what kind of moment it has waited for.
  std::string await_moment(const process& program) {
    const int kind = up_to(0, 2);
    pause(40'000);
    if (kind == 0) return "at any moment";
    if (kind == 1) {
      place_queries();
      program.send_signal(SIGHUP);
      // The program looks for the signal every 25 ms.
      pause(50'000);
      return "around a reload";
    }
    const auto deadline = std::chrono::steady_clock::now() + microseconds(50'000);
    while (!is_writing() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    return "aimed at a checkpoint";
  }

  void kill_nodes(const process& program) {
    ++counts_["node killed " + await_moment(program)];
    nodes_->restart(any_node());
    if (up_to(0, 1) == 0) return;
    pause(150'000);
    nodes_->restart(any_node());
    ++counts_["node killed soon after another"];
  }

  static bool has_gone_back(const process_result& result) {
    return result.errors.find("warning: resumed at row") != std::string::npos;
  }

  bool is_writing() const { return std::filesystem::exists(checkpoints / "draft"); }

  /// Until there is one more checkpoint, or it seems that there will be none.
  bool await_progress() const {
    const auto before = checkpoint_files(checkpoints);
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
    await_that([&] {
      return checkpoint_files(checkpoints) != before || std::chrono::steady_clock::now() > deadline;
    });
    return checkpoint_files(checkpoints) != before;
  }

  void end(process& program, int signal, const std::string& kind) {
    program.await_handler(SIGHUP);
    program.send_signal(signal);
    const process_result result = program.wait();
    if (result.status != 128 + SIGKILL) expect_end(result, 0);
    note(result, kind);
  }

  /// No file of any process may grow past a limit, which its sinks or its checkpoints reach.
  void fill_disk() {
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit tight{static_cast<rlim_t>(up_to(6'000, 70'000)), usual.rlim_max};
    const process_setup setup = paced();
    setrlimit(RLIMIT_FSIZE, &tight);
    restart_nodes();
    process program(setup);
    setrlimit(RLIMIT_FSIZE, &usual);
    const process_result result = program.wait();
    restart_nodes();
    note(result, "full disk");
    if (!has_finished_) expect_end(result, 1, {"File too large"});
  }

  void restart_nodes() {
    if (nodes_ == nullptr) return;
    for (const std::string& name : node_names) nodes_->restart(name);
  }

  void note(const process_result& result, const std::string& kind) {
    const auto says = [&](const char* words) {
      return result.errors.find(words) != std::string::npos;
    };
    EXPECT_FALSE(says("damaged") || says("cannot resume")) << result.errors;
    has_finished_ = says("already finished") || (result.status == 0 && !says("stopped by"));
    if (has_finished_) return;
    ++counts_[kind];
    if (says("resumed at row")) ++counts_["of all, struck a run that had resumed"];
  }

  std::mt19937 dice_;
  node_set* nodes_;
  fault_counts& counts_;
  std::string file_threads_;
  bool has_finished_ = false;
};

unsigned number_in(const char* variable, unsigned fallback) {
  const char* text = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
  return text != nullptr ? static_cast<unsigned>(std::stoul(text)) : fallback;
}

fault_counts run_benchmarks(node_set* nodes) {
  const unsigned first = number_in("CEP_TEST_FAULT_SEED", 1);
  const unsigned end = first + number_in("CEP_TEST_FAULT_RUNS", 4);
  fault_counts counts;
  for (unsigned seed = first; seed < end && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    fault_run(seed, nodes, counts).run();
  }
  for (const auto& [kind, count] : counts) std::cout << kind << ": " << count << '\n';
  return counts;
}

TEST(faults, lose_and_double_no_row_in_one_process) {
  EXPECT_GT(run_benchmarks(nullptr)["of all, struck a run that had resumed"], 0);
}

TEST(faults, lose_and_double_no_row_over_three_processes) {
  node_set nodes(node_names);
  EXPECT_GT(run_benchmarks(&nodes)["of all, struck a run that had resumed"], 0);
}

}  // namespace
}  // namespace cep::test

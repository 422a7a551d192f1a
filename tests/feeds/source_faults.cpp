#include "tests/feeds/source_faults.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <map>
#include <optional>
#include <random>
#include <sstream>
#include <thread>
#include <vector>

#include "tests/feeds/peers.hpp"
#include "tests/support/checkpoints.hpp"

namespace cep::test {
namespace {

constexpr int rows_in_a_send = 5;
constexpr int faults_in_a_run = 4;

class fault_run {
 public:
  fault_run(const scratch_folder& folder, faulty_source source, unsigned seed)
      : folder_(folder), source_(std::move(source)), kills_(seed % 2 == 1), random_(seed) {
    std::string text = "[sources.in]\n" + source_.settings + "\n";
    if (below(2) == 0) text += "columns = ['id BIGINT', 'name VARCHAR']\n";
    if (source_.has_checkpoints) {
      text += "arrival_time = 'seen'\n[checkpoints]\ndir = 'state'\nevery = ";
      text += below(2) == 0 ? "'10ms'\nmax_log_bytes = 65536\n" : "'1h'\n";
    }
    folder_.write("feed.toml",
                  text + "[sinks.out]\ntype = 'file'\ninput = 'in'\npath = 'out.jsonl'\n");
  }

  void play() {
    std::jthread sender(std::bind_front(&fault_run::keep_sending, this));
    start();
    for (int i = 0; i < faults_in_a_run; ++i) {
      await_new_rows();
      const bool is_kill = kills_ && (i == 0 || below(2) == 0);
      if (!is_kill && below(2) == 0) {
        program_->send_signal(SIGHUP);
        program_->read_errors_through("reloaded");
        continue;
      }
      end(is_kill ? SIGKILL : SIGTERM);
      start();
    }
    await_new_rows();
    sender = {};
    await_the_rest();
    end(SIGTERM);
    check();
  }

 private:
  unsigned below(unsigned bound) { return static_cast<unsigned>(random_() % bound); }

  void keep_sending(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const int first = next_id_.fetch_add(rows_in_a_send);
      std::string rows;
      for (int i = 0; i < rows_in_a_send; ++i) rows += json_row(first + i, std::string(100, 'x'));
      if (source_.send(rows)) {
        for (int i = 0; i < rows_in_a_send; ++i) acknowledged_.push_back(first + i);
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(3));
    }
  }

  void start() {
    if (!source_.has_checkpoints) std::filesystem::remove(folder_.file("out.jsonl"));
    program_.emplace(process_setup{{"run", "feed.toml"}, folder_.path()});
  }

  void end(int signal) {
    program_->send_signal(signal);
    const process_result result = program_->wait();
    EXPECT_EQ(result.status, signal == SIGKILL ? 128 + SIGKILL : 0) << result.errors;
    outputs_.push_back(output());
  }

  /// Whole lines only.
  std::string output() const {
    if (!std::filesystem::exists(folder_.file("out.jsonl"))) return {};
    const std::string text = read_file(folder_.file("out.jsonl"));
    return text.substr(0, text.rfind('\n') + 1);
  }

  /// How often each id has been written, given what the latest run wrote.
  std::map<int, int> counts(std::string text) const {
    for (std::size_t i = 0; !source_.has_checkpoints && i < outputs_.size(); ++i) {
      text += outputs_[i];
    }
    std::map<int, int> all;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);)
      ++all[std::stoi(line.substr(line.find(':') + 1))];
    return all;
  }

  void await_new_rows() {
    const int wanted = next_id_ + static_cast<int>(below(4 * rows_in_a_send));
    await_that([&] {
      const auto all = counts(output());
      return !all.empty() && all.rbegin()->first >= wanted;
    });
  }

  void await_the_rest() {
    if (kills_ && source_.promised <= guarantee::at_most_once) return;
    await_that([&] {
      const auto all = counts(output());
      return std::ranges::all_of(acknowledged_, [&](int id) { return all.contains(id); });
    });
  }

  void check() const {
    const bool may_repeat =
        source_.starts_over || (kills_ && (source_.promised == guarantee::none ||
                                           source_.promised == guarantee::at_least_once));
    for (const auto& [id, count] : counts(source_.has_checkpoints ? outputs_.back() : "")) {
      ASSERT_TRUE(count == 1 || may_repeat) << "row " << id << " came " << count << " times";
    }
    // What any run had written is written again, with the same times of arrival.
    for (std::size_t i = 0; source_.has_checkpoints && i < outputs_.size(); ++i) {
      EXPECT_TRUE(outputs_.back().starts_with(outputs_[i])) << "run " << i;
    }
  }

  const scratch_folder& folder_;
  faulty_source source_;
  bool kills_;
  std::mt19937 random_;
  std::optional<process> program_;
  /// The sink's file at the end of each run.
  std::vector<std::string> outputs_;
  std::atomic<int> next_id_ = 0;
  std::vector<int> acknowledged_;
};

}  // namespace

void expect_guarantee(const std::function<faulty_source(const scratch_folder&)>& make) {
  const char* const asked = std::getenv("CEP_FAULT_RUNS");  // NOLINT(concurrency-mt-unsafe)
  const int runs = asked == nullptr ? 2 : std::stoi(asked);
  for (int seed = 0; seed < runs && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const scratch_folder folder;
    fault_run(folder, make(folder), static_cast<unsigned>(seed)).play();
  }
}

}  // namespace cep::test

#include "tests/feeds/source_faults.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <sstream>
#include <thread>
#include <vector>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/connectors/http/http_client.hpp"
#include "tests/feeds/peers.hpp"
#include "tests/support/checkpoints.hpp"

namespace cep::test {
namespace {

constexpr int rows_in_a_send = 5;
constexpr int faults_in_a_run = 4;

std::map<int, int> count_ids(const std::string& text) {
  std::map<int, int> all;
  std::istringstream lines(text.substr(0, text.rfind('\n') + 1));
  for (std::string line; std::getline(lines, line);)
    ++all[std::stoi(line.substr(line.find(':') + 1))];
  return all;
}

std::size_t hash_of_test() {
  return std::hash<std::string>()(testing::UnitTest::GetInstance()->current_test_info()->name());
}

class fault_run {
 public:
  fault_run(const scratch_folder& folder, faulty_source source, unsigned seed)
      : folder_(folder),
        source_(std::move(source)),
        kills_(seed % 2 == 1),
        random_(seed + hash_of_test()) {
    std::string text = "[sources.in]\n" + source_.settings + "\n";
    if (below(2) == 0) text += "columns = ['id BIGINT', 'name VARCHAR']\n";
    if (source_.has_checkpoints) {
      if (!source_.settings.starts_with("type = 'file'")) text += "arrival_time = 'seen'\n";
      text += "[checkpoints]\ndir = 'state'\nevery = ";
      text += below(2) == 0 ? "'10ms'\nmax_log_bytes = 65536\n" : "'1h'\n";
    }
    if (!source_.sink.settings.empty())
      text += "[sinks.sent]\ninput = 'in'\n" + source_.sink.settings + "\n";
    folder_.write("feed.toml",
                  text + "[sinks.out]\ntype = 'file'\ninput = 'in'\npath = 'out.jsonl'\n");
  }

  void play() {
    std::jthread sender(std::bind_front(&fault_run::keep_sending, this));
    start();
    for (int i = 0; i < faults_in_a_run; ++i) {
      await_new_rows();
      const bool is_outage = source_.set_peers_up && below(3) == 0;
      if (is_outage) source_.set_peers_up(false);
      // The length of the outage before the fault.
      if (is_outage) std::this_thread::sleep_for(std::chrono::milliseconds(below(200)));
      strike(kills_ && (i == 0 || below(2) == 0), is_outage);
      if (is_outage) source_.set_peers_up(true);
    }
    await_new_rows();
    sender = {};
    await_the_rest();
    await_sink();
    end(SIGTERM);
    check();
    check_sink();
  }

 private:
  unsigned below(unsigned bound) { return static_cast<unsigned>(random_() % bound); }

  void strike(bool is_crash, bool is_outage) {
    if (!is_crash && below(2) == 0) {
      program_->send_signal(SIGHUP);
      program_->read_errors_through("reloaded");
      return;
    }
    if (is_crash && source_.has_checkpoints && !is_outage && below(3) == 0) {
      program_->forbid_writing();
      await_end(1);
    } else if (!is_crash && is_outage) {
      // A peer that falls silent during the last checkpoint leaves the one before it standing.
      program_->send_signal(SIGTERM);
      const process_result result = program_->wait();
      EXPECT_TRUE(result.status == 0 || has(result.errors, "resumes from the one before"))
          << result.errors;
      EXPECT_FALSE(has(result.errors, "did not end within")) << result.errors;
      outputs_.push_back(output());
    } else {
      end(is_crash ? SIGKILL : SIGTERM);
    }
    start();
  }

  void keep_sending(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const int first = next_id_.fetch_add(rows_in_a_send);
      std::string rows;
      for (int i = 0; i < rows_in_a_send; ++i) rows += json_row(first + i, std::string(100, 'x'));
      if (source_.send(rows)) {
        for (int i = 0; i < rows_in_a_send; ++i) acknowledged_.push_back(first + i);
      }
      // A webhook takes rows one by one.
      std::this_thread::sleep_for(std::chrono::milliseconds(source_.sink.received ? 20 : 3));
    }
  }

  void start() {
    if (!source_.has_checkpoints) std::filesystem::remove(folder_.file("out.jsonl"));
    program_.emplace(process_setup{{"run", "feed.toml"}, folder_.path()});
  }

  void end(int signal) {
    program_->send_signal(signal);
    await_end(signal == SIGKILL ? 128 + SIGKILL : 0);
  }

  void await_end(int status) {
    const process_result result = program_->wait();
    EXPECT_EQ(result.status, status) << result.errors;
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
    return count_ids(text);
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

  /// The sink's peer is to have all that the file has.
  void await_sink() const {
    if (!source_.sink.received) return;
    const auto written = counts(output());
    std::ptrdiff_t missing = 0;
    const auto has_all = [&] {
      const auto got = count_ids(source_.sink.received());
      missing = std::ranges::count_if(written, [&](const auto& each) {
        return !got.contains(each.first) || got.at(each.first) < each.second;
      });
      if (missing > 0) std::this_thread::sleep_for(std::chrono::milliseconds(50));
      return missing == 0;
    };
    EXPECT_NO_THROW(await_that(has_all)) << missing << " of " << written.size() << " are missing";
  }

  void check_sink() const {
    if (!source_.sink.received || source_.sink.promised != guarantee::exactly_once) return;
    // Rows that were still on their way at the last stop may be waiting in its checkpoint.
    auto written = counts(outputs_.back());
    for (const auto& [id, count] : count_ids(source_.sink.received())) {
      ASSERT_LE(count, written[id]) << "row " << id;
    }
  }

  void check() const {
    const bool may_repeat =
        source_.starts_over ||
        ((kills_ || source_.set_peers_up) &&
         (source_.promised == guarantee::none || source_.promised == guarantee::at_least_once));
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

faulty_source faulty_posts(bool has_checkpoints) {
  const std::string port = free_port();
  const auto post = [port](const std::string& rows) {
    try {
      return http_client().send({"POST", "http://127.0.0.1:" + port, {}, rows}).status == 202;
    } catch (const http_error&) {
      return false;
    }
  };
  return {"type = 'http'\nlisten = " + port, post, has_checkpoints,
          has_checkpoints ? guarantee::exactly_once : guarantee::at_most_once};
}

faulty_source faulty_tcp(bool has_checkpoints) {
  const std::string port = free_port();
  // TCP has no receipts.
  const auto send = [port](const std::string& rows) {
    try {
      peer_socket::connected_to(port).send(rows);
    } catch (const std::runtime_error&) {
      return false;
    }
    return false;
  };
  return {"type = 'tcp'\nlisten = " + port, send, has_checkpoints, guarantee::at_most_once};
}

faulty_source faulty_followed_file(const scratch_folder& folder, bool has_checkpoints) {
  const auto append = [path = folder.file("in.jsonl")](const std::string& rows) {
    return (std::ofstream(path, std::ios::app) << rows << std::flush).good();
  };
  return {"type = 'follow'\npath = 'in.jsonl'", append, has_checkpoints,
          has_checkpoints ? guarantee::exactly_once : guarantee::at_least_once, !has_checkpoints};
}

faulty_source faulty_pipe(const scratch_folder& folder, bool has_checkpoints) {
  const std::string path = folder.file("in.pipe");
  EXPECT_EQ(::mkfifo(path.c_str(), 0600), 0);
  // Since it is open for reading too, the pipe keeps its bytes between runs.
  const std::shared_ptr<int> end(
      new int(::open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC)),
      [](const int* held) { ::close(*std::unique_ptr<const int>(held)); });
  const auto write = [end](const std::string& rows) {
    return ::write(*end, rows.data(), rows.size()) > 0;
  };
  return {"type = 'file'\npath = 'in.pipe'", write, has_checkpoints, guarantee::at_most_once};
}

void expect_guarantee(const std::function<faulty_source(const scratch_folder&)>& make, int runs) {
  const char* const asked = std::getenv("CEP_FAULT_RUNS");  // NOLINT(concurrency-mt-unsafe)
  if (asked != nullptr) runs = std::stoi(asked);
  for (int seed = 1; seed <= runs && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const scratch_folder folder;
    fault_run(folder, make(folder), static_cast<unsigned>(seed)).play();
  }
}

}  // namespace cep::test

#include "actors/connectors/file/file_sink.hpp"

#include <array>
#include <cstdlib>
#include <semaphore>
#include <thread>

#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libcep/data/batch_builder.hpp"
#include "tests/support/paths.hpp"

namespace cep {
namespace {

using namespace std::chrono_literals;

const schema numbers = {{"n", data_type::bigint}};

using setting_list = std::vector<std::pair<std::string, setting_value>>;

stage_plan plan_file(const std::string& path, const setting_list& more = {},
                     std::vector<stage_input> inputs = {{"in", {}, numbers}}) {
  const stage_type type = file_sink_type();
  settings values(type.accepts);
  values.set("path", path);
  for (const auto& [name, item] : more) values.set(name, item);
  return type.plan({"out", values, std::move(inputs)});
}

std::string csv_up_to(std::int64_t count) {
  std::string text = "n\n";
  for (std::int64_t n = 0; n < count; ++n) text += std::to_string(n) + '\n';
  return text;
}

/// Plays the engine's part, and gives a sink the numbers from 0 up.
class driver : emitter {
 public:
  explicit driver(const std::string& path, const setting_list& more = {}, bool appends = false) {
    context.appends = appends;
    context.warn = [this](const std::string& line) { warnings.push_back(line); };
    context.wake = [this] { woken_.release(); };
    context.stop_run = [this] { stopped = true; };
    sink = plan_file(path, more).make(context);
  }

  void settle() {
    for (auto work = sink->pending(); work != pending_work::none; work = sink->pending()) {
      if (work == pending_work::ready) sink->resume(*this);
      if (work == pending_work::blocked && !woken_.try_acquire_for(30s)) {
        throw std::logic_error("the sink did not wake its actor");
      }
    }
  }

  void give(std::uint32_t count) {
    settle();
    batch_builder builder(numbers);
    for (std::uint32_t i = 0; i < count; ++i) builder.add_row({}, next++);
    const batch rows = builder.finish();
    const row_run all{0, count};
    static_cast<interleaved_stage&>(*sink).on_batches({&rows, 1}, {&all, 1}, *this);
  }

  void finish() {
    settle();
    sink->on_end(start_of_time, *this);
    settle();
  }

  stage_context context;
  std::int64_t next = 0;
  std::vector<std::string> warnings;
  bool stopped = false;

 private:
  void emit(std::size_t /*output*/, batch /*rows*/) override { CEP_UNREACHABLE(); }
  std::size_t budget() const override { return 1; }

  std::counting_semaphore<> woken_{0};

 public:
  std::unique_ptr<stage> sink;
};

/// Reads until it has so many bytes, or the pipe ends or stays silent.
std::string read_pipe(int descriptor, std::size_t count) {
  std::string text;
  std::array<char, 65'536> chunk{};
  pollfd wanted{descriptor, POLLIN, 0};
  while (text.size() < count && ::poll(&wanted, 1, 30'000) > 0) {
    const ssize_t length = ::read(descriptor, chunk.data(), chunk.size());
    if (length <= 0) break;
    text.append(chunk.data(), static_cast<std::size_t>(length));
  }
  return text;
}

class file_sink : public testing::Test {
 protected:
  std::string make_pipe() const {
    std::string path = folder.file("pipe.csv");
    EXPECT_EQ(::mkfifo(path.c_str(), 0600), 0);
    return path;
  }

  test::scratch_folder folder;
};

TEST_F(file_sink, takes_its_format_from_the_name_and_makes_folders) {
  const std::vector<std::tuple<std::string, setting_list, std::string>> cases = {
      {"a/b/out.CSV", {}, "n\n0\n"},
      {"out.txt", {}, "{\"n\":0}\n"},
      {"out.csv", {{"format", std::string("jsonl")}}, "{\"n\":0}\n"}};
  for (const auto& [name, more, expected] : cases) {
    driver run(folder.file(name), more);
    run.give(1);
    run.finish();
    EXPECT_EQ(test::read_file(folder.file(name)), expected);
  }
}

TEST_F(file_sink, replaces_a_file_only_once_the_run_has_started) {
  const std::string path = folder.write("out.csv", "earlier results");
  driver(path).sink.reset();
  EXPECT_EQ(test::read_file(path), "earlier results");
  driver(path).finish();
  EXPECT_EQ(test::read_file(path), "n\n");
}

TEST_F(file_sink, refuses_what_it_cannot_obey) {
  const std::vector<stage_input> mixed = {{"a", {}, numbers}, {"b", {}, {{"n", data_type::real}}}};
  EXPECT_THROW(plan_file("out.csv", {}, mixed), user_error);
  EXPECT_NO_THROW(plan_file("out.jsonl", {}, mixed));
  EXPECT_THROW(plan_file("out.jsonl", {{"guard_formulas", true}}), user_error);
  EXPECT_THROW(plan_file(folder.path()), user_error);
  EXPECT_THROW(driver(folder.write("file", "") + "/out.csv"), user_error);
}

TEST_F(file_sink, writes_what_it_was_given_when_the_run_fails) {
  driver run(folder.file("out.csv"));
  run.give(3);
  run.sink->on_halt();
  run.settle();
  EXPECT_EQ(test::read_file(folder.file("out.csv")), csv_up_to(3));
}

TEST_F(file_sink, continues_from_where_it_was_saved) {
  const std::string path = folder.file("out.csv");
  state_writer saved;
  {
    driver first(path);
    first.give(3);
    first.sink->save(saved);
    first.give(100);
  }
  driver second(path);
  const auto entries = saved.finish();
  decoder entry(entries.at(0).bytes);
  second.sink->load(entry);
  second.next = 3;
  second.give(2);
  second.finish();
  EXPECT_EQ(test::read_file(path), csv_up_to(5));
}

TEST_F(file_sink, goes_on_after_a_reload_and_repeats_the_header_only_if_it_changed) {
  const std::string path = folder.file("out.csv");
  driver run(path);
  for (const char* name : {"n", "m"}) {
    run.give(1);
    const stage_plan next = plan_file(path, {}, {{"other", {}, {{name, data_type::bigint}}}});
    run.sink = next.take_over(run.context, std::move(run.sink));
  }
  run.give(1);
  run.finish();
  EXPECT_EQ(test::read_file(path), "n\n0\n1\nm\n2\n");
  EXPECT_EQ(run.warnings.size(), 1U);
}

TEST_F(file_sink, adds_to_a_file_that_an_earlier_sink_of_the_run_wrote) {
  const std::string path = folder.write("out.jsonl", "{}\n");
  driver run(path, {}, true);
  run.give(1);
  run.finish();
  EXPECT_EQ(test::read_file(path), "{}\n{\"n\":0}\n");
}

TEST_F(file_sink, compresses_to_the_same_bytes_for_any_batch_size) {
  for (const std::string tool : {"gzip", "zstd"}) {
    const std::string path = folder.file(tool == "gzip" ? "out.csv.gz" : "out.csv.zst");
    const auto compressed = [&](std::uint32_t batch_rows) {
      driver run(path);
      while (run.next < 60'000) run.give(batch_rows);
      run.finish();
      return test::read_file(path);
    };
    EXPECT_TRUE(compressed(100) == compressed(60'000));
    const std::string plain = folder.file("plain");
    std::string command = tool;
    command.append(" -dc '").append(path).append("' > '").append(plain).append("'");
    ASSERT_EQ(std::system(command.c_str()), 0);
    EXPECT_TRUE(test::read_file(plain) == csv_up_to(60'000));
  }
}

TEST_F(file_sink, names_the_file_and_the_cause_when_the_disk_is_full) {
  driver run("/dev/full");
  try {
    run.give(1);
    run.finish();
    FAIL() << "the write succeeded";
  } catch (const run_error& problem) {
    EXPECT_STREQ(problem.what(), "cannot write '/dev/full': No space left on device");
  }
  run.sink->on_halt();
  EXPECT_EQ(run.sink->pending(), pending_work::none);
}

TEST_F(file_sink, holds_its_input_back_until_a_pipe_is_read) {
  const std::string path = make_pipe();
  driver run(path);
  EXPECT_EQ(run.warnings.size(), 1U);
  constexpr std::int64_t far_too_many = 1'000'000;
  while (run.sink->pending() != pending_work::blocked && run.next < far_too_many) run.give(10'000);
  EXPECT_LT(run.next, far_too_many);
  const int reader = ::open(path.c_str(), O_RDONLY);
  std::string text;
  std::jthread reading([&] { text = read_pipe(reader, std::string::npos); });
  run.give(10);
  run.finish();
  reading.join();
  ::close(reader);
  EXPECT_TRUE(text == csv_up_to(run.next));
}

TEST_F(file_sink, fails_when_it_is_stopped_before_a_pipe_has_a_reader) {
  driver run(make_pipe());
  run.give(1);
  run.sink->on_stop();
  EXPECT_THROW(run.finish(), run_error);
}

TEST_F(file_sink, flushes_while_idle_and_stops_the_run_when_the_reader_goes) {
  const std::string path = make_pipe();
  const int reader = ::open(path.c_str(), O_RDONLY | O_NONBLOCK);
  driver run(path);
  run.give(1);
  EXPECT_EQ(read_pipe(reader, 4), "n\n0\n");
  std::this_thread::sleep_for(10ms);
  run.give(1);
  EXPECT_EQ(read_pipe(reader, 2), "1\n");
  ::close(reader);
  run.give(1);
  run.finish();
  EXPECT_TRUE(run.stopped);
  EXPECT_TRUE(run.sink->satisfied());
}

}  // namespace
}  // namespace cep

#include "tests/reload/fed_run.hpp"

#include <set>
#include <sstream>
#include <stdexcept>
#include <thread>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/connectors/builtin_types.hpp"
#include "actors/connectors/replay.hpp"
#include "apps/soccer/extension.hpp"
#include "libcep/topology/load.hpp"

namespace cep::test {

fed_run::fed_run() : types_(builtin_types()) {
  soccer::register_stages(types_);
  for (const char* name : {"feed.pipe", "other.pipe"}) {
    const std::string path = folder_.file(name);
    // Opened for reading too, it does not wait for the run to start.
    const int pipe = mkfifo(path.c_str(), 0600) == 0 ? open(path.c_str(), O_RDWR | O_CLOEXEC) : -1;
    if (pipe < 0) throw std::runtime_error("cannot make a pipe");
    pipes_.push_back(pipe);
  }
}

fed_run::~fed_run() {
  for (const int pipe : pipes_) close(pipe);
}

void fed_run::start(const std::string& toml) {
  const std::string path = folder_.write("run.toml", toml);
  live_ = std::make_unique<live_topology>([path] { return load_topology(path); }, types_,
                                          compile_options{.cores = 2},
                                          [this](const std::string& line) {
                                            const std::lock_guard lock(mutex_);
                                            warnings_ += line + "\n";
                                          });
}

reload_report fed_run::reload(const std::string& toml, reload_mode mode) {
  folder_.write("run.toml", toml);
  return live_->reload(mode);
}

reload_report fed_run::reload_while_feeding(const std::string& toml, std::string_view text) {
  const std::jthread feeder([&] {
    constexpr std::size_t piece = 1000;
    for (std::size_t at = 0; at < text.size(); at += piece) {
      feed(text.substr(at, piece));
      std::this_thread::yield();
    }
  });
  return reload(toml);
}

std::string fed_run::refusal_of(const std::string& toml) {
  try {
    reload(toml);
  } catch (const user_error& error) {
    return error.what();
  }
  return {};
}

resume_report fed_run::resume(const std::string& toml) {
  live_->stop();
  const run_result result = live_->wait();
  if (!result.succeeded()) throw std::runtime_error(result.failures.front());
  live_.reset();
  start(toml);
  return live_->resumed().value();
}

void fed_run::set_pace(const std::function<double()>& speed) {
  const auto actors = live_->running().actors();
  for (const graph_stage& each : actors->stages().stages()) {
    if (const auto dial = dial_of(each.plan)) dial->speed = speed();
  }
}

void fed_run::feed(std::string_view text, std::size_t pipe) const {
  while (!text.empty()) {
    const ssize_t count = write(pipes_.at(pipe), text.data(), text.size());
    if (count < 0) throw std::runtime_error("cannot write to the pipe");
    text.remove_prefix(static_cast<std::size_t>(count));
  }
}

void fed_run::await_rows(std::uint64_t count) {
  await_that([&] {
    std::uint64_t rows = 0;
    for (const actor_status& each : live_->running().status().states) {
      if (each.name.ends_with(".order")) rows += each.report.rows_read;
    }
    return rows >= count;
  });
}

run_result fed_run::finish() {
  for (const int pipe : std::exchange(pipes_, {})) close(pipe);
  await_that([&] { return live_->running().wait_for({}); });
  run_result result = live_->running().wait();
  if (!result.succeeded()) throw std::runtime_error(result.failures.front());
  return result;
}

std::vector<std::string> fed_run::lines_of(std::string_view file) const {
  std::istringstream text(read_file(folder_.file(file)));
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

std::string fed_run::warnings() const {
  const std::lock_guard lock(mutex_);
  return warnings_;
}

std::string changes_of(const reload_report& report, std::string_view prefix) {
  std::set<std::string_view> kinds;
  for (const stage_change& change : report.changes) {
    if (change.name.starts_with(prefix)) kinds.insert(to_string(change.kind));
  }
  std::string text;
  for (const std::string_view kind : kinds) text += (text.empty() ? "" : "+") + std::string(kind);
  return text;
}

}  // namespace cep::test

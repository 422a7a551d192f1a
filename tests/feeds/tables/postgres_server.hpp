// A PostgreSQL server of a test's own, on the loopback address, and psql as the other party.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>

#include <unistd.h>

#include "tests/feeds/peers.hpp"
#include "tests/support/checkpoints.hpp"

namespace cep::test {

/// Its URL is in $TEST_PG.
class postgres_server {
 public:
  /// The folder of its programs; empty if they are not installed.
  static std::string programs() {
    std::error_code none;
    for (const auto& each : std::filesystem::directory_iterator("/usr/lib/postgresql", none)) {
      if (std::filesystem::exists(each.path() / "bin/initdb")) return each.path() / "bin/";
    }
    return {};
  }

  postgres_server() {
    folder_.write("password", "hush");
    if (::geteuid() == 0) run_in_shell("chown -R nobody " + folder_.path().string());
    EXPECT_TRUE(run_in_shell(as_owner("initdb") + " -N -E UTF8 --no-locale -U me -A scram-sha-256" +
                             " --pwfile password >initdb.log"));
    ::setenv("TEST_PG", url().c_str(), 1);  // NOLINT(concurrency-mt-unsafe): no other thread runs
    set_up(true);
  }

  std::string url() const { return "postgresql://me:hush@127.0.0.1:" + port_ + "/postgres"; }

  /// It goes down as in a crash.
  void set_up(bool is_up) {
    program_.reset();
    if (!is_up) return;
    program_.emplace(std::vector<std::string>{"/bin/sh", "-c",
                                              as_owner("postgres") + " -F -k '' -h 127.0.0.1 -p " +
                                                  port_ + " 2>>server.log"},
                     SIGQUIT);
    await_that([this] { return ask("SELECT 1") == "1\n"; });
  }

  /// A line for each row, with bars between its values; nothing after an error.
  std::string ask(const std::string& sql) const {
    return output_of_shell("env PGTZ=UTC PGCLIENTENCODING=UTF8 " + programs() +
                           "psql -XqAt -P null=NULL " + url() + " -f " +
                           folder_.write("question.sql", sql) + " 2>/dev/null");
  }

 private:
  /// The server will not run as root.
  std::string as_owner(const std::string& program) const {
    const char* const user =
        ::geteuid() == 0 ? "setpriv --reuid nobody --regid nogroup --clear-groups " : "";
    return "cd " + folder_.path().string() + " && exec " + user + programs() + program + " -D data";
  }

  scratch_folder folder_;
  std::string port_ = free_port();
  std::optional<peer_program> program_;
};

}  // namespace cep::test

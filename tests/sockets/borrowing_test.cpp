// Which thread reads a feed's connections, and that each byte is read once whichever does.
#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <stdexcept>
#include <thread>

#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include "actors/connectors/event_queue.hpp"
#include "actors/sockets/socket_borrower.hpp"
#include "actors/sockets/socket_set.hpp"
#include "tests/support/checkpoints.hpp"

namespace cep::test {
namespace {

/// The test's own thread stands for that of the actors.
class borrowed_sockets : public testing::Test {
 protected:
  void SetUp() override {
    for (std::uint64_t id = 0; id < pairs_.size(); ++id) {
      ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pairs_[id].data()), 0);
      sockets_->add(id, pairs_[id][0]);
    }
    queue.set_sockets(sockets_);
    borrower.begin();
    reader_ = std::jthread([this](const std::stop_token& stop) {
      try {
        sockets_->serve({queue, [this](std::uint64_t id) { read(id); }}, stop);
      } catch (const std::runtime_error&) {
        has_failed = true;
      }
    });
    send(0, "a");
    ASSERT_EQ(await_text(), "a");
    ASSERT_EQ(reads_here, 0);
    borrower.borrow();
    ASSERT_TRUE(borrower.has_any());
  }

  void TearDown() override {
    borrower.end();
    reader_ = {};
    for (const auto& pair : pairs_) {
      for (const int each : pair) ::close(each);
    }
  }

  void send(std::size_t id, std::string_view text) const {
    ASSERT_EQ(::write(pairs_[id][1], text.data(), text.size()), std::ssize(text));
  }

  std::string await_text() {
    EXPECT_TRUE(queue.wait_for_events(std::chrono::minutes(1)));
    std::vector<feed_event> events;
    queue.take(events);
    std::string text;
    for (const feed_event& each : events) text += each.text;
    return text;
  }

  event_queue queue;
  socket_borrower borrower;
  std::atomic<int> reads_here = 0;
  std::atomic<bool> has_failed = false;

 private:
  void read(std::uint64_t id) {
    char byte = 0;
    if (::read(pairs_[id][0], &byte, 1) != 1) return;
    if (byte == '!') throw std::runtime_error("bad byte");
    if (std::this_thread::get_id() == actors_thread_) ++reads_here;
    queue.add_bytes(id, {&byte, 1}, {});
  }

  std::thread::id actors_thread_ = std::this_thread::get_id();
  std::array<std::array<int, 2>, 2> pairs_{};
  std::shared_ptr<socket_set> sockets_ = std::make_shared<socket_set>();
  std::jthread reader_;
};

TEST_F(borrowed_sockets, are_read_by_the_borrower_until_it_is_kept_busy) {
  send(1, "b");
  borrower.read(true);
  EXPECT_EQ(await_text(), "b");
  EXPECT_EQ(reads_here, 1);
  await_that([&] {
    borrower.give_back_if_busy();
    return !borrower.has_any();
  });
  send(0, "c");
  EXPECT_EQ(await_text(), "c");
  EXPECT_EQ(reads_here, 1);
}

TEST_F(borrowed_sockets, are_given_back_unread_while_the_queue_is_full) {
  queue.push_back_on_reader(true);
  send(0, "b");
  borrower.read(true);
  borrower.borrow();
  EXPECT_FALSE(borrower.has_any());
  EXPECT_FALSE(queue.has_events());
  queue.push_back_on_reader(false);
  EXPECT_EQ(await_text(), "b");
}

TEST_F(borrowed_sockets, let_another_thread_end_the_wait) {
  const std::jthread other([&] { borrower.interrupt(); });
  borrower.read(true);
  EXPECT_TRUE(borrower.has_any());
  EXPECT_FALSE(queue.has_events());
}

TEST_F(borrowed_sockets, fail_on_the_readers_thread) {
  send(0, "!");
  EXPECT_NO_THROW(borrower.read(true));
  await_that([&] { return has_failed.load(); });
}

}  // namespace
}  // namespace cep::test

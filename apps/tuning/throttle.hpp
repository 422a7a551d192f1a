// Lets through only a part of what a file source reads, or lets it through at a pace. It stands
// before the parsers, so that their work is a part of what is measured.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "actors/connectors/waiter.hpp"
#include "libcep/flow/stage.hpp"

namespace cep {

inline constexpr std::uint64_t whole_input = std::numeric_limits<std::uint64_t>::max();

/// This one is open until its end. Amounts are decoded bytes, and lie between records.
class throttle {
 public:
  explicit throttle(std::uint64_t end = whole_input) : end_(end) {}
  virtual ~throttle() = default;

  std::uint64_t passed() const { return passed_; }
  bool is_shut() const { return passed_ >= end_ || (is_closing_ && has_passed_records_); }
  /// Ends the input here, or after the next records if it has had none.
  void close() { is_closing_ = true; }

  virtual bool is_open() const { return true; }

  /// How much of this text, the rest of one of the reader's chunks, passes now.
  std::size_t pass(const stage& reader, const batch& chunk, std::string_view text);

 protected:
  bool is_closing() const { return is_closing_; }
  virtual std::size_t admit(const stage& /*reader*/, std::string_view text) { return text.size(); }

 private:
  std::uint64_t end_;
  std::uint64_t passed_ = 0;
  bool has_passed_records_ = false;
  bool is_closing_ = false;
};

/// Opens for a few records each time that it is told to.
class stepped_throttle final : public throttle {
 public:
  using throttle::throttle;

  /// The next pass is of this many records, or of the fewer that the chunk has left.
  void allow(std::size_t records) { allowed_ = records; }
  std::uint64_t records_passed() const { return records_; }
  bool is_open() const override { return allowed_ > 0 || is_closing(); }

 private:
  std::size_t admit(const stage& reader, std::string_view text) override;

  std::size_t allowed_ = 0;
  std::uint64_t records_ = 0;
};

/// The moment that the times of a paced run count from: a while after it is first asked for.
class starting_gun {
 public:
  explicit starting_gun(duration lead) : lead_(lead) {}

  /// Negative before the start. Any thread may call it.
  duration elapsed();

 private:
  duration lead_;
  std::once_flag loaded_;
  std::chrono::steady_clock::time_point start_;
};

struct timed_release {
  /// All that has passed by then.
  std::uint64_t bytes = 0;
  duration due{0};
};

/// Lets each release pass when it is due, or as soon after as the run takes it.
class timed_throttle final : public throttle {
 public:
  /// The releases and the gun outlive it.
  timed_throttle(std::uint64_t end, const std::vector<timed_release>& releases, starting_gun& gun,
                 const std::function<void()>& wake)
      : throttle(end), releases_(releases), gun_(gun), waiter_(wake) {}

  bool is_open() const override { return !waiter_.is_waiting(); }

 private:
  std::size_t admit(const stage& reader, std::string_view text) override;

  const std::vector<timed_release>& releases_;
  std::size_t next_ = 0;
  starting_gun& gun_;
  waiter waiter_;
};

/// `reader` is the first stage of a source; of a file source, if the throttle is a stepped one.
std::unique_ptr<stage> behind_throttle(std::unique_ptr<stage> reader,
                                       std::shared_ptr<throttle> control);

}  // namespace cep

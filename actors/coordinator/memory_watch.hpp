// What a process says when its memory runs out: it names the stages that hold the most.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <exception>
#include <list>
#include <new>
#include <string>

namespace cep {

/// Keeps one actor's size where out_of_memory can see it, for as long as this lives.
class size_gauge {
 public:
  struct reading {
    std::string name;
    std::atomic<std::size_t> bytes = 0;
  };

  explicit size_gauge(const std::string& name);
  ~size_gauge();
  size_gauge(const size_gauge&) = delete;
  size_gauge& operator=(const size_gauge&) = delete;

  void set(std::size_t bytes) { reading_->bytes.store(bytes, std::memory_order_relaxed); }

 private:
  std::list<reading>::iterator reading_;
};

/// It allocates nothing, so that a new-handler can throw it.
class out_of_memory : public std::bad_alloc {
 public:
  explicit out_of_memory(const char* cause = "out of memory");
  const char* what() const noexcept override { return text_.data(); }

 private:
  std::array<char, 400> text_{};
};

/// what(), except that a failure to allocate, or to start a thread, is told as out_of_memory does.
std::string reason_of(const std::exception& thrown);

}  // namespace cep

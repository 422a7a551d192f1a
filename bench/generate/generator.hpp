// What the programs that write made-up input share.
#pragma once

#include <charconv>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string_view>
#include <vector>

#include <fmt/format.h>

namespace cep::bench {

class text_output {
 public:
  explicit text_output(std::string_view header) { text_.append(header); }

  template <class Format, class... Fields>
  void add(const Format& format, const Fields&... fields) {
    fmt::format_to(fmt::appender{text_}, format, fields...);
    if (text_.size() > 1U << 16U) flush();
  }

  void flush() {
    if (std::fwrite(text_.data(), 1, text_.size(), stdout) != text_.size() ||
        std::fflush(stdout) != 0) {
      throw std::runtime_error{"cannot write to standard output"};
    }
    text_.clear();
  }

 private:
  fmt::memory_buffer text_;
};

inline std::int64_t count_of(std::string_view text, const char* usage) {
  std::int64_t count = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count < 1 || count > 500'000'000) {
    throw std::invalid_argument{usage};
  }
  return count;
}

inline int run_generator(int count, char** arguments,
                         void (*run)(const std::vector<std::string_view>&)) {
  try {
    run({arguments + 1, arguments + count});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

}  // namespace cep::bench

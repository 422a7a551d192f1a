// Feeds arbitrary bytes to each format of logs, with and without records of several lines.
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "tests/fuzz/reading.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  constexpr std::array formats{"lines", "syslog", "access_log", "logfmt", "pattern", ""};
  cep::read_options options{.file = "a.log",
                            .format = formats.at(data[0] % 8U % formats.size()),
                            .reads_log_times = true};
  if (options.format == "pattern")
    cep::test::set_option(options, "pattern",
                          std::string(R"((?P<ts>\S+) (?P<n>\d+)?(?P<text>.*))"));
  if ((data[0] & 8U) != 0) cep::test::set_option(options, "record_start", std::string(R"(\S)"));
  cep::test::expect_alike_in_pieces({data + 1, data + size}, options, data[0]);
  return 0;
}

// Writes seeded, made-up web requests to standard output, 1,000 to the second: the same ones as
// JSON Lines, as CSV or as a combined access log.

#include <array>
#include <cstdint>
#include <ctime>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/chrono.h>
#include <fmt/format.h>

#include "apps/soccer/simulator/dice.hpp"
#include "bench/generate/generator.hpp"

namespace {

using cep::soccer::simulator::dice;

constexpr std::int64_t rows_a_second = 1000;
constexpr std::int64_t users = 200'000;
constexpr std::int64_t items = 50'000;

template <std::size_t Count>
std::string_view one_of(const std::array<const char*, Count>& choices, dice& luck) {
  return choices.at(static_cast<std::size_t>(luck.below(Count)));
}

struct request {
  std::tm second;
  std::int64_t millis;
  std::int64_t user;
  std::string_view method;
  std::string path;
  std::string_view agent;
  std::string_view status;
  std::int64_t ms;
  std::string_view region;
  std::string_view city;
};

std::string some_path(dice& luck) {
  const std::int64_t kind = luck.below(10);
  const std::int64_t number = luck.below(items);
  if (kind == 0) return fmt::format("/static/css/site.{}.css", number);
  if (kind == 1) return fmt::format("/api/v2/search?q=term{}", number);
  return fmt::format("/api/v2/items/{}{}", number,
                     one_of(std::array{"", "/reviews", "?ref=home"}, luck));
}

request request_number(std::int64_t row, dice& luck) {
  constexpr std::array agents{"Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Firefox/128.0",
                              "Mozilla/5.0 (Windows NT 10.0; Win64; x64) Chrome/126.0.0.0",
                              "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) Safari"};
  constexpr std::array statuses{"200", "200", "200", "200", "200",
                                "200", "301", "304", "404", "500"};
  constexpr std::array regions{"eu-west-1", "eu-north-1", "us-east-1",
                               "us-west-2", "ap-south-1", "sa-east-1"};
  return {fmt::gmtime(std::time_t{1'700'000'000 + row / rows_a_second}),
          row % rows_a_second,
          luck.below(users),
          one_of(std::array{"GET", "GET", "GET", "POST"}, luck),
          some_path(luck),
          one_of(agents, luck),
          one_of(statuses, luck),
          luck.below(1000),
          one_of(regions, luck),
          one_of(std::array{"Dublin", "Stockholm", "Ashburn", "Portland", "Mumbai"}, luck)};
}

constexpr const char* usage =
    "usage: cep_web_data jsonl|csv|log ROWS\nROWS is from 1 to 500000000.";

void run(const std::vector<std::string_view>& arguments) {
  if (arguments.size() != 2) throw std::invalid_argument{usage};
  const std::string_view form = arguments[0];
  if (form != "jsonl" && form != "csv" && form != "log") throw std::invalid_argument{usage};
  cep::bench::text_output out{form == "csv" ? "ts,user,method,path,agent,status,ms,region,city\n"
                                            : ""};
  dice luck{3};
  for (std::int64_t row = 0, rows = cep::bench::count_of(arguments[1], usage); row < rows; ++row) {
    const request made = request_number(row, luck);
    if (form == "log") {
      out.add(fmt::runtime("10.{}.{}.{} - u{} [{:%d/%b/%Y:%H:%M:%S} +0000] \"{} {} HTTP/1.1\" {} "
                           "{} \"-\" \"{}\"\n"),
              made.user / 65536, made.user / 256 % 256, made.user % 256, made.user, made.second,
              made.method, made.path, made.status, 17 * made.ms, made.agent);
      continue;
    }
    const std::string_view line =
        form == "csv"
            ? "{:%FT%T}.{:03}Z,u{},{},{},{},{},{},{},{}\n"
            : R"({{"ts":"{:%FT%T}.{:03}Z","user":"u{}","method":"{}","path":"{}","agent":"{}","status":{},"ms":{},"geo":{{"region":"{}","city":"{}"}}}})"
              "\n";
    out.add(fmt::runtime(line), made.second, made.millis, made.user, made.method, made.path,
            made.agent, made.status, made.ms, made.region, made.city);
  }
  out.flush();
}

}  // namespace

int main(int count, char** arguments) { return cep::bench::run_generator(count, arguments, run); }

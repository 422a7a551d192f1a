// Writes a seeded, made-up online auction to standard output, as JSON Lines: 10,000 events to the
// second, of which 1 in 50 is a person, 3 are auctions and the rest bids. As in the Nexmark
// benchmark, a few sellers, bidders and auctions are hot at any time. `side` writes the table of
// query 13.

#include <algorithm>
#include <array>
#include <cmath>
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

using cep::bench::text_output;
using cep::soccer::simulator::dice;

constexpr std::int64_t events_a_millisecond = 10;
constexpr std::int64_t events_a_round = 50;
constexpr std::int64_t auctions_a_round = 3;
constexpr std::int64_t first_id = 1000;
/// Of so many people or auctions in a row, the first is hot.
constexpr std::int64_t hot_every = 100;
constexpr std::int64_t active_people = 1000;
constexpr std::int64_t open_auctions = 100;

class auction_house {
 public:
  void add_event(std::int64_t number, text_output& out) {
    millis_ = number / events_a_millisecond;
    const std::int64_t place = number % events_a_round;
    if (place == 0) return add_person(out);
    place <= auctions_a_round ? add_auction(out) : add_bid(out);
  }

 private:
  static std::string time_text(std::int64_t millis) {
    return fmt::format("{:%F %T}.{:03}", fmt::gmtime(std::time_t{1'700'000'000 + millis / 1000}),
                       millis % 1000);
  }

  template <std::size_t Count>
  const char* one_of(const std::array<const char*, Count>& choices) {
    return choices.at(static_cast<std::size_t>(luck_.below(Count)));
  }

  /// Of about this length.
  std::string letters(std::int64_t length) {
    std::string text(static_cast<std::size_t>(length * 4 / 5 + luck_.below(length * 2 / 5 + 1)),
                     'a');
    for (char& each : text) each = static_cast<char>('a' + luck_.below(26));
    return text;
  }

  /// From 100 to 100 million, evenly in its logarithm.
  std::int64_t price() { return std::llround(std::pow(10.0, luck_.between(2, 8))); }

  /// The hot one of those that there are, by this chance, or else one of the latest.
  std::int64_t pick(std::int64_t count, double hot_chance, std::int64_t latest) {
    if (luck_.chance(hot_chance)) return first_id + (count - 1) / hot_every * hot_every;
    return first_id + count - 1 - luck_.below(std::min(count, latest));
  }

  void add_person(text_output& out) {
    const std::array texts{letters(12), letters(14), letters(19), letters(10), letters(130)};
    out.add(fmt::runtime(R"({{"kind":0,"person":{{"id":{},"name":"{}","email":"{}","card":"{}",)"
                         R"("city":"{}","state":"{}","ts":"{}","extra":"{}"}}}})"
                         "\n"),
            first_id + people_++, texts[0], texts[1], texts[2], texts[3],
            one_of(std::array{"AZ", "CA", "ID", "OR", "WA", "WY"}), time_text(millis_), texts[4]);
  }

  /// It lasts, on average, for as long as it is among those that get bids.
  void add_auction(text_output& out) {
    constexpr std::int64_t mean_millis =
        open_auctions * events_a_round / auctions_a_round / events_a_millisecond;
    const std::array texts{letters(12), letters(50), letters(390)};
    const std::array numbers{price(), price(), 1 + luck_.below(2 * mean_millis),
                             pick(people_, 0.75, active_people), 10 + luck_.below(5)};
    out.add(fmt::runtime(R"({{"kind":1,"auction":{{"id":{},"item":"{}","description":"{}",)"
                         R"("opening":{},"reserve":{},"ts":"{}","expires":"{}","seller":{},)"
                         R"("category":{},"extra":"{}"}}}})"
                         "\n"),
            first_id + auctions_++, texts[0], texts[1], numbers[0], numbers[0] + numbers[1],
            time_text(millis_), time_text(millis_ + numbers[2]), numbers[3], numbers[4], texts[2]);
  }

  void add_bid(text_output& out) {
    const std::array numbers{pick(auctions_, 0.5, open_auctions),
                             pick(people_, 0.75, active_people), price(), luck_.below(10'000)};
    const bool is_named = luck_.chance(0.5);
    const std::string channel = is_named ? one_of(std::array{"Search", "Mail", "Social", "Direct"})
                                         : fmt::format("partner-{}", numbers[3]);
    const bool has_id = !is_named && luck_.chance(0.9);
    const std::array texts{letters(5), letters(5), letters(5), letters(68)};
    out.add(fmt::runtime(R"({{"kind":2,"bid":{{"auction":{},"bidder":{},"price":{},"channel":"{}",)"
                         R"("url":"https://auctions.example/{}/{}/{}/item?from=1{}","ts":"{}",)"
                         R"("extra":"{}"}}}})"
                         "\n"),
            numbers[0], numbers[1], numbers[2], channel, texts[0], texts[1], texts[2],
            has_id ? fmt::format("&partner={}", numbers[3]) : "", time_text(millis_), texts[3]);
  }

  dice luck_{4};
  std::int64_t millis_ = 0;
  std::int64_t people_ = 0;
  std::int64_t auctions_ = 0;
};

constexpr const char* usage =
    "usage: cep_nexmark_data events|side ROWS\nROWS is from 1 to 500000000.";

void run(const std::vector<std::string_view>& arguments) {
  if (arguments.size() != 2 || (arguments[0] != "events" && arguments[0] != "side"))
    throw std::invalid_argument{usage};
  text_output out{""};
  auction_house house;
  for (std::int64_t row = 0, rows = cep::bench::count_of(arguments[1], usage); row < rows; ++row) {
    arguments[0] == "side" ? out.add(fmt::runtime("{},label {}\n"), row, row)
                           : house.add_event(row, out);
  }
  out.flush();
}

}  // namespace

int main(int count, char** arguments) { return cep::bench::run_generator(count, arguments, run); }

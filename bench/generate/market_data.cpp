// Writes seeded, made-up orders, trades or ticks as CSV to standard output, 100,000 rows to the
// second. Times are microseconds since the epoch, and prices are cents.

#include <cstdint>
#include <map>
#include <stdexcept>
#include <string_view>
#include <vector>

#include <fmt/compile.h>
#include <fmt/format.h>

#include "apps/soccer/simulator/dice.hpp"
#include "bench/generate/generator.hpp"

namespace {

using cep::bench::count_of;
using cep::bench::text_output;
using cep::soccer::simulator::dice;

constexpr std::int64_t rows_a_second = 100'000;
constexpr std::int64_t usual_symbols = 1000;
constexpr std::int64_t hot_id = 0;

/// How the order ids are spread.
enum class keys {
  /// Each trade fills an order of the last 1.2 s, so an order has no, one or several trades.
  usual,
  /// The same, but half of the orders share one id, which one trade a second names.
  hot,
  /// No id comes twice in a file, ids have no order, and one trade in a hundred has an order.
  unique,
};

std::int64_t time_of(std::int64_t row) {
  return 1'700'000'000'000'000 + row * (1'000'000 / rows_a_second);
}

struct order {
  std::int64_t id;
  std::int64_t symbol;
  std::int64_t price;
  std::int64_t amount;
};

/// A function of its number alone, so that a trade can quote it. Those below 0 are in no file.
order order_number(std::int64_t number, keys spread) {
  dice luck{dice{static_cast<std::uint64_t>(number)}.bits()};
  std::int64_t id = number + 1'000'000'000;
  if (spread == keys::hot && number % 2 == 0) id = hot_id;
  // Multiplying by an odd number permutes the 40-bit integers.
  if (spread == keys::unique) id = (id * 2'654'435'761) % (std::int64_t{1} << 40);
  return {id, luck.below(usual_symbols), 10'000 + luck.below(1000), 1 + luck.below(1000)};
}

order order_of_trade(std::int64_t row, keys spread, dice& luck) {
  if (spread == keys::unique)
    return order_number(row % 100 == 0 ? row - 5000 : -5001 - row, spread);
  const std::int64_t recent = row - luck.below(rows_a_second * 6 / 5);
  if (spread == keys::usual) return order_number(recent, spread);
  return order_number(row % rows_a_second == rows_a_second / 2 ? 0 : recent | 1, spread);
}

void write_orders(std::int64_t rows, keys spread, bool as_trades) {
  text_output out{as_trades ? "ts,order_id,code,price,amount\n" : "ts,id,code,price,amount\n"};
  dice luck{1};
  for (std::int64_t row = 0; row < rows; ++row) {
    const order made = as_trades ? order_of_trade(row, spread, luck) : order_number(row, spread);
    const std::int64_t amount = as_trades ? 1 + luck.below(made.amount) : made.amount;
    out.add(FMT_COMPILE("{},{},S{},{},{}\n"), time_of(row), made.id, made.symbol, made.price,
            amount);
  }
  out.flush();
}

/// Each symbol's price is a random walk, which sometimes stands still.
void write_ticks(std::int64_t rows, std::int64_t symbols) {
  text_output out{"ts,code,price\n"};
  dice luck{2};
  std::vector<std::int64_t> prices(static_cast<std::size_t>(symbols), 50'000);
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t symbol = luck.below(symbols);
    std::int64_t& price = prices[static_cast<std::size_t>(symbol)];
    price += luck.below(11) - 5;
    out.add(FMT_COMPILE("{},S{},{}\n"), time_of(row), symbol, price);
  }
  out.flush();
}

constexpr const char* usage =
    "usage: cep_market_data orders|trades ROWS [usual|hot|unique]\n"
    "       cep_market_data ticks ROWS [SYMBOLS]\n"
    "Each number is from 1 to 500000000.";

void run(const std::vector<std::string_view>& arguments) {
  if (arguments.size() != 2 && arguments.size() != 3) throw std::invalid_argument{usage};
  const std::string_view kind = arguments[0];
  const std::int64_t rows = count_of(arguments[1], usage);
  const std::map<std::string_view, keys> spreads{
      {"usual", keys::usual}, {"hot", keys::hot}, {"unique", keys::unique}};
  const auto spread = spreads.find(arguments.size() == 3 ? arguments[2] : "usual");
  if (kind == "ticks") {
    write_ticks(rows, arguments.size() == 3 ? count_of(arguments[2], usage) : usual_symbols);
  } else if ((kind == "orders" || kind == "trades") && spread != spreads.end()) {
    write_orders(rows, spread->second, kind == "trades");
  } else {
    throw std::invalid_argument{usage};
  }
}

}  // namespace

int main(int count, char** arguments) { return cep::bench::run_generator(count, arguments, run); }

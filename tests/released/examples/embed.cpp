// Pushes trades into the engine, and prints each minute's average price.
#include <iostream>

#include <cep/cep.hpp>

int main() {
  using namespace std::chrono_literals;
  using type = cep::data_type;
  cep::engine engine;
  const auto trades = engine.add_stream("trades", {{"ts", type::timestamp}, {"price", type::real}});
  engine.add_query("minutes", R"(SELECT window_start, avg(price) AS average
      FROM TUMBLE(trades, ts, INTERVAL '1' MINUTE) GROUP BY window_start)");
  engine.subscribe("minutes", [](cep::row_view row) { std::cout << row.to_string() << '\n'; });
  engine.start();
  const auto opening = std::chrono::sys_days(2024y / 3 / 4) + 9h;
  trades.push(opening, 100.0);
  trades.push(opening + 30s, 103.0);
  trades.push(opening + 70s, 110.0);
  return engine.finish().succeeded() ? 0 : 1;
}

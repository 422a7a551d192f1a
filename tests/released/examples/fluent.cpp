// Builds queries from calls in place of SQL text: a filter, a window and a moving average.
#include <iostream>
#include <map>
#include <string>

#include <cep/cep.hpp>

int main() {
  using namespace std::chrono_literals;
  using type = cep::data_type;

  const std::map<std::string, cep::query> queries = {
      {"dear", cep::from("Stocks").where("Code").equal("IBM").and_("Price").greater_than(500)},
      {"minutes", cep::from("Stocks")
                      .window(cep::tumble(1min))
                      .group_by("window_end", "Code")
                      .having(cep::count() > 1)
                      .select("window_end", "Code", cep::max("Price").as("high"))},
      {"trend", cep::from("dear").select(
                    "Price", cep::avg("Price").over(cep::order_by("Time").rows(1)).as("mean"))}};

  cep::engine engine;
  const auto stocks = engine.add_stream(
      "Stocks", {{"Time", type::timestamp}, {"Code", type::varchar}, {"Price", type::real}});
  // Each callback has a thread of its own, so each gets a text of its own.
  std::map<std::string, std::string> results;
  for (const auto& [name, query] : queries) {
    engine.add_query(name, query);
    engine.subscribe(name, [&text = results[name]](const cep::row_view& row) {
      text += "  " + row.to_string() + '\n';
    });
  }

  engine.start();
  const auto opening = std::chrono::sys_days(2024y / 3 / 4) + 9h;
  stocks.push(opening, "IBM", 499.0);
  stocks.push(opening + 20s, "IBM", 502.0);
  stocks.push(opening + 40s, "SAP", 610.0);
  stocks.push(opening + 80s, "IBM", 507.0);
  const cep::run_result result = engine.finish();

  for (const auto& [name, text] : results) std::cout << name << ":\n" << text;
  for (const std::string& failure : result.failures) std::cerr << failure << '\n';
  return result.succeeded() ? 0 : 1;
}

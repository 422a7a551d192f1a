// A run that looks the rows of a followed file up in a table, for tests that edit the table.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "tests/feeds/peers.hpp"
#include "tests/support/checkpoints.hpp"

namespace cep::test {

/// The table is `names`, with the columns `code` and `name`. Row N of the stream has the id N.
class looked_up_rows {
 public:
  looked_up_rows() { folder.write("rows.csv", ""); }

  /// `top` stands before all tables.
  void write_topology(const std::string& table, const std::string& top = "",
                      const std::string& join = "LEFT JOIN") const {
    folder.write("feed.toml", top + R"(
[sources.rows]
type = 'follow'
path = 'rows.csv'
columns = ['id BIGINT', 'code VARCHAR']
[queries.q]
sql = 'SELECT id, name FROM "rows" r )" +
                                  join + R"( names n ON r.code = n.code'
[sinks.out]
type = 'file'
input = 'q'
path = 'out.csv'
[sources.names]
)" + table + "\n");
  }

  void add(const std::string& code) {
    std::ofstream(folder.file("rows.csv"), std::ios::app) << ++added << "," << code << "\n";
  }

  std::string output() const {
    return std::filesystem::exists(folder.file("out.csv")) ? read_file(folder.file("out.csv")) : "";
  }

  /// Adds a row, and waits for the name that it gets.
  std::string name_of(const std::string& code) {
    add(code);
    const std::string start = "\n" + std::to_string(added) + ",";
    std::string text;
    await_that([&] {
      text = output();
      return text.find(start) != std::string::npos && text.ends_with('\n');
    });
    text.pop_back();
    return text.substr(text.find(start) + start.size());
  }

  scratch_folder folder;
  process_setup command{{"run", "feed.toml"}, folder.path()};
  int added = 0;
};

inline constexpr const char* seldom_checkpoints = "checkpoints = { dir = 'state', every = '1h' }\n";

}  // namespace cep::test

// Runs `cep soccer analyse`, and reads its results.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/process.hpp"

namespace cep::test {

struct soccer_result {
  /// Texts without their quotes, and other values as JSON.
  std::map<std::string, std::string> fields;

  const std::string& text(const std::string& name) const { return fields.at(name); }
  double number(const std::string& name) const { return std::stod(text(name)); }
  double seconds() const { return number("ts") / 1e12; }
};

struct analysed : process_result {
  std::vector<soccer_result> of(const std::string& query) const;
  /// Those records as "a b c; a b c". The field `ts` shows as seconds, to a tenth.
  std::string show(const std::string& query, const std::vector<std::string>& fields) const;
  /// By `player`, the sum of a field of `load` over the periods.
  std::map<std::string, double> load(const std::string& field) const;
};

/// The arguments follow `cep soccer analyse`. The results are its output.
analysed analyse_file(std::vector<std::string> arguments);

/// Saves the rows as a file and analyses that, with the metadata if there is any.
analysed analyse_rows(std::string_view rows, std::vector<std::string> flags = {},
                      std::string_view metadata = {});

}  // namespace cep::test

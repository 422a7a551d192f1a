// What goes wrong, and where: a user's mistake (status 2) or a failure while running (status 1).
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace cep {

/// Text that a user wrote: a topology, a query, a --set argument.
struct document {
  std::string name;
  std::string text;
};

/// A place in a document. Lines and columns count from 1, columns in characters; 0 is unknown.
struct location {
  std::shared_ptr<const document> file;
  std::uint32_t line = 0;
  std::uint32_t column = 0;
};

struct diagnostic {
  std::string message;
  location where;
  /// How to mend it, such as "did you mean 'price'?". May be empty.
  std::string hint;
};

/// "file:line:column: SEVERITY: message", then the line with a caret, then the hint.
std::string render(const diagnostic& problem, const std::string& severity = "error");

/// One or more mistakes in a command, topology or query. what() renders them all.
class user_error : public std::runtime_error {
 public:
  explicit user_error(std::vector<diagnostic> problems);
  explicit user_error(std::string message, location where = {}, std::string hint = {});

  const std::vector<diagnostic>& problems() const { return problems_; }

 private:
  std::vector<diagnostic> problems_;
};

/// A failure while rows flow. The engine adds the name of the stage that threw it.
class run_error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The message and the hint, without the place.
inline std::string in_one_line(const diagnostic& problem) {
  return problem.hint.empty() ? problem.message : problem.message + "; " + problem.hint;
}

/// Gives what the step does. A user_error from it that has no place is given this one.
template <class Step>
auto at_place(const location& where, const Step& step) {
  try {
    return step();
  } catch (const user_error& error) {
    const diagnostic& problem = error.problems().front();
    if (problem.where.file) throw;
    throw user_error(problem.message, where, problem.hint);
  }
}

/// Messages show `name` where they would that of a file.
inline location start_of_text(std::string name, std::string text) {
  return {std::make_shared<const document>(document{std::move(name), std::move(text)}), 1, 1};
}

}  // namespace cep

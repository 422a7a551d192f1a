// A connection to a PostgreSQL server. No other file sees libpq.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "libcep/flow/registry.hpp"

namespace cep {

class postgres_error : public std::runtime_error {
 public:
  /// `state` is the server's SQLSTATE, or empty if it was not the server that spoke.
  explicit postgres_error(const std::string& message, std::string state = {})
      : std::runtime_error(message), state_(std::move(state)) {}

  /// Whether the same request may work later.
  bool may_pass() const;
  /// Whether it is about the values of some row.
  bool blames_a_row() const;

 private:
  std::string state_;
};

/// The rows of an answer, as text.
class postgres_rows {
 public:
  virtual ~postgres_rows() = default;

  virtual std::size_t size() const = 0;
  /// Nothing for NULL.
  virtual std::optional<std::string_view> at(std::size_t row, std::size_t field) const = 0;
};

/// Every member throws postgres_error, and does so soon after a stop.
class postgres_connection {
 public:
  virtual ~postgres_connection() = default;

  /// Later calls go by this token.
  virtual void heed(std::stop_token stop) = 0;
  /// With no parameters it may be several statements, and gives the last one's rows.
  virtual std::unique_ptr<postgres_rows> run(const std::string& sql,
                                             const std::vector<std::string>& parameters) = 0;
  std::unique_ptr<postgres_rows> run(const std::string& sql) { return run(sql, {}); }
  /// `sql` is a COPY FROM STDIN.
  virtual void copy(const std::string& sql, std::string_view lines) = 0;
  virtual int major_version() const = 0;
};

/// The value of the variable that `url_env` names; empty if it is not set and the topology will not
/// run. Throws user_error if it is no connection string, or if libpq is missing.
std::string postgres_url_of(const stage_setup& setup);

/// Its text is UTF-8, and its times are in UTC. With a `silence`, it gives up on a server that says
/// nothing for so long.
std::unique_ptr<postgres_connection> connect_to_postgres(const std::string& url,
                                                         std::stop_token stop,
                                                         std::optional<duration> silence = {});

}  // namespace cep

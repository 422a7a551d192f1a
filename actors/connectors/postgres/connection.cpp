#include "actors/connectors/postgres/connection.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <initializer_list>

#include <poll.h>

#ifdef CEP_HAS_LIBPQ
#include <libpq-fe.h>
#endif

#include "actors/connectors/loaded_library.hpp"
#include "actors/connectors/peer_settings.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

bool is_among(std::string_view state, std::initializer_list<std::string_view> classes) {
  return std::ranges::any_of(classes,
                             [&](std::string_view each) { return state.starts_with(each); });
}

}  // namespace

/// The connection, a deadlock, a full disk, a shutdown, the system, a lock, a standby, a timeout.
bool postgres_error::may_pass() const {
  return state_.empty() ||
         is_among(state_, {"08", "40", "53", "57", "58", "55P03", "25006", "25P03"});
}

/// Equal keys, a value, a constraint, a view's check, a size, a trigger's RAISE.
bool postgres_error::blames_a_row() const {
  return is_among(state_, {"21", "22", "23", "44", "54000", "P0001"});
}

#ifdef CEP_HAS_LIBPQ

namespace {

using namespace std::chrono_literals;

class libpq_functions : loaded_library<run_error> {
 public:
  libpq_functions() : loaded_library("libpq.so.5") {}

  decltype(&PQclear) clear{find("PQclear")};
  decltype(&PQconnectPoll) connect_poll{find("PQconnectPoll")};
  decltype(&PQconnectStartParams) connect_start{find("PQconnectStartParams")};
  decltype(&PQconninfoFree) free_options{find("PQconninfoFree")};
  decltype(&PQconninfoParse) parse_options{find("PQconninfoParse")};
  decltype(&PQconsumeInput) consume_input{find("PQconsumeInput")};
  decltype(&PQerrorMessage) error_message{find("PQerrorMessage")};
  decltype(&PQfinish) finish{find("PQfinish")};
  decltype(&PQflush) flush{find("PQflush")};
  decltype(&PQgetResult) get_result{find("PQgetResult")};
  decltype(&PQgetisnull) is_null{find("PQgetisnull")};
  decltype(&PQgetvalue) get_value{find("PQgetvalue")};
  decltype(&PQisBusy) is_busy{find("PQisBusy")};
  decltype(&PQntuples) count_rows{find("PQntuples")};
  decltype(&PQputCopyData) put_copy_data{find("PQputCopyData")};
  decltype(&PQputCopyEnd) put_copy_end{find("PQputCopyEnd")};
  decltype(&PQresultErrorField) error_field{find("PQresultErrorField")};
  decltype(&PQresultStatus) result_status{find("PQresultStatus")};
  decltype(&PQsendQuery) send_query{find("PQsendQuery")};
  decltype(&PQsendQueryParams) send_query_params{find("PQsendQueryParams")};
  decltype(&PQserverVersion) server_version{find("PQserverVersion")};
  decltype(&PQsetNoticeProcessor) set_notice_processor{find("PQsetNoticeProcessor")};
  decltype(&PQsetnonblocking) set_nonblocking{find("PQsetnonblocking")};
  decltype(&PQsocket) socket{find("PQsocket")};
  decltype(&PQstatus) status{find("PQstatus")};
};

const libpq_functions& libpq() {
  static const libpq_functions functions;
  return functions;
}

using result_handle = std::unique_ptr<PGresult, decltype(&PQclear)>;

class libpq_rows final : public postgres_rows {
 public:
  explicit libpq_rows(result_handle result) : result_(std::move(result)) {}

  std::size_t size() const override {
    return static_cast<std::size_t>(libpq().count_rows(result_.get()));
  }

  std::optional<std::string_view> at(std::size_t row, std::size_t field) const override {
    const auto down = static_cast<int>(row);
    const auto across = static_cast<int>(field);
    if (libpq().is_null(result_.get(), down, across) != 0) return std::nullopt;
    return libpq().get_value(result_.get(), down, across);
  }

 private:
  result_handle result_;
};

class libpq_connection final : public postgres_connection {
 public:
  libpq_connection(const std::string& url, std::stop_token stop, std::optional<duration> silence)
      : stop_(std::move(stop)) {
    // The URL overrides what stands before it. With these, a server that has vanished is missed
    // within a minute or so.
    const std::array<const char*, 8> keys{
        "fallback_application_name", "keepalives_idle", "keepalives_interval", "keepalives_count",
        "tcp_user_timeout",          "dbname",          "client_encoding",     nullptr};
    const std::array<const char*, 8> values{"cep",   "30",        "10",   "3",
                                            "60000", url.c_str(), "UTF8", nullptr};
    handle_.reset(pq_.connect_start(keys.data(), values.data(), 1));
    check(handle_ && pq_.status(get()) != CONNECTION_BAD);
    pq_.set_notice_processor(
        get(), [](void*, const char*) {}, nullptr);
    for (auto step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK;
         step = pq_.connect_poll(get())) {
      check(step != PGRES_POLLING_FAILED);
      await(step == PGRES_POLLING_WRITING ? POLLOUT : POLLIN);
    }
    check(pq_.set_nonblocking(get(), 1) == 0);
    run("SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET extra_float_digits = 3", {});
    silence_ = silence;
  }

  void heed(std::stop_token stop) override { stop_ = std::move(stop); }
  int major_version() const override { return pq_.server_version(get()) / 10'000; }

  std::unique_ptr<postgres_rows> run(const std::string& sql,
                                     const std::vector<std::string>& parameters) override {
    std::vector<const char*> texts(parameters.size());
    std::ranges::transform(parameters, texts.begin(), &std::string::c_str);
    check((texts.empty() ? pq_.send_query(get(), sql.c_str())
                         : pq_.send_query_params(get(), sql.c_str(), static_cast<int>(texts.size()),
                                                 nullptr, texts.data(), nullptr, nullptr, 0)) == 1);
    return std::make_unique<libpq_rows>(last_result());
  }

  void copy(const std::string& sql, std::string_view lines) override {
    constexpr std::size_t piece_bytes = std::size_t{1} << 20U;
    run(sql, {});
    for (std::size_t at = 0; at < lines.size(); at += piece_bytes) {
      const std::string_view piece = lines.substr(at, piece_bytes);
      check(pq_.put_copy_data(get(), piece.data(), static_cast<int>(piece.size())) == 1);
      send_all();
    }
    check(pq_.put_copy_end(get(), nullptr) == 1);
    last_result();
  }

 private:
  PGconn* get() const { return handle_.get(); }

  /// Its further lines are guesses at the cause.
  std::string own_message() const {
    const std::string_view text = pq_.error_message(get());
    return printable(text.substr(0, text.find('\n')));
  }

  void check(bool has_worked) const {
    if (!has_worked) throw postgres_error(own_message());
  }

  void await(short events) const {
    constexpr std::chrono::milliseconds step{50};
    pollfd ready{pq_.socket(get()), events, 0};
    for (duration waited{0}; !stop_.stop_requested(); waited += step) {
      if (::poll(&ready, 1, step.count()) > 0) return;
      if (silence_ && waited >= *silence_) break;
    }
    throw postgres_error("it does not answer");
  }

  void send_all() {
    for (int left = 0; (left = pq_.flush(get())) != 0;) {
      check(left > 0);
      await(POLLIN | POLLOUT);
      check(pq_.consume_input(get()) == 1);
    }
  }

  result_handle next_result() {
    while (pq_.is_busy(get()) != 0) {
      await(POLLIN);
      check(pq_.consume_input(get()) == 1);
    }
    return {pq_.get_result(get()), pq_.clear};
  }

  /// An error is thrown only once the server is ready again.
  result_handle last_result() {
    send_all();
    result_handle last{nullptr, pq_.clear};
    const auto has_failed = [&] {
      return last && pq_.result_status(last.get()) == PGRES_FATAL_ERROR;
    };
    while (result_handle next = next_result()) {
      if (pq_.result_status(next.get()) == PGRES_COPY_IN) return next;
      if (!has_failed()) last = std::move(next);
    }
    if (!has_failed()) return last;
    const char* const state = pq_.error_field(last.get(), PG_DIAG_SQLSTATE);
    const char* const message = pq_.error_field(last.get(), PG_DIAG_MESSAGE_PRIMARY);
    check(state != nullptr && message != nullptr);
    constexpr std::size_t shown_characters = 300;
    throw postgres_error(printable(message, shown_characters), state);
  }

  const libpq_functions& pq_ = libpq();
  std::stop_token stop_;
  /// At first, that of connecting.
  std::optional<duration> silence_ = 10s;
  std::unique_ptr<PGconn, decltype(&PQfinish)> handle_{nullptr, pq_.finish};
};

}  // namespace

std::string postgres_url_of(const stage_setup& setup) {
  std::string url = secret_of(setup, "url_env").value_or("");
  if (url.empty()) return url;
  // libpq's own message would show the password.
  PQconninfoOption* const options = libpq().parse_options(url.c_str(), nullptr);
  if (options == nullptr) {
    throw user_error("the variable that 'url_env' names holds no connection string",
                     place_unquoted(setup.values, "url_env"),
                     "write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with %40 for an @ and "
                     "%25 for a % in the password");
  }
  libpq().free_options(options);
  return url;
}

std::unique_ptr<postgres_connection> connect_to_postgres(const std::string& url,
                                                         std::stop_token stop,
                                                         std::optional<duration> silence) {
  return std::make_unique<libpq_connection>(url, std::move(stop), silence);
}

#else

std::string postgres_url_of(const stage_setup& setup) { refuse_unbuilt(setup, "libpq"); }

std::unique_ptr<postgres_connection> connect_to_postgres(const std::string& /*url*/,
                                                         std::stop_token /*stop*/,
                                                         std::optional<duration> /*silence*/) {
  CEP_UNREACHABLE();
}

#endif

}  // namespace cep

#include "actors/cluster/greeting.hpp"

#include <sstream>
#include <utility>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"

namespace cep {

std::string version_answer() { return "cep " CEP_VERSION; }

std::optional<greeting> read_greeting(const std::string& text) {
  const std::string start = version_answer() + " ";
  if (!text.starts_with(start)) return std::nullopt;
  std::istringstream words(text.substr(start.size()));
  std::uint64_t run = 0;
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  std::int64_t timeout_nanos = 0;
  if (!(words >> run >> from >> to >> timeout_nanos) || timeout_nanos <= 0) return std::nullopt;
  return greeting{run, host_id{from}, host_id{to}, duration(timeout_nanos)};
}

std::unique_ptr<host_link> greet(tls_proxy& own, const peer_address& address,
                                 const std::string& node, const greeting& said) {
  auto [answer, link] =
      own.dial(address, node,
               fmt::format("{} {} {} {} {}", version_answer(), said.run, index_of(said.from),
                           index_of(said.to), said.timeout.count()));
  if (answer == welcome_answer) return std::move(link);
  if (answer == busy_answer) throw dial_error("it is serving another run", true);
  if (!answer.starts_with("cep ")) throw dial_error(printable(answer), false);
  throw dial_error(fmt::format("it is of another version: {}, and this is {}", printable(answer),
                               version_answer()),
                   false);
}

}  // namespace cep

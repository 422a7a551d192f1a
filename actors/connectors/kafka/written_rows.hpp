// The header by which a Kafka sink names each row, and reading those names back after a crash.
#pragma once

#include <cstdint>
#include <set>
#include <stop_token>
#include <string>
#include <utility>

#include "actors/connectors/kafka/kafka_client.hpp"

namespace cep {

#ifdef CEP_HAS_RDKAFKA

inline constexpr const char* row_name_header = "cep-row";

/// A row's number, and a hash of its key and message. After a crash a number may go to another row.
using row_name = std::pair<std::uint64_t, std::uint64_t>;

std::string row_name_text(std::uint64_t series, row_name name);

/// The rows of the series, from this number on, that the peer's topic holds. Throws peer_error, at
/// a stop too, or run_error if the topic may not be read.
std::set<row_name> find_written_rows(const kafka_peer& peer, std::uint64_t series,
                                     std::uint64_t first_number, const std::stop_token& stop);

#endif

}  // namespace cep

// The manual's guarantees for the sources that need no broker. The others are in brokers_test.cpp.
#include "tests/feeds/source_faults.hpp"

#include <fstream>

#include "actors/connectors/http/http_client.hpp"
#include "tests/feeds/peers.hpp"

namespace cep::test {
namespace {

class source_guarantee : public testing::TestWithParam<bool> {};

INSTANTIATE_TEST_SUITE_P(checkpoints, source_guarantee, testing::Bool(),
                         testing::PrintToStringParamName());

TEST_P(source_guarantee, holds_for_posts) {
  expect_guarantee([](const scratch_folder&) {
    const std::string port = free_port();
    const auto post = [port](const std::string& rows) {
      try {
        return http_client().send({"POST", "http://127.0.0.1:" + port, {}, rows}).status == 202;
      } catch (const http_error&) {
        return false;
      }
    };
    return faulty_source{"type = 'http'\nlisten = " + port, post, GetParam(),
                         GetParam() ? guarantee::exactly_once : guarantee::at_most_once};
  });
}

TEST_P(source_guarantee, holds_for_tcp) {
  expect_guarantee([](const scratch_folder&) {
    const std::string port = free_port();
    // TCP has no receipts.
    const auto send = [port](const std::string& rows) {
      try {
        peer_socket::connected_to(port).send(rows);
      } catch (const std::runtime_error&) {
        return false;
      }
      return false;
    };
    return faulty_source{"type = 'tcp'\nlisten = " + port, send, GetParam(),
                         guarantee::at_most_once};
  });
}

TEST_P(source_guarantee, holds_for_a_followed_file) {
  expect_guarantee([](const scratch_folder& folder) {
    const auto append = [path = folder.file("in.jsonl")](const std::string& rows) {
      return (std::ofstream(path, std::ios::app) << rows << std::flush).good();
    };
    return faulty_source{"type = 'follow'\npath = 'in.jsonl'", append, GetParam(),
                         GetParam() ? guarantee::exactly_once : guarantee::at_least_once,
                         !GetParam()};
  });
}

}  // namespace
}  // namespace cep::test

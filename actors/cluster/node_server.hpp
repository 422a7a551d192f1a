// `cep node`: listens for a coordinator, serves its run, and then waits for the next.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "actors/cluster/node_session.hpp"

namespace cep {

enum class node_end : std::uint8_t {
  stopped,
  /// A run that is over has left something that will not end, such as a read of a silent pipe. The
  /// server must not be destroyed then; the process has to be replaced.
  stuck,
};

class node_server {
 public:
  using logger = std::function<void(const std::string&)>;

  /// Listens from now on; port 0 is any that is free. The types and functions must outlive it.
  /// Throws user_error.
  node_server(const credentials& own, const peer_address& address, const registry& types,
              const catalog* functions, logger log);

  std::uint16_t port() const { return port_; }

  /// Serves one run at a time, until `should_stop`, which it asks a few times a second.
  node_end serve(const std::function<bool()>& should_stop);

 private:
  std::string admit(const std::string& holder, const std::string& text,
                    std::unique_ptr<host_link>& link);
  bool end_session();

  logger log_;
  node_fixtures fixtures_;

  std::mutex mutex_;
  std::condition_variable woken_;
  std::unique_ptr<node_session> session_;
  bool takes_runs_ = true;

  /// Last, so that its thread ends before the rest is destroyed.
  tls_proxy tls_proxy_;
  std::uint16_t port_;
};

}  // namespace cep

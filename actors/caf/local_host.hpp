// The machine that this process runs on, as a host of one run. No CAF type shows here.
#pragma once

#include <memory>

#include "actors/coordinator/host.hpp"
#include "actors/coordinator/taps.hpp"

namespace cep {

class mesh;

class local_host : public host {
 public:
  /// The generations that are prepared from now on reach other hosts through this.
  virtual void use(std::shared_ptr<mesh> links) = 0;

  /// Ends the actors wherever they have got to, as when another host is lost. The sinks get a
  /// moment to write what they hold, unless a checkpoint is to take them back anyway.
  virtual void cut_short() = 0;
};

/// The taps and the listener must outlive it.
std::unique_ptr<local_host> make_local_host(host_id self, tap_list& taps, host_listener& listener);

}  // namespace cep

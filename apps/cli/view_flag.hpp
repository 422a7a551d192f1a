// What `cep run --ui` adds to a run.
#pragma once

#include <map>
#include <memory>
#include <string_view>

#include "actors/server/control_server.hpp"

namespace cep {

/// The files of apps/pages, which the build puts in the program.
std::map<std::string_view, std::string_view> embedded_pages();

}  // namespace cep

namespace cep::cli {

/// The topology with what the views of the extensions add to it.
topology prepared_for_view(topology written);

/// Starts the server with a live view, and prints its address. Throws run_error if it cannot.
std::unique_ptr<control_server> start_view(const std::shared_ptr<live_topology>& live,
                                           const registry& types, control_options options);

/// See live_view::show_end.
void show_end(control_server& server, const run_result& result);

}  // namespace cep::cli

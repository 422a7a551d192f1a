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

/// As serve_run, with a live view, whose address it prints.
void serve_view(control_server& server, const std::shared_ptr<live_topology>& live,
                const registry& types);

/// See live_view::show_end.
void show_end(control_server& server, const run_result& result);

}  // namespace cep::cli

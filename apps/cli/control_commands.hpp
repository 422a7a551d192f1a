// The commands that act on a running topology, and the server in `cep run` that answers them.
#pragma once

#include <memory>

#include "actors/server/control_server.hpp"
#include "apps/cli/commands.hpp"

namespace cep::cli {

/// Checks --control and CEP_CONTROL_TOKEN, so that a mistake is found before anything runs. Nothing
/// if there is to be no server.
std::optional<control_options> control_options_of(const command& given);

/// Nothing, after a warning, if it cannot start; but if it is needed, that throws run_error.
std::unique_ptr<control_server> start_control(const control_options& options, bool is_needed);

/// See control_server::serve.
void serve_run(control_server& server, const std::shared_ptr<live_topology>& live,
               std::optional<view_options> view);

/// Carries out reload, status, top or tap.
exit_status control_run(const command& given);

}  // namespace cep::cli

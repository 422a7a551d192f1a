// SIGINT and SIGTERM: the first asks the run to drain, and a second ends the program at once.
// SIGHUP asks for a reload. Also the last resorts, for a program that cannot end by itself.
#pragma once

namespace cep::cli {

/// Until mark_run_started, there is nothing to drain: the program then ends, with status 0, a
/// second after the first signal. That is for a start that waits on a silent pipe.
void catch_stop_signals();

void mark_run_started();

/// From now on the program ends within ten seconds of the first signal, whatever it waits for. If
/// it has to be cut off, its status is 1 unless settle_exit_status has given another.
void limit_time_after_stop();
void settle_exit_status(int status);

/// An allocation that fails throws out_of_memory, so that the run fails in the usual way. If the
/// program then aborts, or has not ended five seconds later, it prints that and ends with status 1.
void catch_lack_of_memory();
/// Prints the first such failure and ends with status 1, if there has been one. What goes wrong
/// after it no longer knows the stages.
void end_if_memory_ran_out();

bool stop_was_requested();

void catch_reload_signal();

/// Whether SIGHUP has come since the last call.
bool take_reload_request();

}  // namespace cep::cli

// cep-arrow reads and writes Parquet and Arrow IPC files for the engine, which starts it. See
// actors/connectors/columnar/arrow_helper.hpp for why it is a program of its own.

#include <csignal>
#include <cstdio>
#include <map>
#include <string>
#include <thread>

#include <malloc.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "apps/arrow/file_cursor.hpp"
#include "apps/arrow/sealing.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/state/batch_encoding.hpp"

namespace cep {
namespace {

constexpr int engine_socket = STDIN_FILENO;

/// Ends the process if the engine has gone within that time, so that no file is changed behind the
/// back of a run that resumes.
void end_with_engine(int timeout_millis) {
  pollfd engine{engine_socket, POLLRDHUP, 0};
  if (::poll(&engine, 1, timeout_millis) > 0) ::_exit(0);
}

class request_server {
 public:
  std::string answer(std::string_view message) {
    encoder reply;
    reply.write(true);
    const auto request = helper_request::decode(message);
    try {
      if (!request) throw run_error("cep-arrow is of another version than cep");
      for (const std::uint64_t each : request->returned) heap_.take_back(each);
      switch (request->task) {
        case helper_task::read: read(*request, reply); break;
        case helper_task::describe: describe(*request, reply); break;
        case helper_task::forget: cursors_.erase(request->cursor); break;
        case helper_task::seal: seal_rows(*request); break;
        case helper_task::unseal: unseal_rows(*request); break;
      }
      return reply.finish();
    } catch (const user_error& error) {
      return '\0' + in_one_line(error.problems().front());
    } catch (const std::exception& error) {
      return '\0' + std::string(error.what());
    }
  }

 private:
  static void describe(const helper_request& request, encoder& reply) {
    const arrow_importer found = open_table_file(request.format, request.path, 1)->describe();
    write_schema(reply, found.columns());
    reply.write_count(found.columns().size());
    for (std::size_t i = 0; i < found.columns().size(); ++i) reply.write_text(found.refusal(i));
    reply.write_text(signature_of(found.columns()));
  }

  void read(const helper_request& request, encoder& reply) {
    auto known = cursors_.extract(request.cursor);
    auto cursor = known && known.mapped()->next_row() == request.first_row
                      ? std::move(known.mapped())
                      : std::make_unique<file_cursor>(request, heap_);
    cursor->write_next(reply);
    if (!cursor->has_ended()) cursors_[request.cursor] = std::move(cursor);
  }

  frame_heap heap_;
  std::map<std::uint64_t, std::unique_ptr<file_cursor>> cursors_;
};

void prepare_process() {
  // A service manager signals every process of a service, and the engine has files to finish then.
  for (const int each : {SIGINT, SIGTERM, SIGHUP, SIGXFSZ}) std::signal(each, SIG_IGN);
  // Memory is soon needed again, and giving it back cost a fifth of the time of reading a file.
  constexpr int kept_bytes = 32 << 20;
  ::mallopt(M_MMAP_THRESHOLD, kept_bytes);
  ::mallopt(M_TRIM_THRESHOLD, 2 * kept_bytes);
  ::mallopt(M_TOP_PAD, kept_bytes);
  // A source that merges files has them all open.
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
  std::thread([] {
    while (true) end_with_engine(-1);
  }).detach();
}

}  // namespace
}  // namespace cep

int main() {
  struct stat input {};
  if (::fstat(cep::engine_socket, &input) != 0 || !S_ISSOCK(input.st_mode)) {
    std::fputs("cep-arrow is started by cep, to read and write Parquet and Arrow files.\n", stderr);
    return 2;
  }
  try {
    cep::prepare_process();
    cep::request_server server;
    while (const auto message = cep::receive_from_peer(cep::engine_socket)) {
      cep::end_with_engine(0);
      if (!cep::send_to_peer(cep::engine_socket, server.answer({message->data(), message->size()})))
        break;
    }
    // What has been read ahead is not worth waiting for.
    ::_exit(0);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cep-arrow: %s\n", error.what());
    return 1;
  }
}

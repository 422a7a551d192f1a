#include "apps/cli/console.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/server/json_text.hpp"
#include "libcep/data/format_value.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto first_drawing_after = 300ms;
constexpr auto time_between_drawings = 100ms;
constexpr std::size_t bar_width = 30;

/// The bar leaves the cursor at the start of its line, so whatever comes next begins with this.
constexpr const char* erase_line = "\x1b[K";

bool logs_as_json = false;

bool can_redraw_messages() { return !logs_as_json && can_redraw(STDERR_FILENO); }

/// For the program's own messages, which say for themselves whether they are warnings or errors.
spdlog::logger& message_log() {
  static spdlog::logger messages = [] {
    spdlog::logger made("messages", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%v");
    return made;
  }();
  return messages;
}

class json_formatter final : public spdlog::formatter {
 public:
  void format(const spdlog::details::log_msg& entry, spdlog::memory_buf_t& out) override {
    const auto name = spdlog::level::to_string_view(entry.level);
    const std::string level(name.data(), name.size());
    std::string_view text(entry.payload.data(), entry.payload.size());
    if (text.starts_with(level + ": ")) text.remove_prefix(level.size() + 2);
    const timestamp time = std::chrono::floor<std::chrono::milliseconds>(entry.time);
    out.append(
        json_text_of_strings({{"time", format_value(time)}, {"level", level}, {"message", text}}) +
        "\n");
  }

  std::unique_ptr<spdlog::formatter> clone() const override {
    return std::make_unique<json_formatter>();
  }
};

bool output_may_reach_screen() {
  struct stat facts {};
  return output_is_terminal() || (fstat(STDOUT_FILENO, &facts) == 0 && S_ISFIFO(facts.st_mode));
}

/// If a standard stream is closed, the next file opened would take its number and its traffic. This
/// holds the number with a file on which that traffic fails.
void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) == -1)
      open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

}  // namespace

void set_up_console() {
  reserve_standard_streams();
  std::signal(SIGPIPE, SIG_IGN);
  // Past the limit on a file's size, a write then fails as it does on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  spdlog::set_default_logger(spdlog::stderr_logger_mt("cep"));
  spdlog::set_pattern(std::string(can_redraw_messages() ? erase_line : "") + "%l: %v");
}

void set_log_format(const std::string& format) {
  if (format == "text") return;
  if (format != "json") {
    throw user_error("--log-format cannot be " + in_quotes(format), {},
                     suggest(format, {"text", "json"}));
  }
  logs_as_json = true;
  spdlog::set_formatter(std::make_unique<json_formatter>());
  message_log().set_formatter(std::make_unique<json_formatter>());
}

void print_result(std::string_view text) {
  const bool written =
      std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  if (written || errno == EPIPE) return;
  throw run_error("cannot write to standard output: " + std::generic_category().message(errno));
}

void print_message(const std::string& line) { message_log().info(line); }

void print_warning(const diagnostic& warning) { message_log().warn(render(warning, "warning")); }

void print_error(const std::string& text) { message_log().error(text); }

bool can_redraw(int descriptor) {
  const char* terminal = std::getenv("TERM");
  return isatty(descriptor) == 1 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

bool output_is_terminal() { return isatty(STDOUT_FILENO) == 1; }

bool output_is_closed() {
  pollfd output{.fd = STDOUT_FILENO};
  return poll(&output, 1, 0) == 1 && (output.revents & (POLLERR | POLLHUP)) != 0;
}

progress_bar::progress_bar(bool shares_output)
    : enabled_(can_redraw_messages() && !(shares_output && output_may_reach_screen())),
      next_drawing_(started_ + first_drawing_after) {}

progress_bar::~progress_bar() {
  if (drawn_) std::fputs(erase_line, stderr);
}

void progress_bar::show(double share) {
  const auto now = clock::now();
  if (!enabled_ || now < next_drawing_) return;
  next_drawing_ = now + time_between_drawings;
  share = std::clamp(share, 0.0, 1.0);
  const std::string filled(static_cast<std::size_t>(share * bar_width), '#');
  std::string line = fmt::format("[{:.<{}}] {:3.0f}%", filled, bar_width, share * 100);
  if (share >= 0.01) {
    const std::chrono::duration<double> spent = now - started_;
    line += fmt::format(", {:.0f} s left", spent.count() * (1 - share) / share);
  }
  std::fputs((line + erase_line + "\r").c_str(), stderr);
  drawn_ = true;
}

}  // namespace cep::cli

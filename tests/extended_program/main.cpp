// A program with commands, a view and formats of its own, for tests/cli/extensions_test.cpp and
// tests/feeds/own_formats_test.cpp. If ONE_MORE_COMMAND is set, it also adds a command of that
// name.
#include <cstdlib>
#include <memory>
#include <string>

#include <cep/program.hpp>

#include "own_formats.hpp"

namespace {

cep::command_spec greet_command() {
  const auto name = std::make_shared<std::string>();
  const auto ending = std::make_shared<std::string>(".");
  return {
      .name = "shop greet",
      .description = "Greet a customer",
      .examples = "Example:\n  cep shop greet Ada",
      .arguments = {{"NAME", "", "Who", [name](const std::string& text) { *name = text; }, true},
                    {"--loud", "", "Shout", [ending](const std::string&) { *ending = "!"; }},
                    {"--tone", "warm|cold", "How"},
                    {"--secret", "WORD", ""}},
      .run = [name, ending](cep::command_context& program) {
        if (*name == "nobody") throw cep::user_error("there is nobody to greet");
        program.print_result("Hello, " + *name + *ending + "\n");
        return *name == "Bob" ? 7 : 0;
      }};
}

cep::command_spec copy_command() {
  return {.name = "shop copy",
          .description = "Run a.toml",
          .run =
              [](cep::command_context& program) {
                const cep::topology_run planned{"a.toml", {{"sinks.out.path", "12 'a\".csv"}}};
                program.print_message("to " + program.plain_file_of(planned, "out").value_or("?"));
                return program.run(planned);
              },
          .runs_topology = true};
}

cep::view_extension sinks_view() {
  const auto added = std::make_shared<std::string>();
  return {.prepare =
              [added](cep::topology_editor& topology) {
                *added = topology.add_sink({"out", "hash", {"t"}});
              },
          .answer = [added](const cep::view_request& asked) -> std::optional<std::string> {
            if (asked.path != "/view/shop") return std::nullopt;
            return "[\"" + *added + "\"," + asked.parameter("n").value_or("null") + "]";
          }};
}

void extend(cep::extensions& more) {
  more.add_command({"shop", "Commands of a shop"});
  more.add_command(greet_command());
  more.add_command(copy_command());
  if (const char* name = std::getenv("ONE_MORE_COMMAND")) more.add_command({name, "One more"});
  for (const cep::format_type& each : cep::test::own_formats()) more.types().add_format(each);
  more.add_view({});
  more.add_view(sinks_view());
}

}  // namespace

int main(int argc, char** argv) { return cep::run_program(argc, argv, extend); }

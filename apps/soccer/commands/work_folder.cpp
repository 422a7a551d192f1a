#include "apps/soccer/commands/work_folder.hpp"

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include <cep/document.hpp>
#include <fmt/core.h>

namespace cep::soccer {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_folder(const std::string& folder) {
  const std::string reason = std::generic_category().message(errno);
  throw run_error(fmt::format("cannot write in {}: {}; TMPDIR can name another folder",
                              in_quotes(folder), reason));
}

}  // namespace

work_folder::work_folder() {
  const char* variable = std::getenv("TMPDIR");
  const std::string parent = variable == nullptr || *variable == '\0' ? "/tmp" : variable;
  path_ = parent + "/cep-soccer-XXXXXX";
  if (mkdtemp(path_.data()) == nullptr) refuse_folder(parent);
}

work_folder::~work_folder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::ofstream work_folder::create(std::string_view name) const {
  const fs::path file = fs::path(path_) / name;
  std::error_code shown_by_write;
  fs::create_directories(file.parent_path(), shown_by_write);
  return std::ofstream{file};
}

void work_folder::write(std::ofstream& out, std::string_view text) const {
  if (!(out << text << std::flush)) refuse_folder(path_);
}

}  // namespace cep::soccer

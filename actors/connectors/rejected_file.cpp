#include "actors/connectors/rejected_file.hpp"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <memory>
#include <system_error>
#include <utility>

#include "actors/connectors/file/output_file.hpp"
#include "libcep/formats/row_writer.hpp"
#include "libcep/operators/source/watermarking.hpp"

namespace cep {
namespace {

class rejected_store {
 public:
  explicit rejected_store(std::string path) : path_(std::move(path)) {}

  void add(const batch& rows, const stage_context& context) {
    const row_run all{0, static_cast<std::uint32_t>(rows.size())};
    buffer<char> text;
    writer_->write({&rows, 1}, {&all, 1}, text);
    // It is opened each time, so that the user may move it away while the run goes on.
    std::error_code ignored;
    std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), ignored);
    std::ofstream file(path_, std::ios::app | std::ios::binary);
    file.write(text.data(), static_cast<std::streamsize>(text.size())).flush();
    const int cause = errno;
    if (std::exchange(could_write_, file.good()) == file.good()) return;
    context.warn(file.good() ? "rejected rows are stored in " + output_name(path_)
                             : "cannot store rejected rows in " + output_name(path_) + ": " +
                                   std::generic_category().message(cause));
  }

 private:
  std::string path_;
  std::unique_ptr<row_writer> writer_ = make_json_lines_writer({rejected_schema()});
  std::optional<bool> could_write_;
};

}  // namespace

std::function<void(const batch&, const stage_context&)> rejected_file(std::string path) {
  return std::bind_front(&rejected_store::add, std::make_shared<rejected_store>(std::move(path)));
}

}  // namespace cep

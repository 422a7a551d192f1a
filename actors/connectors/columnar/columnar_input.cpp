#include "actors/connectors/columnar/columnar_input.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <set>
#include <utility>

#include "actors/connectors/columnar/arrow_helper.hpp"
#include "actors/connectors/file/stored_file.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/columnar/columnar_format.hpp"
#include "libcep/formats/text_digest.hpp"
#include "libcep/state/batch_encoding.hpp"

namespace cep {
namespace {

/// A file is known by its two ends. Parquet's footer sums up all of its row groups.
constexpr std::uint64_t digested_end_bytes = std::uint64_t{64} << 10U;

/// Those who use it keep it alive, since a run may outlast the statics.
std::shared_ptr<arrow_helper> reading_helper() {
  static const auto shared = std::make_shared<arrow_helper>();
  return shared;
}

std::string stored_part(const std::string& path, std::uint64_t inode, std::uint64_t offset,
                        std::size_t most) {
  const auto file = stored_bytes(path, inode);
  std::string bytes(most, '\0');
  file->seek_ahead(offset);
  bytes.resize(file->read(bytes).value_or(0));
  return bytes;
}

class columnar_member final : public member_reader {
 public:
  columnar_member(const member_setup& setup, const column_mask& wanted)
      : layout_(encode_layout(setup.inferred.layout)),
        stamp_(setup.stamp),
        read_bytes_(setup.read_bytes),
        request_{.task = helper_task::read,
                 .format = setup.options.format,
                 .path = setup.options.file,
                 .cursor = ++cursors,
                 .signature = setup.inferred.layout.details,
                 .first_row = setup.offset,
                 .frame_rows = setup.options.limits.batch_rows} {
    std::set<std::size_t> fields;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i]) fields.insert(setup.inferred.layout.columns[i].field);
    }
    fields.erase(absent_field);
    request_.fields.assign(fields.begin(), fields.end());
  }

  ~columnar_member() override {
    try {
      if (has_cursor_) helper_->ask({.task = helper_task::forget, .cursor = request_.cursor});
    } catch (const std::exception&) {
      // A helper that has died has forgotten it too.
    }
  }

  columnar_member(const columnar_member&) = delete;
  columnar_member& operator=(const columnar_member&) = delete;

  std::optional<batch> next() override {
    if (!failure_.empty()) return std::nullopt;
    try {
      if (!std::exchange(has_cursor_, true)) digest_ = digest_of_ends();
      if (frames_.empty()) frames_ = helper_->read(request_);
      return take_frame();
    } catch (const run_error& error) {
      failure_ = error.what();
      return std::nullopt;
    }
  }

  std::uint64_t offset() const override { return request_.first_row; }
  std::uint64_t digest() const override { return digest_; }
  bool begins_with(std::uint64_t digest) override { return digest_of_ends() == digest; }
  std::size_t first_record(std::string_view records) const override { return records.size(); }
  const std::string& failure() const override { return failure_; }

 private:
  static inline std::atomic<std::uint64_t> cursors = 0;

  std::uint64_t digest_of_ends() const {
    const auto size = static_cast<std::uint64_t>(stamp_.size);
    std::uint64_t digest = size;
    for (const std::uint64_t offset : {std::uint64_t{0}, size - std::min(size, digested_end_bytes)})
      digest = extend_digest(digest,
                             stored_part(request_.path, stamp_.inode, offset, digested_end_bytes));
    return digest;
  }

  std::optional<batch> take_frame() {
    has_cursor_ = !frames_.empty();
    const helper_frame taken = has_cursor_ ? frames_.front() : helper_frame{.share_read = 1};
    const auto reached =
        static_cast<std::uint64_t>(taken.share_read * static_cast<double>(stamp_.size));
    if (read_bytes_ != nullptr) *read_bytes_ += reached - std::exchange(counted_bytes_, reached);
    if (!has_cursor_) return std::nullopt;
    frames_.pop_front();
    if (taken.bytes.size() > UINT32_MAX)
      throw run_error(counted(taken.rows, "row") + " of it hold over 4 GiB");
    request_.first_row += taken.rows;
    return chunk_of(taken.bytes, {}, layout_);
  }

  std::shared_ptr<arrow_helper> helper_ = reading_helper();
  std::string layout_;
  file_stamp stamp_;
  std::uint64_t* read_bytes_;
  std::uint64_t counted_bytes_ = 0;
  helper_request request_;
  /// Those from `request_.first_row` on that have come.
  std::deque<helper_frame> frames_;
  bool has_cursor_ = false;
  std::uint64_t digest_ = 0;
  std::string failure_;
};

}  // namespace

std::string columnar_format_of_file(const read_options& options) {
  constexpr std::size_t longest_magic = 8;
  std::string start;
  try {
    start = stored_part(options.file, facts_of(options.file).stamp.inode, 0, longest_magic);
  } catch (const run_error&) {
    // Whoever opens it next says why it cannot be read.
  }
  return columnar_format_of(options, start);
}

inferred_schema describe_columnar_file(const read_options& options, const location& where) {
  find_arrow_helper(where);
  shared_span<char> reply;
  try {
    reply = reading_helper()->ask({helper_task::describe, options.format, options.file});
  } catch (const run_error& error) {
    throw run_error("cannot read " + in_quotes(options.file) + ": " + error.what());
  }
  decoder in({reply.data(), reply.size()});
  return infer_columnar({read_schema(in), read_list(in, read_string), read_string(in)}, options);
}

std::unique_ptr<member_reader> open_columnar_member(const member_setup& setup,
                                                    const column_mask& wanted) {
  return std::make_unique<columnar_member>(setup, wanted);
}

}  // namespace cep

#include "apps/arrow/table_file.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <string_view>
#include <utility>

#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>

#include "apps/arrow/checked.hpp"

namespace cep {
namespace {

using record_batch = std::shared_ptr<arrow::RecordBatch>;

arrow_importer importer_of(const arrow::Schema& fields) {
  arrow_owned<ArrowSchema> described;
  check(arrow::ExportSchema(fields, described.get()));
  return arrow_importer(*described);
}

/// `next` gives null at the end.
split_reader validating(std::function<record_batch()> next) {
  return [next = std::move(next), importer = std::shared_ptr<const arrow_importer>()]() mutable {
    record_batch read = next();
    while (read && read->num_rows() == 0) read = next();
    if (!read) return file_rows();
    check(read->ValidateFull());
    if (!importer) importer = std::make_shared<const arrow_importer>(importer_of(*read->schema()));
    arrow_owned<ArrowArray> record;
    check(arrow::ExportRecordBatch(*read, record.get()));
    return file_rows{importer,
                     {share(std::move(record)), 0, static_cast<std::size_t>(read->num_rows())}};
  };
}

class parquet_file final : public table_file {
 public:
  parquet_file(const std::string& path, std::size_t batch_rows) {
    // See prepare_process.
    arrow::MemoryPool* const memory = arrow::system_memory_pool();
    parquet::ReaderProperties pages(memory);
    // A row group may be far larger than the memory that its rows need on their way.
    pages.enable_buffered_stream();
    pages.set_buffer_size(std::int64_t{256} << 10U);
    pages.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties rows;
    rows.set_pre_buffer(false);
    rows.set_batch_size(static_cast<std::int64_t>(batch_rows));
    // As nanoseconds, a date such as 9999-12-31 would wrap around unnoticed.
    rows.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(checked(arrow::io::ReadableFile::Open(path, memory)), pages));
    reader_ = checked(builder.memory_pool(memory)->properties(rows)->Build());
    metadata_ = reader_->parquet_reader()->metadata();
  }

  arrow_importer describe() const override {
    std::shared_ptr<arrow::Schema> fields;
    check(reader_->GetSchema(&fields));
    return importer_of(*fields);
  }

  std::vector<std::uint64_t> split_starts() const override {
    std::vector<std::uint64_t> starts;
    std::int64_t rows = 0;
    for (int i = 0; i < metadata_->num_row_groups(); rows += rows_in(i++))
      starts.push_back(static_cast<std::uint64_t>(rows));
    return starts;
  }

  split_reader read(std::size_t split, const std::vector<std::size_t>& fields) override {
    std::vector<int> leaves;
    for (const std::size_t each : fields)
      add_leaves(reader_->manifest().schema_fields[each], leaves);
    const int group = static_cast<int>(split);
    const std::shared_ptr batches = checked(reader_->GetRecordBatchReader({group}, leaves));
    return validating([batches, group, left = rows_in(group)]() mutable {
      record_batch next = checked(batches->Next());
      left -= next ? next->num_rows() : 0;
      if (left < 0 || (!next && left > 0)) {
        throw run_error("row group " + std::to_string(group + 1) +
                        " does not have the rows that the footer counts");
      }
      return next;
    });
  }

  double share_read(std::uint64_t rows) const override {
    return static_cast<double>(rows) /
           static_cast<double>(std::max<std::int64_t>(metadata_->num_rows(), 1));
  }

 private:
  std::int64_t rows_in(int group) const { return metadata_->RowGroup(group)->num_rows(); }

  static void add_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
    if (field.is_leaf()) leaves.push_back(field.column_index);
    for (const auto& child : field.children) add_leaves(child, leaves);
  }

  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
};

/// A file is a stream between a mark and a footer, so one that has lost its end still has rows.
class ipc_file final : public table_file {
 public:
  explicit ipc_file(const std::string& path) {
    const auto file = checked(arrow::io::MemoryMappedFile::Open(path, arrow::io::FileMode::READ));
    bytes_ = checked(file->ReadAt(0, checked(file->GetSize())));
    const std::string_view all(*bytes_);
    is_marked_ = all.starts_with(mark);
    has_footer_ = is_marked_ && all.size() > 2 * mark.size() && all.ends_with(mark);
    if (all.starts_with("FEA1"))
      throw run_error("it is of Feather's first version, and not Arrow IPC");
  }

  arrow_importer describe() const override {
    return importer_of(has_footer_ ? *open_file({})->schema() : *open_stream({}).second->schema());
  }

  std::vector<std::uint64_t> split_starts() const override { return {0}; }

  split_reader read(std::size_t /*split*/, const std::vector<std::size_t>& fields) override {
    arrow::ipc::IpcReadOptions options = arrow::ipc::IpcReadOptions::Defaults();
    options.use_threads = false;
    for (const std::size_t each : fields) options.included_fields.push_back(static_cast<int>(each));
    // An empty list would stand for all of them.
    if (fields.empty()) options.included_fields = {0};
    return validating(has_footer_ ? by_footer(options) : as_stream(options));
  }

  double share_read(std::uint64_t /*rows*/) const override { return share_; }

 private:
  static constexpr std::string_view mark = "ARROW1";
  static constexpr std::int64_t padded_mark_bytes = 8;

  using stream = std::pair<std::shared_ptr<arrow::io::BufferReader>,
                           std::shared_ptr<arrow::ipc::RecordBatchStreamReader>>;

  std::shared_ptr<arrow::ipc::RecordBatchFileReader> open_file(
      const arrow::ipc::IpcReadOptions& options) const {
    return checked(arrow::ipc::RecordBatchFileReader::Open(
        std::make_shared<arrow::io::BufferReader>(bytes_), options));
  }

  stream open_stream(const arrow::ipc::IpcReadOptions& options) const {
    const auto in = std::make_shared<arrow::io::BufferReader>(bytes_);
    if (is_marked_) check(in->Advance(padded_mark_bytes));
    auto opened = arrow::ipc::RecordBatchStreamReader::Open(in, options);
    if (!opened.ok())
      throw run_error(is_marked_ ? "it is cut short" : "it is not Arrow IPC, or is damaged");
    return {in, *opened};
  }

  std::function<record_batch()> by_footer(const arrow::ipc::IpcReadOptions& options) {
    return [this, file = open_file(options), next = 0]() mutable -> record_batch {
      if (next == file->num_record_batches()) return nullptr;
      share_ = (next + 1.0) / file->num_record_batches();
      return checked(file->ReadRecordBatch(next++));
    };
  }

  std::function<record_batch()> as_stream(const arrow::ipc::IpcReadOptions& options) {
    return [this, opened = open_stream(options)] {
      auto next = opened.second->Next();
      if (is_marked_ && (!next.ok() || *next == nullptr)) throw run_error("it is cut short");
      if (!next.ok())
        check(next.status().WithMessage("it is cut short or damaged: ", next.status().message()));
      share_ =
          static_cast<double>(checked(opened.first->Tell())) / static_cast<double>(bytes_->size());
      return *next;
    };
  }

  std::shared_ptr<arrow::Buffer> bytes_;
  bool is_marked_ = false;
  bool has_footer_ = false;
  std::atomic<double> share_ = 0;
};

}  // namespace

std::unique_ptr<table_file> open_table_file(const std::string& format, const std::string& path,
                                            std::size_t batch_rows) {
  if (format == "parquet") return std::make_unique<parquet_file>(path, batch_rows);
  return std::make_unique<ipc_file>(path);
}

}  // namespace cep

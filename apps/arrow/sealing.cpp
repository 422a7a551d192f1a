#include "apps/arrow/sealing.hpp"

#include <memory>
#include <numeric>
#include <string_view>
#include <utility>

#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/compression.h>
#include <parquet/arrow/writer.h>

#include "apps/arrow/checked.hpp"
#include "apps/arrow/table_file.hpp"
#include "libcep/arrow/arrow_export.hpp"
#include "libcep/arrow/staged_rows.hpp"

namespace cep {
namespace {

/// A row group or a record batch ends at whichever it reaches first.
constexpr std::size_t group_rows = std::size_t{128} << 10U;
constexpr std::size_t group_bytes = std::size_t{64} << 20U;

using output_stream = std::shared_ptr<arrow::io::OutputStream>;

/// Arrow's "lz4" is the codec of frames, which Parquet does not have.
arrow::Compression::type codec_named(const std::string& name, bool is_parquet) {
  if (name == "none" || (name.empty() && !is_parquet)) return arrow::Compression::UNCOMPRESSED;
  if (name == "lz4" && is_parquet) return arrow::Compression::LZ4;
  return checked(arrow::util::Codec::GetCompressionType(name.empty() ? "snappy" : name));
}

void write_parquet(arrow::RecordBatchReader& groups, const helper_request& request,
                   const output_stream& out) {
  const auto pages = parquet::WriterProperties::Builder()
                         .compression(codec_named(request.codec, true))
                         ->enable_page_checksum()
                         ->build();
  // Parquet alone cannot tell a duration from a number.
  const auto types = parquet::ArrowWriterProperties::Builder().store_schema()->build();
  const auto writer = checked(parquet::arrow::FileWriter::Open(
      *groups.schema(), arrow::default_memory_pool(), out, pages, types));
  while (const auto group = checked(groups.Next()))
    check(writer->WriteTable(*checked(arrow::Table::FromRecordBatches({group}))));
  check(writer->Close());
}

void write_ipc(arrow::RecordBatchReader& groups, const helper_request& request,
               const output_stream& out) {
  arrow::ipc::IpcWriteOptions options = arrow::ipc::IpcWriteOptions::Defaults();
  options.codec = checked(arrow::util::Codec::Create(codec_named(request.codec, false)));
  const auto writer =
      checked(request.is_stream ? arrow::ipc::MakeStreamWriter(out, groups.schema(), options)
                                : arrow::ipc::MakeFileWriter(out, groups.schema(), options));
  while (const auto group = checked(groups.Next())) check(writer->WriteRecordBatch(*group));
  check(writer->Close());
}

}  // namespace

void seal_rows(const helper_request& request) {
  const auto in =
      checked(arrow::io::MemoryMappedFile::Open(request.path, arrow::io::FileMode::READ));
  const auto bytes = checked(in->ReadAt(0, checked(in->GetSize())));
  staged_row_reader staged{std::string_view(*bytes)};
  auto stream = make_arrow_stream([&] { return staged.columns(); },
                                  [&] { return staged.next(group_rows, group_bytes); });
  const auto groups = checked(arrow::ImportRecordBatchReader(stream.get()));
  const output_stream out = checked(arrow::io::FileOutputStream::Open(request.target));
  (request.format == "parquet" ? write_parquet : write_ipc)(*groups, request, out);
  check(out->Close());
}

void unseal_rows(const helper_request& request) {
  const auto file = open_table_file(request.format, request.path, group_rows);
  const schema columns = file->describe().columns();
  std::vector<std::size_t> fields(columns.size());
  std::iota(fields.begin(), fields.end(), 0);
  const staged_row_writer staged(columns);
  const output_stream out = checked(arrow::io::FileOutputStream::Open(request.target));
  check(out->Write(staged.heading()));
  buffer<char> bytes;
  for (std::size_t split = 0, splits = file->split_starts().size(); split < splits; ++split) {
    const split_reader next = file->read(split, fields);
    for (file_rows read = next(); read.importer; read = next()) {
      bytes.clear();
      staged.write(read.importer->read_as(read.rows, columns), bytes);
      check(out->Write(std::string_view(bytes.data(), bytes.size())));
    }
  }
  check(out->Close());
}

}  // namespace cep

#include "libcep/formats/builtin_formats.hpp"

#include "libcep/formats/columnar/columnar_format.hpp"

namespace cep {

const format_list& builtin_formats() {
  static const format_list formats = {
      jsonl_format(),  csv_format(),        table_format(),  lines_format(),   pattern_format(),
      syslog_format(), access_log_format(), logfmt_format(), parquet_format(), arrow_format()};
  return formats;
}

}  // namespace cep

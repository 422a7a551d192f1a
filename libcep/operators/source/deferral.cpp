#include "libcep/operators/source/deferral.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <string>
#include <utility>

#include "libcep/data/deferred.hpp"
#include "libcep/formats/chunk_decoder.hpp"

namespace cep {

struct deferral::converter {
  converter(const schema& described, const column_mask& wanted,
            std::shared_ptr<const read_options> told)
      : columns(described),
        options(std::move(told)),
        decoder(
            {.columns = columns, .wanted = wanted, .options = options.get(), .limits_rows = false},
            nullptr) {}

  schema columns;
  std::shared_ptr<const read_options> options;
  std::mutex mutex;
  chunk_decoder decoder;
  /// Whether it paid for the latest chunk that has been let go.
  std::atomic<bool> pays = false;
};

namespace {

/// A smaller chunk is from a feed that has time to spare.
constexpr std::size_t least_deferred_bytes = 16U << 10U;
/// While it does not pay, one chunk in so many is deferred to find out whether that has changed.
constexpr std::size_t trial_interval = 64;

/// The nanoseconds by which validating a value is quicker than converting it. Other types are
/// validated by converting them.
double nanos_saved(data_type type) {
  switch (type) {
    case data_type::bigint: return 0.5;
    case data_type::real: return 1.5;
    case data_type::varchar: return 4;
    default: return 0;
  }
}

class deferred_chunk final : public deferred_records {
 public:
  deferred_chunk(std::shared_ptr<deferral::converter> converter, const parsed_chunk& parsed,
                 std::string_view layout)
      : converter_(std::move(converter)), raw_(parsed.raw), layout_(layout) {
    for (const auto& each : parsed.deferred)
      saved_per_row_ += nanos_saved(converter_->columns[each.index].type);
  }

  ~deferred_chunk() override {
    constexpr double nanos_per_call = 1000;
    constexpr double nanos_per_record = 5;
    constexpr double nanos_per_byte = 0.2;
    const auto rows = static_cast<double>(raw_.size());
    const double bytes_per_row = static_cast<double>(raw_.bytes().size()) / rows;
    const double spent_per_row =
        nanos_per_record + nanos_per_byte * bytes_per_row + 1.5 * saved_per_row_;
    converter_->pays = static_cast<double>(calls_) * nanos_per_call +
                           static_cast<double>(converted_) * spent_per_row <
                       rows * saved_per_row_;
  }

  std::vector<column> convert(std::span<const row_index> rows) const override {
    const shared_span<char> text = records_of(rows);
    const std::lock_guard lock(converter_->mutex);
    ++calls_;
    converted_ += rows.size();
    parsed_chunk parsed = converter_->decoder.decode(text, {}, layout_);
    CEP_ASSERT(parsed.raw.size() == rows.size());
    return std::move(parsed.columns);
  }

 private:
  /// A well-formed record reads the same whatever follows it. Any other is rejected before rows
  /// are picked, so it comes here only with the lines that followed it.
  shared_span<char> records_of(std::span<const row_index> rows) const {
    constexpr std::size_t rows_ahead = 8;
    constexpr std::size_t cache_line = 64;
    buffer<char> text;
    text.reserve(raw_.bytes().size() / raw_.size() * (rows.size() + rows.size() / 4));
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const char* coming = raw_.text(rows[std::min(i + rows_ahead, rows.size() - 1)]).data();
      __builtin_prefetch(coming);
      __builtin_prefetch(coming + cache_line);
      text.append(raw_.text(rows[i]));
    }
    return text.share();
  }

  std::shared_ptr<deferral::converter> converter_;
  column raw_;
  std::string layout_;
  double saved_per_row_ = 0;
  /// Under the converter's mutex.
  mutable std::size_t calls_ = 0;
  mutable std::size_t converted_ = 0;
};

}  // namespace

deferral::deferral(const schema& columns, column_mask deferrable,
                   std::shared_ptr<const read_options> options)
    : deferrable_(std::move(deferrable)) {
  deferrable_.resize(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i)
    deferrable_[i] = deferrable_[i] && nanos_saved(columns[i].type) > 0;
  if (std::ranges::count(deferrable_, true) > 0)
    converter_ = std::make_shared<converter>(columns, deferrable_, std::move(options));
}

const column_mask& deferral::choose(std::size_t bytes) {
  if (!converter_ || bytes < least_deferred_bytes) return none_;
  return chunks_++ % trial_interval == 0 || converter_->pays ? deferrable_ : none_;
}

void deferral::complete(parsed_chunk& parsed, std::string_view layout) const {
  if (parsed.deferred.empty()) return;
  const auto records = std::make_shared<const deferred_chunk>(converter_, parsed, layout);
  for (const auto& [index, validity] : parsed.deferred) {
    parsed.columns[index] = {converter_->columns[index].type, parsed.raw.size(),
                             std::make_shared<const deferred_values>(records, index), validity};
  }
}

}  // namespace cep

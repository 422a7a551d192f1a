#include "actors/engine/arrow_source.hpp"

#include <chrono>
#include <future>
#include <memory>
#include <thread>
#include <utility>

#include "actors/engine/pushed_source.hpp"
#include "libcep/arrow/arrow_import.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/columnar/frame_parser.hpp"

namespace cep {
namespace {

constexpr std::size_t pulled_batches = 2;
/// A producer that is still silent after so long is left behind, with the thread that waits for it.
constexpr std::chrono::seconds producer_grace{1};

/// What the stage shares with its thread.
struct pulled_stream {
  explicit pulled_stream(ArrowArrayStream* stream) : reader(stream), importer(reader->importer()) {}

  void pull() {
    try {
      while (!ring.closed()) {
        arrow_rows rows = reader->next(SIZE_MAX);
        if (rows.count == 0) break;
        emptied.wait([this] { return !ring.full(); });
        ring.try_push(rows);
        filled.ring();
      }
    } catch (const std::exception& thrown) {
      failure = thrown.what();
    }
    reader.reset();
    ring.close();
    filled.ring();
  }

  std::optional<arrow_stream_reader> reader;
  const arrow_importer importer;
  std::atomic<bool> is_begun = false;
  bounded_ring<arrow_rows> ring{pulled_batches};
  doorbell filled;
  doorbell emptied;
  /// It may be read once the thread has closed the ring.
  std::string failure;
};

class arrow_stage final : public stage {
 public:
  arrow_stage(std::shared_ptr<pulled_stream> stream, const stage_context& context)
      : stream_(std::move(stream)), name_(context.name), batch_rows_(context.options.batch_rows) {
    if (stream_->is_begun) {
      throw user_error(
          in_quotes(name_) + " has been read, and an Arrow stream cannot be read again", {},
          "add the data again, under a new name");
    }
    want(context.wanted[0]);
    for (std::size_t i = 0; i < wanted_.size(); ++i) {
      const std::string& refusal = stream_->importer.refusal(i);
      if (!wanted_[i] || refusal.empty()) continue;
      throw user_error("in " + in_quotes(name_) + ", " + refusal, {},
                       "cast it, or select only the other columns");
    }
    stream_->filled.connect(context.wake);
  }

  ~arrow_stage() override {
    stream_->filled.connect({});
    if (!thread_.joinable()) return;
    stream_->ring.close();
    stream_->emptied.ring();
    const bool has_ended = pulled_.wait_for(producer_grace) == std::future_status::ready;
    has_ended ? thread_.join() : thread_.detach();
  }

  void want(column_mask wanted) {
    wanted_ = std::move(wanted);
    wanted_.resize(stream_->importer.columns().size());
  }

  void on_batch(std::size_t /*input*/, const batch& /*rows*/, emitter& /*out*/) override {
    CEP_UNREACHABLE();
  }
  void on_stop() override { has_ended_ = true; }

  pending_work pending() const override {
    if (has_ended_) return pending_work::none;
    const auto has_news = [this] { return stream_->ring.has_item() || stream_->ring.drained(); };
    return !thread_.joinable() || stream_->filled.holds_or_arm(has_news) ? pending_work::ready
                                                                         : pending_work::blocked;
  }

  void resume(emitter& out) override {
    if (!thread_.joinable()) return begin();
    if (!stream_->ring.has_item()) return end();
    arrow_rows& rest = stream_->ring.front();
    const bool is_known = rows_taken_ < rows_resumed_;
    const std::size_t count =
        std::min<std::size_t>(rest.count, is_known ? rows_resumed_ - rows_taken_ : batch_rows_);
    if (!is_known) out.emit(0, imported({rest.record, rest.first, count}));
    rows_taken_ += count;
    rest.first += count;
    rest.count -= count;
    if (rest.count > 0) return;
    rest = {};
    stream_->ring.pop();
    stream_->emptied.ring();
  }

  void save(state_writer& out) const override {
    out.shared().write(std::max(rows_taken_, rows_resumed_));
  }
  void load(decoder& entry) override { rows_resumed_ = entry.read<std::uint64_t>(); }

 private:
  /// Not before the run has started, so that one which is refused takes nothing from the stream.
  void begin() {
    stream_->is_begun = true;
    std::packaged_task<void()> pull([stream = stream_] { stream->pull(); });
    pulled_ = pull.get_future();
    thread_ = std::thread(std::move(pull));
  }

  void end() {
    if (!stream_->failure.empty()) throw run_error(stream_->failure);
    if (rows_taken_ < rows_resumed_)
      throw run_error("the stream has fewer rows than the checkpoint had read of it");
    has_ended_ = true;
  }

  batch imported(const arrow_rows& rows) {
    std::vector<column> columns(wanted_.size());
    std::vector<arrow_misfit> misfits;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (wanted_[i]) columns[i] = stream_->importer.read(rows, i, misfits);
    }
    parsed_chunk rest = textless_rows(rows.count, misfits);
    columns.push_back(std::move(rest.raw));
    columns.push_back(std::move(rest.controls));
    if (no_times_.size() < rows.count)
      no_times_ = buffer<timestamp>(rows.count, start_of_time).share();
    return {std::move(columns), {no_times_.slice(0, rows.count)}};
  }

  std::shared_ptr<pulled_stream> stream_;
  std::string name_;
  std::size_t batch_rows_;
  column_mask wanted_;
  std::uint64_t rows_taken_ = 0;
  /// So many are passed over, since an earlier run has read them.
  std::uint64_t rows_resumed_ = 0;
  bool has_ended_ = false;
  shared_span<timestamp> no_times_;
  std::future<void> pulled_;
  std::thread thread_;
};

stage_plan plan_arrow_stage(const std::shared_ptr<pulled_stream>& stream) {
  schema parsed = stream->importer.columns();
  parsed.push_back({"raw", data_type::varchar});
  parsed.push_back({"note", data_type::varchar});
  return {.outputs = {{"rows", std::move(parsed)}},
          .make =
              [stream](const stage_context& context) {
                return std::make_unique<arrow_stage>(stream, context);
              },
          .description = "takes the columns that are read from an Arrow stream",
          .cost = 5,
          .definition = "arrow rows",
          .take_over =
              [](const stage_context& context, std::unique_ptr<stage> previous) {
                dynamic_cast<arrow_stage&>(*previous).want(context.wanted[0]);
                return previous;
              }};
}

}  // namespace

arrow_source make_arrow_source(const std::string& name, ArrowArrayStream* stream,
                               const stream_options& options) {
  const auto pulled = std::make_shared<pulled_stream>(stream);
  const schema& columns = pulled->importer.columns();
  check_stream_shape(name, columns, options);
  const auto add = [pulled, options](const stage_setup& setup, graph& stages) {
    const time_rules time =
        stream_time_rules(setup.name, pulled->importer.columns(), options, setup.warn);
    const ordering_setup ordering{.name = setup.name,
                                  .file = setup.name,
                                  .input = {stages.add({setup.name, {}, plan_arrow_stage(pulled)})},
                                  .is_parsed_text = true,
                                  .time = time};
    name_source_streams(stages, setup.name, add_ordering(stages, ordering));
  };
  return {{.accepts = {{.name = stream_shape_key}}, .add = add}, stream_shape(columns, options)};
}

}  // namespace cep

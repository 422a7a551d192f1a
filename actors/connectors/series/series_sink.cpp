#include "actors/connectors/series/series_sink.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "actors/connectors/columnar/columnar_output.hpp"
#include "actors/connectors/file/output_file.hpp"
#include "actors/connectors/series/series_names.hpp"
#include "actors/connectors/series/series_writer.hpp"
#include "libcep/data/raw_text.hpp"
#include "libcep/data/raw_value.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/columnar/columnar_format.hpp"
#include "libcep/formats/compression/compressor.hpp"
#include "libcep/operators/sink/row_by_row.hpp"
#include "libcep/operators/sink/sink_format.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t series_frame_bytes = std::size_t{1} << 20U;

struct series_rules {
  series_names names;
  output_format format;
  compressor compress = nullptr;
  /// 0 if there is one period for all rows.
  duration roll_every{0};
  std::uint64_t roll_bytes = std::numeric_limits<std::uint64_t>::max();
  /// For each input.
  std::vector<std::vector<std::size_t>> partition_columns;
  location where;
};

/// A partition's file that is being written, or is the next to be.
struct current_file {
  std::uint64_t number = 0;
  /// Before compression. 0 if the file has not been begun.
  std::uint64_t text_bytes = 0;
  /// What the writer has been given of it, and the text that it has not.
  std::uint64_t length = 0;
  std::string unwritten;
  mutable bool is_synced = true;
};

class series_sink final : public interleaved_stage {
 public:
  series_sink(const series_rules& rules, const stage_context& context)
      : rules_(rules),
        writer_(rules.format.make_writer(false)),
        columnar_(is_columnar(rules.format.format.name)
                      ? std::make_shared<columnar_output>(rules.names.pattern(),
                                                          context.options.checkpointed, rules.where)
                      : nullptr),
        files_(std::make_unique<series_writer>(context.wake)),
        warn_(context.warn),
        is_checkpointed_(context.options.checkpointed),
        appends_(context.appends) {
    begin_writer();
    try {
      const std::filesystem::path first = rules.names.path_of({});
      if (first.has_parent_path()) std::filesystem::create_directories(first.parent_path());
      for (series_file& file : rules.names.find_files()) {
        found_files_[file.period].push_back(std::move(file));
      }
    } catch (const std::filesystem::filesystem_error& problem) {
      throw user_error(
          "cannot write " + output_name(rules.names.pattern()) + ": " + problem.code().message(),
          rules.where);
    }
  }

  /// After a reload.
  void change_rules(const series_rules& rules) {
    const std::string form = writer_->form();
    const std::string settled = settled_text();
    rules_ = rules;
    writer_ = rules.format.make_writer(false);
    begin_writer();
    if (!follow_writer(form, settled) && phase_ == phase::open) begin_new_file();
  }

  void on_batches(std::span<const batch> inputs, std::span<const row_run> runs,
                  emitter& /*out*/) override {
    named_.reset();
    write_row_by_row(*writer_, inputs, runs, std::bind_front(&series_sink::add_row, this));
    for (const std::string& partition : std::exchange(touched_, {})) {
      if (const auto found = current_.find(partition); found != current_.end()) hand_over(*found);
    }
  }

  void on_time(position frontier, emitter& /*out*/) override {
    if (frontier.time >= period_end_) finish_files();
  }

  void on_end(timestamp /*last*/, emitter& /*out*/) override { close(); }
  void on_halt() override { close(); }

  /// A disk is never given up.
  std::uint64_t abandon_output() override {
    close();
    return 0;
  }

  pending_work pending() const override {
    const output_state state = files_->state();
    // No file is changed until saved state has been loaded, and the whole run has started.
    if (phase_ == phase::made || state == output_state::failed) return pending_work::ready;
    return state == output_state::busy ? pending_work::blocked : pending_work::none;
  }

  void resume(emitter& /*out*/) override {
    if (phase_ == phase::made) return start();
    throw run_error(files_->failure());
  }

  void save(state_writer& out) const override {
    encoder& entry = out.shared();
    entry.write_text(writer_->form());
    entry.write_text(settled_text());
    entry.write_text(period_);
    entry.write(period_end_);
    entry.write_count(current_.size());
    for (const auto& [partition, file] : current_) {
      entry.write_text(partition);
      entry.write(file.number);
      entry.write(file.text_bytes);
      entry.write(file.length);
      entry.write_text(file.unwritten);
      if (std::exchange(file.is_synced, true)) continue;
      files_->add({path_of(partition, file), file.length, {}, synced_folders()});
    }
    out.before_commit(files_->waiter());
  }

  void load(decoder& entry) override {
    const std::string_view form = entry.read_text();
    has_new_form_ = !follow_writer(form, entry.read_text());
    period_ = entry.read_text();
    period_end_ = entry.read<timestamp>();
    for (std::size_t left = entry.read_count(); left > 0; --left) {
      const std::string partition = read_string(entry);
      const current_file& file =
          current_[partition] = {entry.read<std::uint64_t>(), entry.read<std::uint64_t>(),
                                 entry.read<std::uint64_t>(), read_string(entry)};
      unwritten_bytes_ += file.unwritten.size();
      if (columnar_ && file.length > 0) columnar_->unseal(name_of(partition, file), rules_.format);
      const std::string path = path_of(partition, file);
      std::error_code missing;
      const std::uint64_t size = std::filesystem::file_size(path, missing);
      const std::uint64_t length = missing ? 0 : size;
      if (length < file.length) throw shortened_output(path, length, file.length, rules_.where);
    }
    appends_ = false;
    has_warned_of_replacing_ = true;
  }

  std::size_t state_bytes() const override {
    return unwritten_bytes_ + current_.size() * 2 * sizeof(partition_file);
  }

 private:
  enum class phase : std::uint8_t { made, open, closed };
  struct named_row {
    std::size_t input = 0;
    row_index row = 0;
    std::string partition;
  };

  using partition_file = std::pair<const std::string, current_file>;

  void begin_writer() {
    buffer<char> text;
    writer_->begin(text);
    heading_.assign(text.begin(), text.end());
  }

  std::string settled_text() const {
    encoder settled;
    writer_->save(settled);
    return settled.finish();
  }

  /// Says whether the writer can go on with the text of an earlier one.
  bool follow_writer(std::string_view form, std::string_view settled) {
    if (form != writer_->form()) return false;
    decoder carried(settled);
    writer_->load(carried);
    return true;
  }

  std::string name_of(const std::string& partition, const current_file& file) const {
    return rules_.names.path_of({partition, period_, file.number});
  }

  /// Where its text goes.
  std::string path_of(const std::string& partition, const current_file& file) const {
    return columnar_ ? columnar_->staging_path(name_of(partition, file)) : name_of(partition, file);
  }

  /// The series' own folder and its partitions' may all be new.
  std::size_t synced_folders() const {
    return is_checkpointed_ ? rules_.partition_columns.front().size() + 2 : 0;
  }

  void start() {
    phase_ = phase::open;
    if (rules_.roll_every == 0s) period_end_ = end_of_time;
    // Without periods and rows there is no file, so this is not left to the first row.
    take_over_period();
    for (const auto& [partition, file] : current_) {
      if (file.length > 0) files_->add({path_of(partition, file), file.length});
    }
    if (has_new_form_ || (appends_ && rules_.names.is_lone())) begin_new_file();
  }

  void begin_new_file() {
    finish_files();
    if (!rules_.names.is_lone() || current_[""].number == 0) return;
    warn_(output_name(rules_.names.pattern()) +
          " cannot take other columns or another sink's rows, so the later rows go to " +
          output_name(name_of("", current_[""])));
  }

  /// The period's files from before this process go, but for those that a checkpoint counts on.
  /// Other periods are left alone, so that a run which starts anew spares its archive.
  void take_over_period() {
    const auto found = found_files_.extract(period_);
    if (!found) return;
    for (const series_file& old : found.mapped()) {
      if (appends_) {
        std::uint64_t& number = current_[old.partition].number;
        number = std::max(number, old.number + 1);
        continue;
      }
      // One file is simply replaced when it is sealed, and its neighbours may be anybody's.
      if (rules_.names.is_lone()) continue;
      const auto known = current_.find(old.partition);
      if (known != current_.end() &&
          old.number < known->second.number + (known->second.length > 0 ? 1 : 0)) {
        continue;
      }
      const std::string path = rules_.names.path_of(old);
      files_->add({.path = path, .synced_folders = is_checkpointed_ ? 1U : 0U, .removes = true});
      if (std::exchange(has_warned_of_replacing_, true)) continue;
      warn_("replacing files that an earlier run wrote, such as " + output_name(path));
    }
  }

  void begin_period(timestamp time) {
    finish_files();
    current_.clear();
    const duration into = time.time_since_epoch() % rules_.roll_every;
    const duration since_start = into < 0s ? into + rules_.roll_every : into;
    // After `roll_every` has been changed, a period must not reach back into the one before.
    period_ = series_names::period_from(std::max(saturating_add(time, -since_start), period_end_));
    period_end_ = saturating_add(time, rules_.roll_every - since_start);
    take_over_period();
  }

  /// That of the row before it in the batch is used again, if it has the same values.
  const std::string& partition_of(std::size_t input, const batch& row) {
    const row_index index = row.rows().front();
    const std::vector<std::size_t>& columns = rules_.partition_columns[input];
    const auto is_unchanged = [&](std::size_t each) {
      return raw_at(row.column_at(each), index) == raw_at(row.column_at(each), named_->row);
    };
    if (named_ && named_->input == input && std::ranges::all_of(columns, is_unchanged))
      return named_->partition;
    std::vector<value> key;
    key.reserve(columns.size());
    for (const std::size_t each : columns) {
      const column& values = row.column_at(each);
      value& part = key.emplace_back();
      if (!values.is_null(index)) part = shown_text(values, index);
    }
    return named_.emplace(named_row{input, index, rules_.names.partition_of(key)}).partition;
  }

  void add_row(std::size_t input, const batch& row, std::string_view text) {
    const row_index index = row.rows().front();
    if (const timestamp time = row.times()[index];
        time >= period_end_ && period_end_ != end_of_time) {
      begin_period(time);
    }
    partition_file& target = *current_.try_emplace(partition_of(input, row)).first;
    current_file& file = target.second;
    if (file.text_bytes + text.size() > rules_.roll_bytes) finish_file(target);
    const std::size_t before = file.unwritten.size();
    if (file.text_bytes == 0) file.unwritten = heading_;
    file.unwritten += text;
    file.text_bytes += file.unwritten.size() - before;
    unwritten_bytes_ += file.unwritten.size() - before;
    const std::size_t worthwhile = rules_.compress == nullptr ? 1 : series_frame_bytes;
    if (before < worthwhile && file.unwritten.size() >= worthwhile)
      touched_.push_back(target.first);
  }

  /// Text is compressed in frames of one size, so that neither batches nor crashes show in the
  /// bytes.
  void hand_over(partition_file& target, bool is_last = false) {
    current_file& file = target.second;
    file_change change{path_of(target.first, file), file.length};
    unwritten_bytes_ -= file.unwritten.size();
    if (rules_.compress == nullptr) {
      change.bytes = std::exchange(file.unwritten, {});
    } else {
      std::string_view rest = file.unwritten;
      while (rest.size() >= (is_last ? 1 : series_frame_bytes)) {
        const std::string_view text = rest.substr(0, series_frame_bytes);
        const buffer<char> frame = rules_.compress(text);
        change.bytes.append(frame.begin(), frame.end());
        rest.remove_prefix(text.size());
      }
      file.unwritten = std::string(rest);
    }
    unwritten_bytes_ += file.unwritten.size();
    if (is_last) change.synced_folders = synced_folders();
    if (change.bytes.empty() && change.synced_folders == 0) return;
    file.length += change.bytes.size();
    file.is_synced = !is_checkpointed_;
    files_->add(std::move(change));
  }

  void finish_file(partition_file& target) {
    if (target.second.text_bytes == 0) return;
    hand_over(target, true);
    if (columnar_) {
      const std::string name = name_of(target.first, target.second);
      files_->add(
          {.path = name,
           .task = std::bind_front(&columnar_output::seal, columnar_, name, rules_.format)});
    }
    target.second = {target.second.number + 1};
  }

  void finish_files() {
    for (partition_file& each : current_) finish_file(each);
  }

  /// A result with no rows is a file with none.
  void add_heading_to_empty_file() {
    current_file& file = current_[""];
    if (file.number > 0 || file.text_bytes > 0) return;
    file.unwritten = heading_;
    unwritten_bytes_ += file.text_bytes = heading_.size();
  }

  void close() {
    if (phase_ == phase::made) start();
    if (std::exchange(phase_, phase::closed) == phase::closed) return;
    if (rules_.names.is_lone()) add_heading_to_empty_file();
    finish_files();
    files_->close();
  }

  series_rules rules_;
  std::unique_ptr<row_writer> writer_;
  std::string heading_;
  /// Null unless the files are columnar. The text is then their staged rows.
  std::shared_ptr<columnar_output> columnar_;
  std::unique_ptr<series_writer> files_;
  std::function<void(const std::string&)> warn_;
  bool is_checkpointed_;
  bool appends_;
  bool has_new_form_ = false;
  bool has_warned_of_replacing_ = false;
  phase phase_ = phase::made;
  /// Those that were there at the start, by period, until it comes.
  std::map<std::string, std::vector<series_file>> found_files_;

  std::string period_;
  timestamp period_end_ = start_of_time;
  /// By partition, in this period.
  std::map<std::string, current_file> current_;
  std::size_t unwritten_bytes_ = 0;
  /// The partitions that have text to hand over at the end of the batch.
  std::vector<std::string> touched_;
  std::optional<named_row> named_;
};

duration roll_every_of(const stage_setup& setup) {
  if (!setup.values.has("roll_every")) return 0s;
  const duration every = setup.values.get<duration>("roll_every");
  const location& where = setup.values.where("roll_every");
  if (every < 1s || every % 1s != 0s) {
    throw user_error("'roll_every' must be a whole number of seconds, and at least 1s", where);
  }
  for (const stage_input& input : setup.inputs) {
    if (input.timed) continue;
    throw user_error("'roll_every' goes by event time, and " + in_quotes(input.name) + " has none",
                     where, "give its source a 'time' or an 'arrival_time', or use 'roll_bytes'");
  }
  return every;
}

void check_columnar_sink(const stage_setup& setup, const output_format& format) {
  const auto& path = setup.values.get<std::string>("path");
  const location& where = setup.values.where("path");
  if (compressor_for(path) != nullptr) {
    throw user_error(format.format.title + " is compressed within the file", where,
                     "name it " + in_quotes(uncompressed_name(path)) + ", and set 'compression'");
  }
  if (setup.options.checkpointed && is_streamed_output(path)) {
    throw user_error(fmt::format("{} cannot be written to {} in a run with checkpoints",
                                 format.format.title, output_name(path)),
                     where, "give a file's name");
  }
}

}  // namespace

std::vector<setting_spec> series_settings() {
  using type = setting_type;
  return {{"roll_every", type::duration, "Begins new files after each such span of event time."},
          {"roll_bytes", type::integer, "Begins a new file before one would grow larger."},
          {"partition_by", type::text_list, "The columns whose values choose a row's folder."}};
}

bool asks_for_series(const settings& values) {
  return std::ranges::any_of(series_settings(),
                             [&](const setting_spec& spec) { return values.has(spec.name); });
}

stage_plan plan_series_sink(const stage_setup& setup, const output_format& format) {
  const settings& values = setup.values;
  const auto& path = values.get<std::string>("path");
  const bool is_staged = is_columnar(format.format.name);
  if (is_staged) check_columnar_sink(setup, format);
  if (asks_for_series(values) &&
      (path == "-" || (path.starts_with("/dev/") && !path.starts_with("/dev/shm/")))) {
    throw user_error(output_name(path) + " cannot be cut into files", values.where("path"),
                     "give a file's name, or leave out roll_every, roll_bytes and partition_by");
  }
  std::vector<std::string> columns;
  if (values.has("partition_by")) columns = values.get<std::vector<std::string>>("partition_by");
  series_rules rules{.names = asks_for_series(values)
                                  ? series_names(path, columns, values.has("roll_every"))
                                  : series_names(path),
                     .format = format,
                     .compress = compressor_for(path),
                     .roll_every = roll_every_of(setup),
                     .where = values.where("path")};
  if (values.has("roll_bytes")) {
    const std::int64_t bytes = values.get<std::int64_t>("roll_bytes");
    if (bytes < 1) throw user_error("'roll_bytes' must be at least 1", values.where("roll_bytes"));
    rules.roll_bytes = static_cast<std::uint64_t>(bytes);
  }
  for (const stage_input& input : setup.inputs) {
    rules.partition_columns.push_back(listed_columns(values, "partition_by", input));
  }
  stage_plan plan;
  plan.make = [rules](const stage_context& context) {
    return std::make_unique<series_sink>(rules, context);
  };
  plan.take_over = [rules](const stage_context& /*context*/, std::unique_ptr<stage> previous) {
    dynamic_cast<series_sink&>(*previous).change_rules(rules);
    return previous;
  };
  plan.files_written = {rules.names.pattern()};
  plan.definition =
      (is_staged ? format.format.name + " " : "") + "files like " + plan.files_written.front();
  plan.description =
      "writes " + format.format.name + " to " + printable(plan.files_written.front());
  plan.identity.parts = {
      {state_part::kind::heading, stable_hash(format.make_writer(false)->form())}};
  plan.cost = sink_cost;
  return plan;
}

}  // namespace cep

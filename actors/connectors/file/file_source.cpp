#include "actors/connectors/file/file_source.hpp"

#include <chrono>
#include <cmath>
#include <filesystem>
#include <utility>

#include <fmt/core.h>

#include "actors/connectors/file/read_stage.hpp"
#include "actors/connectors/replay.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/inferred_schema_codec.hpp"
#include "libcep/operators/source/parse_stage.hpp"
#include "libcep/operators/source/text_settings.hpp"

namespace cep {
namespace {

using namespace std::chrono_literals;

/// A pipe's sample ends when it has been silent for the first, or flowing for the second.
constexpr duration sample_silence = 100ms;
constexpr duration sample_time = 500ms;

inferred_schema wait_for_sample(open_input& input) {
  input_file::wait_for(&input.file, std::nullopt);
  const auto deadline = std::chrono::steady_clock::now() + sample_time;
  for (bool hurried = false;;) {
    if (auto form = input.reader.sample(hurried)) return *std::move(form);
    const bool is_silent =
        !input_file::wait_for(&input.file, hurried ? std::nullopt : std::optional(sample_silence));
    hurried = !input.file.size() && (is_silent || std::chrono::steady_clock::now() >= deadline);
  }
}

/// Nothing for "max".
std::optional<double> speed_of(const settings& values) {
  std::string_view text = values.get<std::string>("speed");
  if (text == "max") return std::nullopt;
  const auto speed = parse_double(text.substr(0, text.size() - (text.ends_with('x') ? 1 : 0)));
  if (speed && std::isfinite(*speed) && *speed > 0) return speed;
  throw user_error("'speed' cannot be " + in_quotes(text), values.where("speed"),
                   R"(give a multiple of real time, such as "1x" or "10x", or "max")");
}

/// What planning finds out about a file, and keeps for the run.
class planned_file {
 public:
  explicit planned_file(const stage_setup& setup)
      : path_(setup.values.get<std::string>("path")),
        where_(setup.values.where("path")),
        options_(std::make_shared<const read_options>(
            read_options_of(setup, path_ == "-" ? "stdin" : path_))) {
    const std::string inferred = setup.learn([&] { return look(setup); });
    decoder in(inferred);
    is_finite_ = in.read<bool>();
    if (in.read<bool>()) form_ = read_inferred_schema(in);
  }

  const std::string& path() const { return path_; }
  const std::shared_ptr<const read_options>& options() const { return options_; }
  bool is_finite() const { return is_finite_; }
  inferred_schema form() const { return form_ ? *form_ : inferred_schema{options_->declared}; }

  /// A reload may open a look-up table again, and the file may have been edited since.
  std::unique_ptr<open_input> open_for_run() {
    auto input = open();
    if (!std::exchange(was_read_, true) || !input->file.size()) return input;
    input->form = wait_for_sample(*input);
    if (input->form->columns == form().columns) return input;
    throw user_error(in_quotes(path_) + " has to be read again, and its columns have changed",
                     where_, "give the source a new name");
  }

 private:
  std::string look(const stage_setup& setup) {
    std::error_code ignored;
    const auto type = std::filesystem::status(path_ == "-" ? "/dev/stdin" : path_, ignored).type();
    is_finite_ = type == std::filesystem::file_type::regular ||
                 (type == std::filesystem::file_type::not_found && path_ != "-");
    // A declared feed need not have begun, so a silent one holds up no other source.
    const bool is_feed = type == std::filesystem::file_type::fifo ||
                         type == std::filesystem::file_type::socket ||
                         type == std::filesystem::file_type::character;
    if (!options_->declares_all || !(is_feed || (path_ == "-" && !setup.will_run))) sample(setup);
    encoder out;
    out.write(is_finite_);
    out.write(form_.has_value());
    if (form_) write_inferred_schema(out, *form_);
    return out.finish();
  }

  std::unique_ptr<open_input> open() {
    auto input =
        sampled_ ? std::move(sampled_) : std::make_unique<open_input>(path_, where_, options_);
    input->form = form_;
    return input;
  }

  void sample(const stage_setup& setup) {
    const auto warn = setup.warn ? setup.warn : [](const diagnostic&) {};
    std::unique_ptr<open_input> input;
    try {
      input = open();
    } catch (const user_error& error) {
      if (setup.will_run || !options_->declares_all) throw;
      return warn(error.problems().front());
    }
    form_ = wait_for_sample(*input);
    for (const diagnostic& each : form_->warnings) warn(each);
    // A file can be read again, but what was taken from a pipe is to be had nowhere else.
    if (!input->file.size() || path_ == "-" || path_ == "/dev/stdin") sampled_ = std::move(input);
  }

  std::string path_;
  location where_;
  std::shared_ptr<const read_options> options_;
  bool is_finite_ = true;
  bool was_read_ = false;
  std::optional<inferred_schema> form_;
  std::unique_ptr<open_input> sampled_;
};

/// By its name alone, which is enough for a guess at the cost.
bool is_compressed(std::string_view path) {
  return path.ends_with(".gz") || path.ends_with(".zst");
}

stage_plan plan_reading(const std::shared_ptr<planned_file>& file, const time_rules& time) {
  const auto idle_timeout =
      time.idle_step > duration(0) ? std::optional(time.idle_step) : std::nullopt;
  return {.outputs = {{"chunks", chunk_schema()}},
          .make =
              [file, idle_timeout](const stage_context& context) {
                return make_read_stage(file->open_for_run(), idle_timeout, context);
              },
          .description = "read " + printable(file->options()->file) + " in chunks of whole records",
          .cost = is_compressed(file->path()) ? 130.0 : 10.0,
          .files_read = {file->path()},
          .definition = "read " + file->path(),
          .take_over = carry_on};
}

void add_replay(const std::string& name, double speed, bool sorts_all, named_stream& rows,
                graph& stages) {
  const auto paced = [&](const std::string& part, stream_id input) {
    return stream_id{
        stages.add({name + part, {input}, plan_replay(stages.columns(input), speed), 1, true})};
  };
  rows.id = paced(".replay", rows.id);
  // Rows in order of arrival are paced by the watermark, which stands still if all are sorted.
  rows.arrival_order = sorts_all ? rows.id : paced(".replay_arrivals", *rows.arrival_order);
}

void add_file_source(const stage_setup& setup, graph& stages) {
  const auto speed = speed_of(setup.values);
  const std::uint32_t parsers = parser_count_of(setup);
  const auto file = std::make_shared<planned_file>(setup);
  const inferred_schema form = file->form();
  time_rules time = time_rules_of(setup, *file->options(), form);
  if (speed && !time.column) {
    throw user_error(in_quotes(setup.name) + " has no event time to be replayed by",
                     setup.values.where("speed"), "name its time column with 'time'");
  }
  if (speed) time.is_guess = false;

  // A file read at full speed is soon done, and is not slowed for the sake of a reload.
  const bool fills_spares = speed || (!file->is_finite() && time.delay > duration(0));
  const stream_id chunks{stages.add({setup.name, {}, plan_reading(file, time)})};
  const stream_id parsed{stages.add({setup.name + ".parse",
                                     {chunks},
                                     plan_parsing(form, file->options(), fills_spares),
                                     parsers})};
  source_streams streams = add_ordering(
      stages, {setup.name, file->options()->file, parsed, true, time, file->is_finite()});
  if (speed) add_replay(setup.name, *speed, time.delay == delay_all, streams.rows, stages);
  name_source_streams(stages, setup.name, streams);
}

}  // namespace

source_type file_source_type() {
  std::vector<setting_spec> accepts = text_setting_specs();
  accepts.insert(accepts.begin(), {.name = "path",
                                   .type = setting_type::path,
                                   .description = "The file to read; \"-\" is standard input.",
                                   .required = true});
  accepts.push_back({"speed", setting_type::text,
                     "Replays at a multiple of event time, such as \"1x\" or \"10x\".",
                     std::string("max")});
  return {"file", "Reads CSV or JSON Lines, plain or compressed with gzip or zstd.",
          std::move(accepts), add_file_source};
}

}  // namespace cep

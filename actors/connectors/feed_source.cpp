#include "actors/connectors/feed_source.hpp"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <utility>

#include "actors/connectors/feed_stage.hpp"
#include "actors/connectors/rejected_file.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/chunk_reader.hpp"
#include "libcep/formats/inferred_schema_codec.hpp"
#include "libcep/operators/source/parse_stage.hpp"
#include "libcep/operators/source/text_settings.hpp"

namespace cep {
namespace {

using namespace std::chrono_literals;

/// A sample ends when the feed has been silent for the first, or flowing for the second.
constexpr duration feed_sample_silence = 100ms;
constexpr duration feed_sample_time = 500ms;
constexpr std::size_t max_feed_sample_bytes = std::size_t{16} << 20U;
/// How often time moves on in a silent feed that is timed by arrival.
constexpr duration arrival_tick = 100ms;

/// Waits for a feed's first rows, to learn its columns.
class feed_sampler {
 public:
  feed_sampler(open_feed& feed, const std::string& name, const stage_setup& setup)
      : feed_(feed), name_(name), setup_(setup) {}

  /// False if the topology will not run and there is no row yet.
  bool sample() {
    for (bool has_warned = false;;) {
      if (gather() && feed_.assembler.learn(feed_.taken)) return true;
      if (bytes_ > std::max(max_feed_sample_bytes, setup_.options.max_line_bytes)) {
        throw run_error(name_ + " sends no row that can be read");
      }
      if (!setup_.will_run) return false;
      if (std::exchange(has_warned, true)) continue;
      feed_.warn({"waiting for the first rows of " + name_ + " to learn its columns",
                  setup_.values.where(), "declare 'columns' to start at once"});
    }
  }

 private:
  /// Says whether anything came.
  bool gather() {
    if (!feed_.queue.wait_for_events(feed_sample_time)) return false;
    const auto deadline = std::chrono::steady_clock::now() + feed_sample_time;
    do {
      take();
    } while (bytes_ < max_feed_sample_bytes && std::chrono::steady_clock::now() < deadline &&
             feed_.queue.wait_for_events(feed_sample_silence));
    return true;
  }

  void take() {
    std::vector<feed_event> events;
    feed_.queue.take(events);
    for (feed_event& event : events) {
      if (event.kind == feed_event_kind::finished) throw run_error(event.text);
      if (event.kind == feed_event_kind::warning) {
        feed_.warn({event.text});
      } else {
        bytes_ += event.text.size();
        feed_.taken.push_back(std::move(event));
      }
    }
  }

  open_feed& feed_;
  const std::string& name_;
  const stage_setup& setup_;
  std::size_t bytes_ = 0;
};

/// What planning finds out about a feed, and keeps for the run.
class planned_feed {
 public:
  planned_feed(const stage_setup& setup, feed_plan plan)
      : plan_(std::move(plan)),
        options_(std::make_shared<const read_options>(read_options_of(setup, plan_.name))),
        form_{options_->declared} {
    if (options_->declares_all) return;
    const std::string inferred = setup.learn([&] { return look(setup); });
    decoder in(inferred);
    form_ = read_inferred_schema(in);
    preamble_ = in.read_text();
  }

  const feed_plan& plan() const { return plan_; }
  const std::shared_ptr<const read_options>& options() const { return options_; }
  const inferred_schema& form() const { return form_; }

  std::unique_ptr<open_feed> open(const feed_offsets& from = {}) {
    if (sampled_) return std::move(sampled_);
    auto feed = std::make_unique<open_feed>(plan_, options_, from);
    if (preamble_) feed->assembler.settle(form_, *preamble_);
    return feed;
  }

 private:
  std::string look(const stage_setup& setup) {
    if (!sample(setup)) {
      throw user_error(
          "the columns of " + in_quotes(setup.name) +
              " are not known until its rows arrive, so what reads it cannot be checked",
          setup.values.where(), "declare them with 'columns'");
    }
    encoder out;
    write_inferred_schema(out, sampled_->assembler.form());
    out.write_text(sampled_->assembler.preamble());
    return out.finish();
  }

  bool sample(const stage_setup& setup) {
    if (!setup.will_run && plan_.file.empty()) return false;
    sampled_ = open();
    sampled_->warn = setup.warn ? setup.warn : [](const diagnostic&) {};
    return feed_sampler(*sampled_, plan_.name, setup).sample();
  }

  feed_plan plan_;
  std::shared_ptr<const read_options> options_;
  inferred_schema form_;
  /// Set once the form has been inferred.
  std::optional<std::string> preamble_;
  std::unique_ptr<open_feed> sampled_;
};

/// As time_rules_of, with the time of arrival as one more column if it is asked for.
time_rules feed_time_rules(stage_setup setup, read_options options, inferred_schema form) {
  settings& values = setup.values;
  if (!values.has("arrival_time")) return time_rules_of(setup, options, form);
  const std::string name = values.get<std::string>("arrival_time");
  if (name.empty() || find_column(form.columns, name)) {
    throw user_error("'arrival_time' adds a column, and cannot name it " + in_quotes(name),
                     values.where("arrival_time"), "give a name that the feed does not use");
  }
  form.columns.push_back({name, data_type::timestamp});
  if (!values.has("time")) values.set("time", options.time_column = name);
  time_rules time = time_rules_of(setup, options, form);
  if (time.column == form.columns.size() - 1 && !values.has("idle_timeout")) {
    time.idle_step = arrival_tick;
  }
  return time;
}

/// Empty if they are not to be stored.
std::string rejected_path_of(const stage_setup& setup, bool is_replayable) {
  const settings& values = setup.values;
  const bool has_path = values.has("rejected_path");
  const bool keeps =
      values.has("keep_rejected") ? values.get<bool>("keep_rejected") : has_path || !is_replayable;
  if (has_path && (!keeps || values.get<std::string>("rejected_path") == "-")) {
    throw user_error(
        "'rejected_path' names a file, and needs 'keep_rejected' to be true",
        values.where("rejected_path"),
        "to see them elsewhere, give a sink the input " + in_quotes(setup.name + ".rejected"));
  }
  if (!keeps) return {};
  if (has_path) return values.get<std::string>("rejected_path");
  const std::filesystem::path topology = values.where().file ? values.where().file->name : "";
  std::string name = setup.name + ".rejected.jsonl";
  std::replace(name.begin(), name.end(), '/', '_');
  return topology.parent_path() / name;
}

stage_plan plan_feed_reading(const std::shared_ptr<planned_feed>& feed, feed_timing timing) {
  stage_plan plan{.outputs = {{"chunks", chunk_schema()}},
                  .make =
                      [feed, timing](const stage_context& context) {
                        return make_feed_stage(std::bind_front(&planned_feed::open, feed),
                                               feed->plan(), timing, context);
                      },
                  .description = "read " + feed->plan().name + " in chunks of whole records",
                  .cost = 8,
                  .definition = "feed " + feed->plan().name,
                  .take_over = carry_on,
                  .may_pause = feed->plan().is_replayable};
  if (!feed->plan().file.empty()) plan.files_read = {feed->plan().file};
  return plan;
}

void add_feed(const stage_setup& setup, const feed_plan& plan, graph& stages) {
  const std::uint32_t parsers = parser_count_of(setup);
  const std::string rejected_path = rejected_path_of(setup, plan.is_replayable);
  const auto feed = std::make_shared<planned_feed>(setup, plan);
  const time_rules time = feed_time_rules(setup, *feed->options(), feed->form());
  const bool is_stamped = setup.values.has("arrival_time");

  stage_plan reading = plan_feed_reading(feed, {time.idle_step, is_stamped});
  if (!rejected_path.empty()) reading.files_written = {rejected_path};
  const stream_id chunks{stages.add({setup.name, {}, std::move(reading)})};
  const bool rows_wait = time.delay > duration(0) || plan.has_partitions;
  stream_id parsed{stages.add({setup.name + ".parse",
                               {chunks},
                               plan_parsing(feed->form(), feed->options(), rows_wait),
                               parsers})};
  if (is_stamped) {
    const auto& name = setup.values.get<std::string>("arrival_time");
    parsed = {
        stages.add({setup.name + ".stamp", {parsed}, plan_stamping(stages.columns(parsed), name)})};
  }
  ordering_setup ordering{setup.name, plan.name, parsed, true, time, false};
  if (!rejected_path.empty()) ordering.keep_rejected = rejected_file(rejected_path);
  name_source_streams(stages, setup.name, add_ordering(stages, ordering));
}

}  // namespace

source_type feed_source_type(std::string name, std::string description,
                             std::vector<setting_spec> accepts,
                             std::function<feed_plan(const stage_setup&)> plan) {
  for (setting_spec& each : text_setting_specs()) {
    // These two are about the start of one file.
    if (each.name != "encoding" && each.name != "skip_lines") accepts.push_back(std::move(each));
  }
  accepts.insert(
      accepts.end(),
      {{"arrival_time", setting_type::text,
        "Adds a column of this name for when each row arrived; by default it is the event time."},
       {"keep_rejected", setting_type::boolean,
        "Whether rejected rows are stored; by default, if the feed cannot be read again."},
       {"rejected_path", setting_type::path,
        "Where they are stored; by default NAME.rejected.jsonl beside the topology."}});
  return {std::move(name), std::move(description), std::move(accepts),
          [plan = std::move(plan)](const stage_setup& setup, graph& stages) {
            add_feed(setup, plan(setup), stages);
          }};
}

}  // namespace cep

// Plans a source whose transport is a feed_reader.

#include <algorithm>
#include <filesystem>
#include <utility>

#include "actors/connectors/backfill/backfill_stage.hpp"
#include "actors/connectors/backfill/history.hpp"
#include "actors/connectors/credentials.hpp"
#include "actors/connectors/delivery_check.hpp"
#include "actors/connectors/feed_stage.hpp"
#include "actors/connectors/log/log_player.hpp"
#include "actors/connectors/partitioned_feed.hpp"
#include "actors/connectors/rejected_file.hpp"
#include "actors/connectors/sampled_input.hpp"
#include "cep/connector.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/format_choice.hpp"
#include "libcep/formats/inference.hpp"
#include "libcep/formats/schema_sampler.hpp"
#include "libcep/migration/source_rules.hpp"
#include "libcep/operators/source/instances/source_instances.hpp"
#include "libcep/operators/source/text_settings.hpp"
#include "libcep/state/stable_hash.hpp"
#include "libcep/topology/checkpoint_settings.hpp"

namespace cep {
namespace {

constexpr std::size_t max_bytes_without_row = std::size_t{16} << 20U;

/// The events that it looks at stay in the feed, for the run.
class sampled_feed final : public sampled_input {
 public:
  sampled_feed(open_feed& feed, const std::shared_ptr<const read_options>& options,
               const stage_setup& setup)
      : feed_(feed), name_(options->file), setup_(setup), sampler_(options, split_count::many) {}

  void warn(const diagnostic& problem) const {
    if (setup_.warn) setup_.warn(problem);
  }

  std::string_view sampled_bytes() const { return sampler_.bytes(); }

 private:
  bool wait(duration timeout) override { return feed_.wait_for_sample(timeout); }

  std::optional<inferred_schema> sample(bool hurried) override {
    for (const feed_event& event : feed_.take_sample()) take(event);
    const bool has_had_enough =
        bytes_ > std::max(max_bytes_without_row, setup_.options.max_line_bytes);
    return sampler_.conclude(hurried, {has_ended_ || has_had_enough});
  }

  void take(const feed_event& event) {
    if (event.kind == feed_event_kind::warning) return warn({event.text});
    // Each opening of the feed numbers its splits anew.
    if (event.kind == feed_event_kind::reopened) first_split_ += std::uint64_t{1} << 32U;
    if (event.kind == feed_event_kind::bytes)
      sampler_.add_bytes(first_split_ + event.split, event.text);
    if (event.kind == feed_event_kind::message) sampler_.add_message(event.text);
    if (event.kind == feed_event_kind::tagged_message) {
      decoder parts(event.text);
      parts.read_text();
      sampler_.add_message(parts.read_text());
    }
    has_ended_ = event.kind == feed_event_kind::finished;
    if (has_ended_ && !event.text.empty()) throw run_error(event.text);
    bytes_ += event.text.size();
  }

  bool keeps_waiting() override {
    if (setup_.will_run && !std::exchange(has_warned_, true)) {
      warn({"waiting for the first rows of " + name_ + " to learn its columns",
            setup_.values.where(), "declare 'columns' to start at once"});
    }
    return setup_.will_run;
  }

  open_feed& feed_;
  std::string name_;
  const stage_setup& setup_;
  schema_sampler sampler_;
  std::size_t bytes_ = 0;
  std::uint64_t first_split_ = 0;
  bool has_ended_ = false;
  bool has_warned_ = false;
};

std::optional<feed_log_rules> log_rules_of(const stage_setup& setup, const feed_plan& plan) {
  const auto checkpoints = checkpoint_settings_in(setup.values);
  if (!checkpoints) return std::nullopt;
  return feed_log_rules{feed_log_path(checkpoints->folder, setup.name), checkpoints->max_log_bytes,
                        plan.is_replayable ? stable_hash(plan.name) : 0, checkpoints->retain,
                        plan.is_replayable};
}

/// What planning finds out about a feed, and keeps for the run.
class planned_feed {
 public:
  planned_feed(const stage_setup& setup, feed_plan plan, const format_list& formats)
      : plan_(std::move(plan)),
        share_(setup.name.substr(owner_name(setup.name).size())),
        options_(std::make_shared<const read_options>(read_options_of(setup, plan_.name, formats))),
        logging_(log_rules_of(setup, plan_)),
        values_(setup.values),
        inferred_{options_->declared} {
    learned_.split = stable_hash(lasting_settings(setup.values));
    std::optional<std::string> recorded;
    if (const auto replayed = replayed_folder_in(setup.values)) {
      recorded_feed found =
          plan_recorded_feed(feed_log_path(*replayed, setup.name), std::move(plan_), learned_.split,
                             setup.values.where());
      plan_ = std::move(found.plan);
      values_.reset();
      recorded = std::move(found.inferred);
    }
    if (setup.values.has("history")) use_history(setup);
    if (options_->declares_all) return;
    learned_.text = setup.learn([&] { return recorded ? *recorded : look(setup); });
    decoder in(learned_.text);
    inferred_ = read_inferred_schema(in);
    preamble_ = in.read_text();
  }

  const feed_plan& plan() const { return plan_; }
  /// Tells one instance of a source from the others.
  const std::string& share() const { return share_; }
  const std::shared_ptr<const read_options>& options() const { return options_; }
  const inferred_schema& inferred() const { return inferred_; }
  const std::optional<file_set_setup>& history() const { return history_; }
  /// Null unless it has a log.
  std::shared_ptr<recovery_gate> gate() const { return logging_ ? gate_ : nullptr; }

  std::unique_ptr<stage> make_stage(const reader_timing& timing, const stage_context& context) {
    auto feed = sampled_ ? std::move(sampled_) : std::make_unique<open_feed>(plan_, logging_);
    auto assembler = std::make_unique<chunk_assembler>(
        options_, [warn = context.warn](const diagnostic& problem) { warn(in_one_line(problem)); },
        !plan_.metadata.empty());
    if (!options_->declares_all) assembler->settle(inferred_, preamble_);
    auto live = make_feed_stage({std::move(feed), std::move(assembler), learned_, timing,
                                 values_ ? credentials_of(*values_) : "", nullptr, gate_},
                                context);
    if (!history_) return live;
    return make_backfill_stage(make_file_set_stage(*history_, timing, context), std::move(live),
                               options_);
  }

  std::unique_ptr<stage> take_over(const stage_context& context,
                                   std::unique_ptr<stage> running) const {
    if (values_ && has_usable_certificate(*values_, context.warn)) {
      renew_credentials(live_stage_of(*running), plan_, credentials_of(*values_));
    }
    return running;
  }

 private:
  /// The files show the columns, so the feed need not have begun.
  void use_history(const stage_setup& setup) {
    history_ = plan_history(setup, *options_);
    inferred_.ambiguities = history_->set->inferred.ambiguities;
    if (options_->declares_all) return;
    inferred_ = history_->set->inferred;
    // The feed may have another.
    inferred_.layout.format.clear();
    read_options declaring = *options_;
    declaring.declared = inferred_.columns;
    declaring.declares_all = true;
    options_ = std::make_shared<const read_options>(std::move(declaring));
  }

  /// Where a sample ends is up to the clock, so a log keeps what came of it.
  std::string look(const stage_setup& setup) {
    if (!setup.will_run && plan_.file.empty()) return learned_of(from_schema(), {}, setup);
    sampled_ = std::make_unique<open_feed>(plan_, setup.will_run ? logging_ : std::nullopt);
    sampled_->start_sampling();
    feed_log* const log = sampled_->log();
    if (log == nullptr) return sample(setup);
    auto found = log->folder().end() > 0 ? log->folder().remembered() : std::nullopt;
    if (!found || found->split != learned_.split) {
      found = {feed_event_kind::inferred, learned_.split, sample(setup)};
      log->folder().remember(*found);
    }
    return found->text;
  }

  std::string sample(const stage_setup& setup) {
    sampled_feed input(*sampled_, options_, setup);
    auto inferred = from_schema();
    if (!inferred) inferred = input.await_schema();
    return learned_of(inferred, input.sampled_bytes(), setup);
  }

  /// Nothing unless its format has a schema that is known before any row.
  std::optional<inferred_schema> from_schema() const {
    if (binary_reader(*options_) == nullptr) return std::nullopt;
    inferred_schema inferred = infer_schema({}, *options_);
    return inferred.columns.empty() ? std::nullopt : std::optional(std::move(inferred));
  }

  static std::string learned_of(const std::optional<inferred_schema>& inferred,
                                std::string_view sample, const stage_setup& setup) {
    if (!inferred) refuse_unsampled(setup);
    if (setup.warn) std::ranges::for_each(inferred->warnings, setup.warn);
    encoder out;
    write_inferred_schema(out, *inferred);
    out.write_text(sample.substr(0, inferred->preamble_bytes));
    return out.finish();
  }

  [[noreturn]] static void refuse_unsampled(const stage_setup& setup) {
    throw user_error("the columns of " + in_quotes(setup.name) +
                         " are not known until its rows arrive, so what reads it cannot be checked",
                     setup.values.where(), "declare them with 'columns'");
  }

  feed_plan plan_;
  std::string share_;
  std::shared_ptr<const read_options> options_;
  std::optional<feed_log_rules> logging_;
  /// Nothing in a replay, which has no peer.
  std::optional<settings> values_;
  feed_event learned_{feed_event_kind::inferred};
  inferred_schema inferred_;
  std::string preamble_;
  std::unique_ptr<open_feed> sampled_;
  std::optional<file_set_setup> history_;
  std::shared_ptr<recovery_gate> gate_ = std::make_shared<recovery_gate>();
};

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

stage_plan plan_feed_reader(const std::shared_ptr<planned_feed>& feed,
                            const std::string& rejected_path, const reader_timing& timing) {
  stage_plan plan{
      .make = source_hooks{.make = std::bind_front(&planned_feed::make_stage, feed, timing),
                           .gate = feed->gate()},
      .cost = 8,
      .definition = "feed " + feed->plan().name + feed->share(),
      .may_pause = feed->plan().is_replayable};
  plan.take_over = std::bind_front(&planned_feed::take_over, feed);
  if (feed->plan().commits_offsets) plan.make = awaiting_delivery{std::move(plan.make)};
  if (!feed->plan().file.empty()) plan.files_read = {feed->plan().file};
  if (const auto& history = feed->history()) {
    for (const file_set::member& each : history->set->members)
      plan.files_read.push_back(history->files.path_of(each.listed));
  }
  if (!rejected_path.empty()) plan.files_written = {rejected_path};
  return plan;
}

using share_planner = std::function<feed_plan(const stage_setup&, partition_share)>;

/// One for each instance.
std::vector<feed_plan> plan_shares(stage_setup setup, const share_planner& plan) {
  const std::uint32_t instances = instance_count_of(setup.values);
  for (const char* key : {"history", "arrival_time"}) refuse_with_instances(setup.values, key);
  // A replay needs none of the peer's secrets.
  if (replayed_folder_in(setup.values)) setup.will_run = false;
  std::vector<feed_plan> shares;
  while (shares.size() < instances)
    shares.push_back(plan(setup, {static_cast<std::uint32_t>(shares.size()), instances}));
  return shares;
}

void add_feed(const share_planner& plan_share, const format_list& formats, const stage_setup& setup,
              graph& stages) {
  const std::vector<feed_plan> shares = plan_shares(setup, plan_share);
  const feed_plan& plan = shares.front();
  // No one instance is sure to get rows to learn them from.
  if (shares.size() > 1 && !read_options_of(setup, plan.name, formats).declares_all) {
    throw user_error("a feed with several instances has to declare its 'columns'",
                     setup.values.where("instances"));
  }
  const std::string rejected_path = rejected_path_of(setup, plan.is_replayable);
  // Each instance is a feed of its own, with a log under its own name.
  const auto feed_of = [&](std::uint32_t instance) {
    stage_setup own = setup;
    if (shares.size() > 1) own.name = instance_name(setup.name, instance);
    return std::make_shared<planned_feed>(own, shares[instance], formats);
  };
  const auto feed = feed_of(0);
  source_parts parts{.options = feed->options(),
                     .inferred = feed->inferred(),
                     .plan_reader = std::bind_front(plan_feed_reader, feed, rejected_path),
                     .has_partitions = plan.has_partitions,
                     .metadata = plan.metadata,
                     .may_merge = feed->history().has_value()};
  if (shares.size() > 1) parts.plan_instances = {parts.plan_reader};
  for (std::uint32_t i = 1; i < shares.size(); ++i)
    parts.plan_instances.emplace_back(std::bind_front(plan_feed_reader, feed_of(i), ""));
  if (!rejected_path.empty()) parts.keep_rejected = rejected_file(rejected_path);
  name_source_streams(stages, setup.name, add_source_stages(setup, parts, stages).streams);
}

source_connector connector_of(std::string name, std::string description,
                              std::vector<setting_spec> accepts, share_planner plan) {
  accepts.insert(
      accepts.end(),
      {history_setting(),
       {"arrival_time", setting_type::text,
        "Adds a column of this name for when each row arrived; by default it is the event time."},
       {"keep_rejected", setting_type::boolean,
        "Whether rejected rows are stored; by default, if the feed cannot be read again."},
       {"rejected_path", setting_type::path,
        "Where they are stored; by default NAME.rejected.jsonl beside the topology."}});
  return [name = std::move(name), description = std::move(description),
          accepts = std::move(accepts), plan = std::move(plan)](const format_list& formats) {
    std::vector<setting_spec> all = text_setting_specs(formats, accepts);
    // These two are about the start of one file.
    std::erase_if(all, [](const setting_spec& each) {
      return each.name == "encoding" || each.name == "skip_lines";
    });
    return source_type{name, description, std::move(all), std::bind_front(add_feed, plan, formats)};
  };
}

}  // namespace

source_connector feed_source_type(std::string name, std::string description,
                                  std::vector<setting_spec> accepts,
                                  std::function<feed_plan(const stage_setup&)> plan) {
  return connector_of(
      std::move(name), std::move(description), std::move(accepts),
      [plan = std::move(plan)](const stage_setup& setup, partition_share) { return plan(setup); });
}

source_connector partitioned_feed_type(std::string name, std::string description,
                                       std::vector<setting_spec> accepts, share_planner plan) {
  accepts.push_back(instances_setting());
  return connector_of(std::move(name), std::move(description), std::move(accepts), std::move(plan));
}

}  // namespace cep

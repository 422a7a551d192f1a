#include "actors/connectors/file/file_source.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <filesystem>
#include <set>
#include <utility>

#include <absl/strings/str_replace.h>

#include "actors/connectors/columnar/columnar_input.hpp"
#include "actors/connectors/feed_stage.hpp"
#include "actors/connectors/file/file_set_stage.hpp"
#include "actors/connectors/file/file_survey.hpp"
#include "actors/connectors/file/logged_pipe.hpp"
#include "actors/connectors/file/read_stage.hpp"
#include "actors/connectors/file/stored_file.hpp"
#include "actors/connectors/file/table_file.hpp"
#include "actors/connectors/log/log_folder.hpp"
#include "actors/connectors/log/log_player.hpp"
#include "actors/connectors/replay.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/compression/compressor.hpp"
#include "libcep/formats/inference.hpp"
#include "libcep/migration/source_rules.hpp"
#include "libcep/operators/source/metadata.hpp"
#include "libcep/operators/source/source_stages.hpp"
#include "libcep/operators/source/text_settings.hpp"
#include "libcep/state/stable_hash.hpp"
#include "libcep/topology/checkpoint_settings.hpp"
#include "libcep/topology/table_refresh.hpp"

namespace cep {
namespace {

/// Nothing for "max".
std::optional<double> speed_of(const settings& values) {
  std::string_view text = values.get<std::string>("speed");
  if (text == "max") return std::nullopt;
  const auto speed = parse_double(text.substr(0, text.size() - (text.ends_with('x') ? 1 : 0)));
  if (speed && std::isfinite(*speed) && *speed > 0) return speed;
  throw user_error("'speed' cannot be " + in_quotes(text), values.where("speed"),
                   R"(give a multiple of real time, such as "1x" or "10x", or "max")");
}

/// What an earlier run inferred of a pipe, if it has left a log. See feed_event_kind::inferred.
std::optional<feed_event> inferred_in_log(const stage_setup& setup) {
  const auto checkpoints = checkpoint_settings_in(setup.values);
  if (!checkpoints) return std::nullopt;
  const std::filesystem::path log = feed_log_path(checkpoints->folder, setup.name);
  std::error_code unknown;
  if (!std::filesystem::is_directory(log, unknown) || std::filesystem::is_empty(log, unknown))
    return std::nullopt;
  return log_folder(log).remembered();
}

inferred_schema schema_in(const feed_event& inferred) {
  decoder in(inferred.text);
  return read_inferred_schema(in);
}

/// Whether a pipe's whole numbers are BIGINT or NUMBER is up to how many its sample had, and a
/// column may have had no value there. So a run that resumes goes by its log.
void keep_logged_types(const schema& logged, inferred_schema& inferred) {
  for (const field& before : logged) {
    const auto index = find_column(inferred.columns, before.name);
    if (!index || !inferred.layout.columns[*index].inferred) continue;
    if (inferred.columns[*index].untyped || inferred.layout.columns[*index].was_empty)
      inferred.columns[*index] = before;
    data_type& type = inferred.columns[*index].type;
    const bool is_whole = type == data_type::bigint || type == number_type;
    const bool was_number = before.type == data_type::bigint || before.type == data_type::real ||
                            before.type == number_type;
    if ((is_whole && was_number) || (type == data_type::real && before.type == number_type))
      type = before.type;
  }
}

/// What planning finds out about a file, and keeps for the run.
class planned_file {
 public:
  planned_file(const stage_setup& setup, const format_list& formats)
      : path_(setup.values.get<std::string>("path")),
        where_(setup.values.where("path")),
        options_(std::make_shared<const read_options>(read_options_of(
            setup, path_ == "-" ? "stdin" : absl::StrReplaceAll(path_, {{"\n", ", "}}), formats))),
        settings_hash_(stable_hash(lasting_settings(setup.values))),
        instances_(instance_count_of(setup.values)),
        is_table_(refresh_of(setup.values).has_value()),
        has_several_(instances_ > 1) {
    if (const auto replayed = replayed_folder_in(setup.values)) {
      use_recording(feed_log_path(*replayed, setup.name));
      return;
    }
    const std::string learned = setup.learn(
        shared_look{[&](const std::string& question) {
                      return answer_survey(file_list(path_), *options_, where_, question);
                    },
                    [&](const instance_asker& ask) { return look(setup, ask); }});
    decoder in(learned);
    is_finite_ = in.read<bool>();
    if (in.read<bool>()) inferred_ = read_inferred_schema(in);
    // Release 0.1 learned no more.
    written_at_ = in.at_end() ? facts_of(path_).written_at : in.read<timestamp>();
    if (!in.at_end()) use_set(read_file_set(in), setup);
    if (const auto checkpoints = checkpoint_settings_in(setup.values); checkpoints && !is_finite_) {
      logging_ = {feed_log_path(checkpoints->folder, setup.name), checkpoints->max_log_bytes, 0,
                  checkpoints->retain, true};
    }
  }

  const std::string& path() const { return path_; }
  const std::shared_ptr<const read_options>& options() const { return options_; }
  bool is_finite() const { return is_finite_; }
  bool has_several() const { return has_several_; }
  timestamp written_at() const { return is_finite_ ? written_at_ : start_of_time; }

  std::uint32_t instances() const { return instances_; }

  std::vector<std::string> paths(std::uint32_t instance) const {
    if (!set_) return {path_};
    const file_list files(path_);
    std::vector<std::string> all;
    for (std::size_t i = 0; i < set_->members.size(); ++i) {
      if (set_->instance_of(i, files, instances_) == instance)
        all.push_back(files.path_of(set_->members[i].listed));
    }
    return all;
  }
  inferred_schema inferred() const {
    return inferred_ ? *inferred_ : inferred_schema{options_->declared};
  }

  std::unique_ptr<stage> make_stage(std::uint32_t instance, const reader_timing& timing,
                                    const stage_context& context) {
    if (set_) {
      // Only its own host can tell.
      const auto unread = instances_ > 1 ? unread_file(instance) : std::nullopt;
      if (unread) context.warn(in_one_line(*unread));
      return make_file_set_stage(
          {file_list(path_), set_for_run(), options_, where_, false, instance, instances_}, timing,
          context);
    }
    if (!logging_ && !given_plan_) return make_read_stage(open_for_run(), timing, context);
    inferred_schema recorded = inferred();
    // Declared columns have no layout until the first rows come.
    recorded.layout.columns.resize(recorded.columns.size());
    encoder columns;
    write_inferred_schema(columns, recorded);
    const feed_event learned{feed_event_kind::inferred, settings_hash_, columns.finish()};
    auto feed = std::make_unique<open_feed>(
        given_plan_ ? *given_plan_ : plan_logged_pipe(open_pipe(context), learned), logging_);
    return make_feed_stage({.feed = std::move(feed),
                            .assembler = std::make_unique<chunk_assembler>(options_, nullptr),
                            .inferred = learned,
                            .timing = timing,
                            .adopt = adopt_unlogged_pipe,
                            .gate = gate_},
                           context);
  }

  bool is_one_file() const {
    return is_finite_ && !has_several_ && path_ != "-" && path_ != "/dev/stdin";
  }
  /// Null unless it has a log.
  std::shared_ptr<recovery_gate> gate() const { return logging_ ? gate_ : nullptr; }

  /// It is asked only of a look-up table.
  std::uint64_t version(const std::stop_token& /*stop*/) {
    is_table_ = true;
    return version_.of(path_, options_->limits.checkpointed, where_);
  }

  /// A reload that changes its settings plans a pipe anew, and the input stays the one that is
  /// open.
  std::unique_ptr<stage> take_over(const stage_context& context, std::unique_ptr<stage> running) {
    follow_wanted_columns(*running, context);
    if (logging_ && !pipe_) given_plan_ = feed_plan_of(*running);
    return running;
  }

 private:
  void use_set(file_set learned, const stage_setup& setup) {
    const file_list files(path_);
    if (std::ranges::any_of(learned.members, [&](const file_set::member& each) {
          return each.listed.item >= files.items().size();
        })) {
      throw changed_source(setup.name, "'path'", where_);
    }
    inferred_ = learned.inferred;
    has_several_ = instances_ > 1 || !learned.is_lone_file(files);
    set_ = std::make_shared<const file_set>(std::move(learned));
    if (has_looked_ || !setup.will_run || !setup.warn || instances_ > 1) return;
    if (const auto unread = unread_file(0)) setup.warn(*unread);
  }

  /// A warning, if a file has come that this instance would have listed.
  std::optional<diagnostic> unread_file(std::uint32_t instance) const {
    const file_list files(path_);
    std::set<listed_file> known;
    for (const file_set::member& each : set_->members) known.insert(each.listed);
    for (const listed_file& each : files.list()) {
      if (each.item % instances_ != instance || known.contains(each) ||
          facts_of(files.path_of(each)).stamp.size == 0)
        continue;
      return diagnostic{in_quotes(files.path_of(each)) +
                            " is not among the files that the run began with, so it is not read",
                        where_, "to take up new files as they come, use type = \"follow\""};
    }
    return std::nullopt;
  }

  /// Nothing unless the path names several files or one that is columnar, or the source has several
  /// instances.
  std::optional<file_set> look_at_set(const stage_setup& setup, const instance_asker& ask) const {
    const file_list files(path_);
    const bool is_columnar_file =
        is_finite_ && path_ != "-" && !columnar_format_of_file(*options_).empty();
    if (!files.names_several() && !is_columnar_file && instances_ == 1) return std::nullopt;
    if (!setup.will_run && options_->declares_all && is_elsewhere(files)) return std::nullopt;
    file_set set = sample_file_set(files, *options_, where_, {files, instances_, ask});
    if (setup.warn) std::ranges::for_each(set.inferred.warnings, setup.warn);
    return set;
  }

  /// Whether the files of an instance may be on another host.
  bool is_elsewhere(const file_list& files) const {
    if (instances_ == 1) return files.list().empty();
    return std::ranges::any_of(
        files.items(), [](const std::string& item) { return file_list(item).list().empty(); });
  }

  void use_recording(const std::filesystem::path& log) {
    recorded_feed found =
        plan_recorded_feed(log, {.name = in_quotes(options_->file)}, settings_hash_, where_);
    if (!found.inferred) {
      throw user_error("a pipe can be replayed only as it was recorded", where_,
                       "give the source the format, columns and time that it had");
    }
    decoder in(*found.inferred);
    inferred_ = read_inferred_schema(in);
    given_plan_ = std::move(found.plan);
    is_finite_ = false;
  }

  /// It outlasts its stage, which is made again when the run has lost a node.
  std::shared_ptr<open_input> open_pipe(const stage_context& context) {
    if (pipe_ && !pipe_->has_ended()) return pipe_;
    context.warn(in_quotes(options_->file) +
                 " cannot be read again: a run that resumes goes through the feed log, and then "
                 "takes whatever the pipe gives as new rows");
    return pipe_ = open_for_run();
  }

  /// A look-up table may have been edited since it was sampled, by this run or an earlier one. Ask
  /// once for each reading.
  bool may_be_edited() { return std::exchange(was_read_, true) || (is_table_ && !has_looked_); }

  std::shared_ptr<const file_set> set_for_run() {
    if (!may_be_edited() || has_several_) return set_;
    return std::make_shared<const file_set>(
        sample_edited_file(path_, where_, *options_, inferred().columns));
  }

  std::unique_ptr<open_input> open_for_run() {
    auto input = open();
    if (!may_be_edited() || !input->file.size()) return input;
    return open_edited_file(path_, where_, options_, inferred().columns);
  }

  std::string look(const stage_setup& setup, const instance_asker& ask) {
    std::error_code ignored;
    const auto type = std::filesystem::status(path_ == "-" ? "/dev/stdin" : path_, ignored).type();
    is_finite_ = type == std::filesystem::file_type::regular ||
                 (type == std::filesystem::file_type::not_found && path_ != "-");
    // A declared feed need not have begun, so a silent one delays no other source.
    const bool is_feed = type == std::filesystem::file_type::fifo ||
                         type == std::filesystem::file_type::socket ||
                         type == std::filesystem::file_type::character;
    has_looked_ = true;
    const auto set = look_at_set(setup, ask);
    is_finite_ = is_finite_ || set || instances_ > 1;
    if (!is_finite_) logged_ = inferred_in_log(setup);
    if (!set && instances_ == 1 &&
        (!options_->declares_all || !(is_feed || (path_ == "-" && !setup.will_run))))
      sample(setup);
    encoder out;
    out.write(is_finite_);
    out.write(inferred_.has_value());
    if (inferred_) write_inferred_schema(out, *inferred_);
    out.write(facts_of(path_ == "-" ? "/dev/stdin" : path_).written_at);
    if (set) write_file_set(out, *set);
    return out.finish();
  }

  std::unique_ptr<open_input> open() {
    auto input =
        sampled_ ? std::move(sampled_) : std::make_unique<open_input>(path_, where_, options_);
    input->inferred = inferred_;
    // The rows of a run that resumes may all be in its log.
    if (logged_ && logged_->split == settings_hash_) input->if_blank = schema_in(*logged_);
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
    inferred_ = input->await_schema();
    if (logged_) keep_logged_types(schema_in(*logged_).columns, inferred_.value());
    for (const diagnostic& each : inferred_->warnings) warn(each);
    // A file can be read again, but what was taken from a pipe is to be had nowhere else.
    if (!input->file.size() || path_ == "-" || path_ == "/dev/stdin") sampled_ = std::move(input);
  }

  std::string path_;
  location where_;
  std::shared_ptr<const read_options> options_;
  std::uint64_t settings_hash_;
  std::uint32_t instances_;
  std::atomic<bool> is_table_;
  file_version version_;
  bool is_finite_ = true;
  bool was_read_ = false;
  bool has_looked_ = false;
  bool has_several_;
  timestamp written_at_ = start_of_time;
  std::shared_ptr<const file_set> set_;
  std::optional<inferred_schema> inferred_;
  std::unique_ptr<open_input> sampled_;
  /// These are for a pipe with checkpoints, and for one that is replayed.
  std::optional<feed_log_rules> logging_;
  std::optional<feed_event> logged_;
  std::shared_ptr<open_input> pipe_;
  std::optional<feed_plan> given_plan_;
  std::shared_ptr<recovery_gate> gate_ = std::make_shared<recovery_gate>();
};

stage_plan plan_file_reader(const std::shared_ptr<planned_file>& file, std::uint32_t instance,
                            const reader_timing& timing) {
  source_hooks hooks{.make = std::bind_front(&planned_file::make_stage, file, instance, timing),
                     .gate = file->gate()};
  if (file->is_one_file()) hooks.version = std::bind_front(&planned_file::version, file);
  const std::string share = file->instances() > 1 ? "\nshare " + std::to_string(instance) : "";
  return {.make = std::move(hooks),
          // The name is enough for a guess.
          .cost = compressor_for(file->path()) != nullptr ? 130.0 : 10.0,
          .files_read = file->paths(instance),
          .definition = "read " + file->path() + share,
          .take_over = std::bind_front(&planned_file::take_over, file)};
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

void check_refresh(const stage_setup& setup, const planned_file& file) {
  const location& where = setup.values.where("refresh");
  if (!file.is_one_file()) throw user_error("'refresh' needs one regular file", where);
  if (std::ranges::any_of(file.inferred().columns, &field::untyped)) {
    throw user_error(in_quotes(file.path()) + " has no rows yet to infer its types from", where,
                     "declare its 'columns'");
  }
}

void add_file_source(const format_list& formats, const stage_setup& setup, graph& stages) {
  const auto speed = speed_of(setup.values);
  metadata_columns(setup.values, {"file", "line"});
  // The first goes by one clock, and the second by the first times of all the files.
  for (const char* key : {"max_ahead", "year"}) refuse_with_instances(setup.values, key);
  const auto file = std::make_shared<planned_file>(setup, formats);
  if (setup.values.has("refresh")) check_refresh(setup, *file);
  if (setup.values.has("arrival_time") && file->is_finite() && setup.will_run) {
    throw user_error("the rows of a file have no time of arrival",
                     setup.values.where("arrival_time"),
                     "leave 'arrival_time' out, or read a pipe, or use type = \"follow\"");
  }
  source_parts parts{.options = file->options(),
                     .inferred = file->inferred(),
                     .plan_reader = std::bind_front(plan_file_reader, file, 0),
                     .is_finite = file->is_finite(),
                     .is_paced = speed.has_value(),
                     .may_merge = file->has_several(),
                     .written_at = file->written_at()};
  for (std::uint32_t i = 0; file->instances() > 1 && i < file->instances(); ++i)
    parts.plan_instances.emplace_back(std::bind_front(plan_file_reader, file, i));
  auto [streams, time] = add_source_stages(setup, parts, stages);
  if (speed) add_replay(setup.name, *speed, time.delay == delay_all, streams.rows, stages);
  name_source_streams(stages, setup.name, streams);
}

}  // namespace

source_type file_source_type(const format_list& formats) {
  return {"file", "Reads files or a pipe, plain or compressed with gzip or zstd.",
          text_setting_specs(
              formats, {{.name = "path",
                         .type = setting_type::path,
                         .description =
                             "A file, a glob, a folder or a list of them; \"-\" is standard input.",
                         .required = true,
                         .takes_list = true},
                        instances_setting(),
                        metadata_setting(),
                        refresh_setting(),
                        {"arrival_time", setting_type::text,
                         "For a pipe: adds a column of this name for when each row arrived."},
                        {"speed", setting_type::text,
                         "Replays at a multiple of event time, such as \"1x\" or \"10x\".",
                         std::string("max")}}),
          std::bind_front(add_file_source, formats)};
}

}  // namespace cep

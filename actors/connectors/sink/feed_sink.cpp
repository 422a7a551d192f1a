// The settings that all feed sinks have, and their plans.

#include "actors/connectors/sink/feed_sink.hpp"

#include <utility>

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "actors/connectors/peer_settings.hpp"
#include "actors/connectors/sink/feed_sink_stage.hpp"
#include "actors/connectors/sink/keyed_changes.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/operators/sink/sink_format.hpp"
#include "libcep/topology/source_memory.hpp"

namespace cep {
namespace {

using namespace std::chrono_literals;

constexpr duration longest_timeout = 24h * 365;

/// Differs if any setting does, but for those that the topology adds.
std::size_t digest_of(const settings& values, const std::vector<setting_spec>& specs) {
  std::string all;
  const auto add = [&]<class T>(const T& held) {
    if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      all += absl::StrJoin(held, "\t");
    } else if constexpr (std::is_same_v<T, duration>) {
      all += to_string(held);
    } else {
      all += fmt::format("{}", held);
    }
  };
  for (const setting_spec& spec : specs) {
    all += '\n';
    if (const setting_value* given = values.find(spec.name)) std::visit(add, *given);
  }
  return std::hash<std::string>()(all);
}

duration timeout_of(const settings& values) {
  if (values.was_set("patience") && values.was_set("timeout")) {
    throw user_error("'patience' is another name for 'timeout', so give only one of them",
                     values.where("patience"));
  }
  const std::string_view name = values.was_set("patience") ? "patience" : "timeout";
  const duration timeout = values.get<duration>(name);
  if (timeout >= 100ms && timeout <= longest_timeout) return timeout;
  throw user_error(in_quotes(name) + " must be from 100ms to 365d", values.where(name));
}

std::size_t max_backlog_bytes_of(const settings& values) {
  const std::int64_t bytes = values.get<std::int64_t>("max_backlog_bytes");
  if (bytes >= 1 && bytes <= std::int64_t{1} << 30U) return static_cast<std::size_t>(bytes);
  throw user_error("'max_backlog_bytes' must be from 1 to 1073741824",
                   values.where("max_backlog_bytes"));
}

void add_sending_settings(sink_abilities can, std::vector<setting_spec>& specs) {
  using type = setting_type;
  specs.insert(
      specs.end(),
      {{"timeout", type::duration,
        "At the end, the run fails if nothing can be delivered for so long.", duration(30s)},
       {"patience", type::duration, "Another name for 'timeout'."},
       {"max_backlog_bytes", type::integer,
        "So much may wait for a peer that is down before the sources are slowed.",
        std::int64_t{64} << 20U}});
  if (can.tells_refusals) {
    specs.push_back({.name = "on_refusal",
                     .description = "Whether a row that the peer refuses for good fails the run, "
                                    "or goes to SINK.rejected.",
                     .fallback = std::string("fail"),
                     .choices = {"fail", "skip"}});
  }
  if (can.has_topics) {
    for (setting_spec& spec : specs) spec.required = spec.required && spec.name != "topic";
    specs.push_back({"topic_column", type::text, "The column that holds each row's topic."});
  }
  if (can.has_keys)
    specs.push_back({"key", type::text_list,
                     "The columns of each row's key. Changes become upserts and deletions."});
}

stage_plan plan_feed_sink(stage_setup setup, const sink_client_plan& peer,
                          const format_list& formats, std::size_t digest, sink_abilities can) {
  const settings& values = setup.values;
  if (can.has_topics && !values.has("topic") && !values.has("topic_column")) {
    throw user_error("the sink " + in_quotes(setup.name) + " has no 'topic'", values.where(),
                     "name one, or name the column that holds each row's with 'topic_column'");
  }
  const bool skips = can.tells_refusals && values.get<std::string>("on_refusal") == "skip";
  std::vector<bool> are_changes =
      can.has_keys ? take_op_columns(setup) : std::vector<bool>(setup.inputs.size());
  std::vector<address_columns> addresses = find_address_columns(setup, can);
  const bool has_own_format = can.own_format != nullptr;
  const feed_sink_rules rules{
      {peer, timeout_of(values), max_backlog_bytes_of(values), skips, digest},
      choose_output_format(formats, setup,
                           has_own_format ? formats[0].name : text_or_empty(values, "format")),
      formats,
      std::move(addresses),
      can,
      !may_get_other_rows(values),
      std::move(are_changes)};
  // A format that cannot be cut into rows says so here, and not in the middle of a reload.
  rules.format.format.writer->make_framer(rules.format.request);
  stage_plan plan = plan_feed_sink_stage(rules);
  // Checkpoints of format 1 hold these words.
  plan.definition = "rows for a courier of " + setup.name;
  // No other type of sink could deliver the rows that it holds.
  if (has_own_format) plan.definition += " as " + formats[0].title;
  plan.description = "sends " + rules.format.format.name + " to " + peer.name;
  return plan;
}

}  // namespace

sink_connector feed_sink_type(std::string name, std::string description,
                              std::vector<setting_spec> accepts,
                              std::function<sink_client_plan(const stage_setup&)> plan,
                              sink_abilities can) {
  add_sending_settings(can, accepts);
  return [name = std::move(name), description = std::move(description),
          accepts = std::move(accepts), plan = std::move(plan), can](format_list formats) {
    std::vector<setting_spec> all = accepts;
    if (can.own_format != nullptr) {
      formats = {can.own_format()};
    } else {
      add_writing_settings(formats, all);
    }
    return stage_type{name, description, all,
                      [all, formats, plan, can](const stage_setup& setup) {
                        return plan_feed_sink(setup, plan(setup), formats,
                                              digest_of(setup.values, all), can);
                      },
                      true};
  };
}

sink_connector feed_sink_type(std::string name, std::string description,
                              std::vector<setting_spec> accepts,
                              std::function<sink_client_plan(const stage_setup&)> plan) {
  return feed_sink_type(std::move(name), std::move(description), std::move(accepts),
                        std::move(plan), {});
}

}  // namespace cep

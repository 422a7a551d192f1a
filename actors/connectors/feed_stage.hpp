// The first stage of a feed, which turns the events of an open feed into chunks.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/connectors/open_feed.hpp"
#include "actors/connectors/source_hooks.hpp"
#include "libcep/formats/chunk_assembler.hpp"
#include "libcep/operators/source/source_stages.hpp"

namespace cep {

struct feed_stage_setup {
  std::unique_ptr<open_feed> feed;
  std::unique_ptr<chunk_assembler> assembler;
  /// The event that tells a log how the feed is read.
  feed_event inferred;
  reader_timing timing;
  /// Differs if the feed's credentials do.
  std::string credentials;
  /// Gives the events that are still to be handled, if the entry was saved by another kind of
  /// stage.
  std::optional<std::vector<feed_event>> (*adopt)(decoder& entry) = nullptr;
  std::shared_ptr<recovery_gate> gate = std::make_shared<recovery_gate>();
};

std::unique_ptr<stage> make_feed_stage(feed_stage_setup setup, const stage_context& context);

/// Has such a stage receive from now on, though it is not yet resumed.
void start_feed(stage& made);
const feed_plan& feed_plan_of(const stage& running);
/// Has such a stage open its feed anew by this plan, unless it has these credentials already.
void renew_credentials(stage& running, const feed_plan& plan, const std::string& credentials);

}  // namespace cep

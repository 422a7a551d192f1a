#include "apps/tuning/hash_sink.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include <fmt/core.h>
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include "libcep/operators/sink/sink_format.hpp"
#include "libcep/operators/sink/sink_stage.hpp"
#include "libcep/topology/stand_ins.hpp"

namespace cep {
namespace {

constexpr std::string_view hash_note_start = "XXH3 hash ";
constexpr std::string_view hash_note_middle = " of ";
constexpr std::size_t hash_digits = 16;

std::string hash_text(XXH64_hash_t hash) { return fmt::format("{:016x}", hash); }

class hash_stage final : public interleaved_stage {
 public:
  explicit hash_stage(std::unique_ptr<row_writer> writer) : writer_(std::move(writer)) {
    XXH3_64bits_reset(&hash_);
    writer_->begin(text_);
  }

  void on_batches(std::span<const batch> inputs, std::span<const row_run> runs,
                  emitter& /*out*/) override {
    writer_->write(inputs, runs, text_);
    absorb();
  }

  void on_end(timestamp /*last*/, emitter& /*out*/) override {
    writer_->end(text_);
    absorb();
  }

  /// A hash under way has no portable form, so after a load it covers only what follows.
  void load(decoder& /*entry*/) override { is_partial_ = true; }
  void save(state_writer& out) const override { out.shared(); }

  stage_report report() const override {
    return {.notes = {fmt::format("{}{}{}{} bytes{}", hash_note_start,
                                  hash_text(XXH3_64bits_digest(&hash_)), hash_note_middle, bytes_,
                                  is_partial_ ? ", since the last reload or resume" : "")}};
  }

 private:
  void absorb() {
    if (text_.empty()) return;
    XXH3_64bits_update(&hash_, text_.data(), text_.size());
    bytes_ += text_.size();
    text_.clear();
  }

  XXH3_state_t hash_{};
  std::unique_ptr<row_writer> writer_;
  buffer<char> text_;
  std::uint64_t bytes_ = 0;
  bool is_partial_ = false;
};

stage_plan plan_hash_sink(const format_list& formats, const stage_setup& setup) {
  const std::string format = setup.values.get<std::string>("format");
  const bool is_name = std::any_of(formats.begin(), formats.end(),
                                   [&](const format_type& each) { return each.name == format; });
  const output_format chosen = is_name ? choose_output_format(formats, setup, format)
                                       : choose_output_format(formats, setup, {}, "." + format);
  const auto make = [chosen](const stage_context& /*context*/) {
    return std::make_unique<hash_stage>(chosen.make_writer(false));
  };
  // The cost is that of the sinks that it stands in for, so that it is placed as they are.
  return {.make = make,
          .description = "hashes " + format,
          .cost = sink_cost,
          .definition = "hash of " + format};
}

}  // namespace

sink_connector hash_sink_type() {
  return [](const format_list& formats) {
    std::vector<setting_spec> accepts;
    add_writing_settings(formats, accepts);
    // With no file to name, `format` may be an ending, such as "tsv".
    std::vector<std::string>& choices = accepts.front().choices;
    for (const format_type& each : formats) {
      for (const std::string& ending : each.endings) {
        if (each.writer && ending.substr(1) != each.name) choices.push_back(ending.substr(1));
      }
    }
    accepts.front().fallback = find_output_format(formats, {}).format.name;
    return as_stand_in({"hash",
                        "Formats rows, and gives only a hash of the bytes in the closing summary.",
                        std::move(accepts), std::bind_front(plan_hash_sink, formats), true});
  };
}

output_digest digest_of(const run_result& result) {
  std::map<std::string, std::string> hashes;
  output_digest digest;
  for (const owner_report& owner : result.reports) {
    for (const std::string& note : owner.report.notes) {
      if (!note.starts_with(hash_note_start)) continue;
      hashes[owner.name] = note.substr(hash_note_start.size(), hash_digits);
      digest.bytes +=
          std::stoull(note.substr(hash_note_start.size() + hash_digits + hash_note_middle.size()));
    }
  }
  for (const auto& each : hashes) digest.hash += each.second;
  if (hashes.size() != 1) {
    digest.hash = hash_text(XXH3_64bits(digest.hash.data(), digest.hash.size()));
  }
  return digest;
}

}  // namespace cep

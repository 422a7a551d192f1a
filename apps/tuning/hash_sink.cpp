#include "apps/tuning/hash_sink.hpp"

#include <map>
#include <memory>
#include <utility>

#include <fmt/core.h>
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include "libcep/operators/sink/sink_stage.hpp"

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

stage_plan plan_hash_sink(const stage_setup& setup) {
  const std::string format = setup.values.get<std::string>("format");
  const csv_style style{format == "tsv" ? '\t' : ',', setup.values.get<bool>("guard_formulas")};
  if (style.guard_formulas && format != "csv" && format != "tsv") {
    throw user_error("'guard_formulas' applies to CSV, and this sink's format is " + format,
                     setup.values.where("guard_formulas"));
  }
  if (format != "jsonl") require_same_columns(setup.inputs, format);
  std::vector<schema> inputs;
  inputs.reserve(setup.inputs.size());
  for (const stage_input& input : setup.inputs) inputs.push_back(input.columns);
  const auto make = [format, style, inputs](const stage_context& /*context*/) {
    if (format == "jsonl") return std::make_unique<hash_stage>(make_json_lines_writer(inputs));
    return std::make_unique<hash_stage>(format == "table" ? make_table_writer(inputs.front(), false)
                                                          : make_csv_writer(inputs.front(), style));
  };
  // The cost is that of the sinks that it stands in for, so that it is placed as they are.
  return {.make = make,
          .description = "hashes " + format,
          .cost = plan_sink({}).cost,
          .definition = "hash of " + format};
}

}  // namespace

stage_type hash_sink_type() {
  return {.name = "hash",
          .description = "Formats rows, and gives only a hash of the text in the closing summary.",
          .accepts = {{.name = "format",
                       .description = "How rows are written.",
                       .fallback = std::string("jsonl"),
                       .choices = {"jsonl", "csv", "tsv", "table"}},
                      {.name = "guard_formulas",
                       .type = setting_type::boolean,
                       .description = "As for a file.",
                       .fallback = false}},
          .plan = plan_hash_sink};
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

#include "tests/golden/golden_source.hpp"

#include <algorithm>
#include <utility>

#include "libcep/formats/chunk_reader.hpp"
#include "libcep/operators/source/metadata.hpp"
#include "libcep/operators/source/source_stages.hpp"
#include "libcep/operators/source/text_settings.hpp"

namespace cep::test {
namespace {

/// Gives a line, then says that there is nothing more for now. The header comes in one piece with
/// any title above it.
class line_source final : public byte_source {
 public:
  line_source(std::string_view text, std::size_t header_bytes)
      : rest_(text), body_bytes_(text.size() - std::min(header_bytes, text.size())) {}

  std::optional<std::size_t> read(std::span<char> into) override {
    if (std::exchange(rests_, false)) return 0;
    if (rest_.empty()) return std::nullopt;
    const std::size_t line = std::min(rest_.find('\n'), rest_.size() - 1) + 1;
    const std::size_t count = rest_.copy(into.data(), std::min(line, into.size()));
    rest_.remove_prefix(count);
    rests_ = count == line && rest_.size() <= body_bytes_;
    return count;
  }

 private:
  std::string_view rest_;
  std::size_t body_bytes_;
  bool rests_ = false;
};

class chunk_source final : public source_reader {
 public:
  explicit chunk_source(std::vector<batch> chunks) : chunks_(std::move(chunks)) {}

  void on_batch(std::size_t /*input*/, const batch& /*rows*/, emitter& /*out*/) override {}
  void set_stamped(bool /*is_stamped*/) override {}
  void on_stop() override { next_ = chunks_.size(); }
  pending_work pending() const override {
    return next_ < chunks_.size() ? pending_work::ready : pending_work::none;
  }
  void resume(emitter& out) override { out.emit(0, chunks_[next_++]); }
  position frontier(std::size_t /*output*/, position /*input*/) const override { return {}; }

  void save(state_writer& out) const override { out.shared().write(next_); }
  void load(decoder& entry) override { next_ = entry.read<std::size_t>(); }

 private:
  std::vector<batch> chunks_;
  std::size_t next_ = 0;
};

const golden_input& find_input(const golden_case& test, const settings& values) {
  for (const auto& each : test.inputs) {
    if (each.second.file == values.get<std::string>("path")) return each.second;
  }
  throw user_error("the case has no such input", values.where("path"));
}

void add_source(const golden_input& input, bool by_line, const stage_setup& setup, graph& stages) {
  const auto options = std::make_shared<const read_options>(read_options_of(setup, input.file));
  const inferred_schema form =
      chunk_reader(bytes_in_memory(input.text), options).sample(false).value();
  for (const diagnostic& each : form.warnings) setup.warn(each);
  chunk_reader reader(by_line ? std::make_unique<line_source>(input.text, form.preamble_bytes)
                              : bytes_in_memory(input.text),
                      options);
  reader.start(form, 0);
  std::vector<batch> chunks;
  while (!reader.ended()) {
    if (auto chunk = reader.next()) chunks.push_back(*std::move(chunk));
  }
  const auto make = [chunks](const stage_context&) {
    return std::make_unique<chunk_source>(chunks);
  };
  const source_parts parts{
      .options = options,
      .inferred = form,
      .plan_reader = [make](const reader_timing&) { return stage_plan{.make = make}; },
      .is_finite = !input.live};
  name_source_streams(stages, setup.name, add_source_stages(setup, parts, stages).streams);
}

}  // namespace

source_type golden_source_type(const golden_case& test, bool by_line) {
  std::vector<setting_spec> accepts = text_setting_specs();
  accepts.push_back(metadata_setting());
  accepts.push_back({.name = "path", .type = setting_type::path, .required = true});
  return {"file", "", std::move(accepts),
          [&test, by_line](const stage_setup& setup, graph& stages) {
            add_source(find_input(test, setup.values), by_line, setup, stages);
          }};
}

}  // namespace cep::test

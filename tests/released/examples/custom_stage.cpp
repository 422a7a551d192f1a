// A stage of one's own: a dead-band filter, which passes a sensor's reading only when it has moved
// far enough from the last one passed. It has a setting and state, and runs on several actors.
#include <cmath>
#include <iostream>
#include <map>

#include <cep/cep.hpp>

namespace {

using type = cep::data_type;

class dead_band final : public cep::stage {
 public:
  dead_band(std::size_t sensor, std::size_t level, double width)
      : sensor_(sensor), level_(level), width_(width) {}

  void on_batch(std::size_t /*input*/, const cep::batch& rows, cep::emitter& out) override {
    const cep::column& sensors = rows.column_at(sensor_);
    const cep::column& levels = rows.column_at(level_);
    cep::buffer<cep::row_index> kept;
    for (const cep::row_index row : rows.rows()) {
      if (sensors.is_null(row) || levels.is_null(row)) continue;
      const double level = levels.reals()[row];
      const auto [last, is_first] = passed_.try_emplace(sensors.integers()[row], level);
      if (!is_first && std::abs(level - last->second) < width_) continue;
      last->second = level;
      kept.push_back(row);
    }
    out.emit(0, rows.select(kept.share()));
  }

  // State is filed by key, so that another number of instances can load it.
  void save(cep::state_writer& out) const override {
    for (const auto& [sensor, level] : passed_) {
      cep::encoder& entry = out.keyed(cep::partition_key_of(sensor));
      entry.write(sensor);
      entry.write(level);
    }
  }

  void load(cep::decoder& entry) override {
    const auto sensor = entry.read<std::int64_t>();
    passed_[sensor] = entry.read<double>();
  }

  std::size_t state_bytes() const override { return passed_.size() * 64; }

 private:
  std::size_t sensor_;
  std::size_t level_;
  double width_;
  std::map<std::int64_t, double> passed_;
};

cep::stage_plan plan_dead_band(const cep::stage_setup& setup) {
  if (setup.inputs.size() != 1) throw cep::user_error("a dead band takes one input");
  const cep::stage_input& input = setup.inputs.front();
  const std::size_t sensor = input.require("sensor", type::bigint);
  const std::size_t level = input.require("level", type::real);
  const double width = setup.values.get<double>("width");
  return {.outputs = {{"rows", input.columns, cep::tie_source::inherited}},
          .make =
              [=](const cep::stage_context&) {
                return std::make_unique<dead_band>(sensor, level, width);
              },
          .spread = cep::distribution::keyed,
          .keys = {{sensor}}};
}

}  // namespace

int main() {
  cep::engine engine;
  engine.types().add_stage({.name = "dead_band",
                            .description = "Passes a reading when it has moved far enough.",
                            .accepts = {{"width", cep::setting_type::real, "How far.", 1.0}},
                            .plan = plan_dead_band});

  const auto readings =
      engine.add_stream("readings", {{"ms"}, {"sensor"}, {"level", type::real}}, {.time = "ms:ms"});
  engine.add_stage("moves", "dead_band",
                   {{"input", "readings"}, {"width", "0.5"}, {"instances", "2"}});
  engine.add_sink("out", "file", {{"input", "moves"}, {"path", "-"}, {"format", "csv"}});

  engine.start();
  readings.push(0, 1, 20.0);
  readings.push(0, 2, 35.0);
  readings.push(10, 1, 20.25);
  readings.push(10, 2, 34.0);
  readings.push(20, 1, 20.5);
  readings.push(20, 2, 34.25);
  const cep::run_result result = engine.finish();

  for (const std::string& failure : result.failures) std::cerr << failure << '\n';
  return result.succeeded() ? 0 : 1;
}

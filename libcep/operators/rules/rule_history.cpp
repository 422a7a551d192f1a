#include "libcep/operators/rules/rule_history.hpp"

#include <algorithm>

#include "libcep/state/batch_encoding.hpp"

namespace cep::rule_sets {
namespace {

void write_past_rule(encoder& out, const past_rule& past) {
  out.write_text(past.name);
  out.write(past.matches);
  out.write_count(past.states.size());
  for (const auto& [step, number] : past.states) {
    out.write(step);
    out.write(number);
  }
}

past_rule read_past_rule(decoder& in) {
  past_rule past{read_string(in), in.read<std::uint64_t>()};
  for (std::size_t left = in.read_count(); left > 0; --left) {
    const auto step = in.read<std::uint64_t>();
    past.states.emplace_back(step, in.read<std::uint32_t>());
  }
  return past;
}

void write_catch_up(encoder& out, const rule_catch_up& due) {
  write_list(out, due.rules, write_string);
  out.write(due.seen.until);
  out.write_array<std::uint64_t>(due.seen.ties);
  write_list(out, due.missed, write_batch);
}

rule_catch_up read_catch_up(decoder& in) {
  rule_catch_up due{read_list(in, read_string)};
  due.seen.until = in.read<timestamp>();
  due.seen.ties = in.read_array<std::uint64_t>();
  due.missed = read_list(in, read_batch);
  decoder::expect(!due.rules.empty());
  return due;
}

}  // namespace

const std::vector<std::string>& past_state::saved() {
  if (unsaved == nullptr) return entries;
  state_writer writer;
  std::exchange(unsaved, nullptr)->save(writer);
  std::vector<state_entry> written = writer.finish();
  std::stable_partition(written.begin(), written.end(),
                        [](const state_entry& each) { return !each.key; });
  for (state_entry& each : written) entries.push_back(std::move(each.bytes));
  return entries;
}

void write_history(encoder& out, rule_history past) {
  out.write(past.rows);
  out.write(past.rejected);
  write_list(out, past.rules, write_past_rule);
  out.write_count(past.states.size());
  for (; !past.states.empty(); past.states.erase(past.states.begin())) {
    out.write(past.states.begin()->first);
    write_list(out, past.states.begin()->second.saved(), write_string);
  }
  if (!past.catch_ups.empty()) write_list(out, past.catch_ups, write_catch_up);
}

rule_history read_history(decoder& in) {
  rule_history past{in.read<std::uint64_t>(), in.read<std::uint64_t>(),
                    read_list(in, read_past_rule)};
  for (std::size_t left = in.read_count(); left > 0; --left) {
    past_state& state = past.states[in.read<std::uint32_t>()];
    state.entries = read_list(in, read_string);
  }
  if (!in.at_end()) past.catch_ups = read_list(in, read_catch_up);
  for (const past_rule& each : past.rules) {
    for (const auto& held : each.states) decoder::expect(past.states.contains(held.second));
  }
  return past;
}

}  // namespace cep::rule_sets

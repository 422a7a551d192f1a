#include "libcep/operators/changes/changes_stage.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "libcep/operators/changes/change_output.hpp"
#include "libcep/operators/changes/tracked_groups.hpp"
#include "libcep/operators/closing_key.hpp"
#include "libcep/operators/held_rows.hpp"
#include "libcep/operators/rejected_rows.hpp"
#include "libcep/state/batch_encoding.hpp"

namespace cep {
namespace {

// The tags of the stage's own entries: what all instances share, and what each has of its own.
constexpr std::uint64_t common_tag = 0;
constexpr std::uint64_t instance_tag = 1;
static_assert(shown_rows_tag > instance_tag);

std::unique_ptr<change_operator> make_operator(const operator_setup& setup, bool holds_state) {
  const auto& op = setup.step().op;
  if (std::holds_alternative<input_step>(op)) return nullptr;
  if (!holds_state) return make_row_operator(setup);
  if (std::holds_alternative<group_step>(op)) return make_changing_group(setup);
  if (std::holds_alternative<rank_step>(op)) return make_changing_rank(setup);
  if (std::holds_alternative<join_step>(op)) return make_changing_join(setup);
  return make_changing_over(setup);
}

column ties_as_ids(const batch& rows) {
  const std::span<const std::uint64_t> ties = rows.order().ties;
  buffer<std::uint64_t> ids(rows.stored_rows());
  for (std::size_t row = 0; row < ids.size(); ++row)
    ids[row] = to_ordered_bytes(ties.empty() ? 0 : static_cast<std::int64_t>(ties[row]));
  return fixed_texts(ids.share().as<char>(), sizeof(std::uint64_t));
}

/// The only step with state, if it has group keys and all later steps follow it in a line.
std::optional<std::size_t> lone_grouping(const planned_changes& planned) {
  const std::vector<change_step>& steps = planned.program.steps;
  const auto has_state = [](const step_identity& each) { return !each.tags.empty(); };
  if (std::ranges::count_if(planned.identities, has_state) != 1) return std::nullopt;
  std::size_t index = steps.size() - 1;
  for (; !has_state(planned.identities[index]); --index) {
    if (steps[index].inputs != std::vector{index - 1}) return std::nullopt;
  }
  const auto* group = std::get_if<group_step>(&steps[index].op);
  return group != nullptr && !group->groups.keys.empty() ? std::optional(index) : std::nullopt;
}

class changes_stage final : public interleaved_stage, public incremental_saving {
 public:
  changes_stage(std::shared_ptr<const planned_changes> planned, const stage_context& context)
      : planned_(std::move(planned)),
        steps_(planned_->program.steps),
        instance_(context.instance),
        warn_([warn = context.warn, is_first = context.instance == 0](const std::string& line) {
          if (warn && is_first) warn(line);
        }),
        rejected_(context, planned_->program.rules.where),
        output_(planned_->program.rules, steps_.back().columns) {
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const std::vector<std::uint64_t>& tags = planned_->identities[i].tags;
      operators_.push_back(
          make_operator({planned_->program, planned_->uses, i, warn_}, !tags.empty()));
      for (std::size_t input = 0; input < tags.size(); ++input) owners_[tags[input]] = {i, input};
    }
    if (const auto step = lone_grouping(*planned_)) {
      grouping_step_ = *step;
      tracked_.emplace(groups(), planned_->identities[*step].tags[0],
                       [this](std::span<const key_id> keys) { return shown_by(keys); });
    }
  }

  void on_batches(std::span<const batch> inputs, std::span<const row_run> runs,
                  emitter& out) override {
    number(inputs, runs);
    resume(out);
  }

  void on_time(position frontier, emitter& out) override {
    const timestamp now = std::min(frontier.time, end_of_input);
    last_ = std::max(last_, {now, frontier.tie - (frontier.tie > 0 ? 1 : 0)});
    forget();
    output_.advance(now, out);
  }

  /// A total that has had no row gets its own now.
  void on_end(timestamp /*last*/, emitter& out) override {
    inputs_.clear();
    places_ = {std::max(last_, {end_of_input})};
    clock_ = {last_.time};
    next_ = 0;
    run_round(1, out);
    output_.flush({}, places_[0], out);
  }

  position frontier(std::size_t /*output*/, position input) const override {
    return std::min(input, {end_of_input});
  }

  pending_work pending() const override {
    return is_edited_ || next_ < places_.size() ? pending_work::ready : pending_work::none;
  }

  /// Rows are taken in rounds that are sized to give about a budget of changes each.
  void resume(emitter& out) override {
    if (std::exchange(is_edited_, false)) return show_edit(out);
    const std::size_t budget = std::clamp<std::size_t>(out.budget(), 1, most_changes);
    const std::size_t count = std::min({stride_, budget, places_.size() - next_});
    const std::size_t changes = run_round(count, out);
    stride_ = std::clamp<std::size_t>(count * 2 * budget / (changes + 1), 1, 2 * stride_);
    stride_ = std::min(stride_, budget);
    last_ = places_[next_ - 1];
    if (next_ == places_.size()) inputs_.clear();
    forget();
    output_.advance(last_.time, out);
  }

  void save(state_writer& out) const override {
    save_own(out, contents({}));
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      step_writer writer(out, planned_->identities[i].tags);
      if (operators_[i]) operators_[i]->save(writer);
    }
  }

  std::vector<change_tracker*> trackers() override {
    return tracked_ ? std::vector<change_tracker*>{&*tracked_} : std::vector<change_tracker*>();
  }

  void save_untracked(state_writer& out) const override {
    save_own(out, {});
    step_writer writer(out, planned_->identities[grouping_step_].tags);
    groups().save_layout(writer);
  }

  void load(decoder& entry) override {
    const auto tag = entry.read<std::uint64_t>();
    if (tag == common_tag) {
      last_ = entry.read<position>();
      const auto every = read_optional<duration>(entry);
      const auto logics = entry.read_array<std::uint64_t>();
      saved_logics_ = {logics.begin(), logics.end()};
      is_edited_ = every != planned_->program.rules.every || logics.empty() ||
                   logics.back() != planned_->identities.back().logic;
      output_.load_columns(entry);
    } else if (tag == instance_tag) {
      rejected_.load(entry);
      output_.load_waiting(entry);
      const batch shown = read_batch(entry);
      if (is_edited_) take_back(shown);
    } else if (tag == shown_rows_tag && is_edited_) {
      if (!shown_by_groups_) shown_by_groups_.emplace(output_.saved_columns());
      shown_by_groups_->load(entry);
    } else if (const auto owner = owners_.find(tag); owner != owners_.end()) {
      const auto [step, input] = owner->second;
      entry.read<bool>() ? operators_[step]->load_layout(input, entry)
                         : operators_[step]->load(input, entry);
    } else {
      while (!entry.at_end()) entry.take(1);
    }
  }

  std::size_t state_bytes() const override {
    std::size_t bytes = output_.memory_bytes();
    for (const auto& each : operators_) bytes += each ? each->state_bytes() : 0;
    return bytes;
  }

  stage_report report() const override { return rejected_.report(); }

 private:
  static constexpr std::size_t most_changes = 8192;

  void save_own(state_writer& out, const batch& shown) const {
    encoder& common = out.shared();
    common.write(common_tag);
    common.write(last_);
    write_optional(common, planned_->program.rules.every);
    write_list(common, planned_->identities,
               [](encoder& to, const step_identity& each) { to.write(each.logic); });
    output_.save_columns(common);

    encoder& own = out.keyed(partition_key{instance_});
    own.write(instance_tag);
    rejected_.save(own);
    output_.save_waiting(own);
    write_batch(own, shown);
  }

  keyed_operator& groups() const {
    return dynamic_cast<keyed_operator&>(*operators_[grouping_step_]);
  }

  /// The part of `contents` that comes from these groups.
  batch shown_by(std::span<const key_id> keys) const {
    change_round round{0, {&last_.time, 1}};
    batch rows = steps_[grouping_step_].retracts ? groups().contents_of(keys) : batch();
    for (std::size_t i = grouping_step_ + 1; i < steps_.size(); ++i)
      rows = operators_[i]->contents({&rows, 1}, round);
    return rows;
  }

  void take_back(const batch& saved) {
    shown_.push_back(
        with_mark(output_.with_own_columns(saved), change_mark(0, change_sign::retraction)));
  }

  /// Makes insertions of the rows. Their ties, which no two share, become their ids.
  void number(std::span<const batch> inputs, std::span<const row_run> runs) {
    inputs_.clear();
    for (const batch& rows : inputs)
      inputs_.push_back(4 * rows.size() < rows.stored_rows() ? rows.compact() : rows);
    std::size_t total = 0;
    for (const row_run& run : runs) total += run.count;
    places_.resize(total);
    clock_.resize(total);
    next_ = 0;
    std::vector<buffer<std::uint64_t>> marks;
    for (const batch& rows : inputs_) marks.emplace_back(rows.stored_rows(), 0);
    std::vector<std::size_t> taken(inputs.size());
    cause by = 0;
    for (const auto [input, count] : runs) {
      const batch& rows = inputs_[input];
      std::uint64_t* const own_marks = marks[input].data();
      for (const row_index row : rows.rows().subspan(taken[input], count)) {
        const position place = rows.position_at(row);
        own_marks[row] = change_mark(by, change_sign::insertion);
        places_[by] = place;
        clock_[by++] = place.time;
      }
      taken[input] += count;
    }
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      batch& rows = inputs_[input];
      if (rows.empty()) continue;
      rows = rows.with_order({rows.order().times, marks[input].share(), ties_as_ids(rows)});
    }
  }

  /// The rows of an input that come before this cause, which it then no longer has.
  batch take_input(std::size_t input, std::size_t end) {
    if (input >= inputs_.size() || inputs_[input].empty()) return {};
    const batch rows = inputs_[input];
    const auto is_before = [&](row_index row) { return cause_of(rows, row) < end; };
    const auto count = static_cast<std::size_t>(
        std::ranges::partition_point(rows.rows(), is_before) - rows.rows().begin());
    inputs_[input] = rows.slice(count, rows.size() - count);
    return rows.slice(0, count);
  }

  template <class T>
  std::vector<T> of_inputs(std::size_t step, const std::vector<T>& by_step) const {
    std::vector<T> picked;
    for (const std::size_t input : steps_[step].inputs) picked.push_back(by_step[input]);
    return picked;
  }

  /// Takes so many input rows through all the steps, and gives the most changes that one made.
  std::size_t run_round(std::size_t count, emitter& out) {
    change_round round{static_cast<cause>(next_), clock_};
    next_ += count;
    std::size_t most = 0;
    std::vector<batch> changes;
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const auto* input = std::get_if<input_step>(&steps_[i].op);
      batch made = input != nullptr ? take_input(input->input, next_)
                                    : operators_[i]->apply(of_inputs(i, changes), round);
      most = std::max(most, made.size());
      const bool often_repeats = std::holds_alternative<group_step>(steps_[i].op);
      changes.push_back(often_repeats ? without_unchanged(made) : std::move(made));
    }
    std::ranges::stable_sort(round.failures, {}, &failed_change::by);
    for (const failed_change& each : round.failures)
      rejected_.add(places_[each.by], each.reason, each.raw);
    rejected_.flush(out);
    output_.add(changes.back(), gave_net_changes(), round.first, places_, out);
    return most;
  }

  /// A projection leaves ids and their order as they are.
  bool gave_net_changes() const {
    std::size_t step = steps_.size() - 1;
    while (std::holds_alternative<project_spec>(steps_[step].op)) step = steps_[step].inputs[0];
    return operators_[step] && operators_[step]->gave_net_changes();
  }

  void forget() {
    const timestamp now = last_.time;
    std::vector<timestamp> frontiers;
    for (std::size_t i = 0; i < steps_.size(); ++i)
      frontiers.push_back(operators_[i] ? operators_[i]->advance(of_inputs(i, frontiers), now)
                                        : now);
  }

  /// The rows of the result that could still be taken back. The `stale` steps are refilled first.
  batch contents(const std::set<std::size_t>& stale) const {
    std::vector<bool> is_needed(steps_.size());
    is_needed.back() = true;
    for (std::size_t i = steps_.size(); i-- > 0;) {
      if (!stale.contains(i) && !(is_needed[i] && planned_->identities[i].tags.empty())) continue;
      for (const std::size_t input : steps_[i].inputs) is_needed[input] = true;
    }
    change_round round{0, {&last_.time, 1}};
    std::vector<batch> held(steps_.size());
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      if (stale.contains(i)) operators_[i]->refill(of_inputs(i, held), round);
      if (is_needed[i] && steps_[i].retracts)
        held[i] = operators_[i]->contents(of_inputs(i, held), round);
    }
    return held.back();
  }

  /// Takes back what the old query had shown, and shows what the new one makes of the same state.
  void show_edit(emitter& out) {
    std::set<std::size_t> stale;
    bool lacks_rows = false;
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const step_identity& own = planned_->identities[i];
      if (own.tags.empty() || saved_logics_.contains(own.logic)) continue;
      for (const std::size_t input : steps_[i].inputs) {
        if (!steps_[input].retracts) continue;
        stale.insert(i);
        lacks_rows = lacks_rows || !planned_->identities[input].is_whole;
      }
    }
    if (lacks_rows) {
      warn_(
          "the edited query goes on from the groups and rows that were still held, so its result "
          "leaves out closed windows, forgotten keys and rows that only passed through");
    }
    if (shown_by_groups_) take_back(shown_by_groups_->finish());
    shown_by_groups_.reset();
    shown_.push_back(contents(stale));
    std::erase_if(shown_, [](const batch& each) { return each.empty(); });
    const batch changes = concatenate(std::exchange(shown_, {}));
    output_.flush(planned_->program.rules.shows_op ? changes : batch(), last_, out);
    forget();
  }

  std::shared_ptr<const planned_changes> planned_;
  const std::vector<change_step>& steps_;
  std::uint32_t instance_;
  std::function<void(const std::string&)> warn_;
  /// By step; null for an input.
  std::vector<std::unique_ptr<change_operator>> operators_;
  /// The step and the input of each tag.
  std::map<std::uint64_t, std::pair<std::size_t, std::size_t>> owners_;
  /// Set if there is a lone_grouping, which is that step.
  std::optional<tracked_groups> tracked_;
  std::size_t grouping_step_ = 0;
  rejected_rows rejected_;
  change_output output_;
  /// The highest position that no later row of any instance is below.
  position last_;

  /// What is left of the last batches, and by cause their rows' positions and times.
  std::vector<batch> inputs_;
  std::vector<position> places_;
  std::vector<timestamp> clock_;
  std::size_t next_ = 0;
  std::size_t stride_ = 16;

  /// What was loaded, if it was saved by another query, until the difference has been shown.
  bool is_edited_ = false;
  std::set<std::uint64_t> saved_logics_;
  std::vector<batch> shown_;
  std::optional<shown_row_loader> shown_by_groups_;
};

}  // namespace

std::unique_ptr<stage> make_changes_stage(std::shared_ptr<const planned_changes> planned,
                                          const stage_context& context) {
  return std::make_unique<changes_stage>(std::move(planned), context);
}

}  // namespace cep

// GROUP BY whose groups only the end of the input closes. No key is ever erased, so a key's id is
// its slot too, and a group is no more than its key and its aggregates.
#include <algorithm>

#include "libcep/operators/window/grouping_stage.hpp"

namespace cep {
namespace {

class final_group_stage final : public grouping_stage {
 public:
  explicit final_group_stage(const grouping& spec)
      : grouping_stage(spec), has_keys_(!spec.keys.empty()) {}

  void on_end(timestamp last, emitter& out) override {
    if (!has_keys_ && keys_.size() == 0) {
      keys_.insert(batch({}, {buffer<timestamp>(1, last).share()}), {});
      grow(keys_.id_limit());
    }
    // The sort needs the room.
    keys_.end_look_ups();
    order_ = keys_.ids();
    keys_.sort(order_);
    grouping_stage::on_end(last, out);
  }

 private:
  void grow(std::size_t id_limit) override {
    while (states_.slot_limit() < id_limit) states_.allocate();
  }

  std::size_t take(const batch& rows, std::span<const key_id> ids, std::size_t /*room*/) override {
    states_.add(rows, ids);
    return rows.size();
  }

  std::optional<timestamp> next_due() const override {
    return emitted_ < order_.size() ? std::optional(end_of_time) : std::nullopt;
  }

  /// The groups stay as they are, since a checkpoint may still be reading them.
  void close(timestamp /*now*/, std::size_t room) override {
    for (; emitted_ < order_.size() && room > 0; ++emitted_, --room) {
      states_.note(aggregate_op::result, order_[emitted_]);
      add_result(order_[emitted_], {end_of_input});
    }
  }

  position earliest_result(position /*next_row*/) const override { return {end_of_input}; }

  bool is_idle(key_id /*key*/) const override { return false; }

  // The form is that of a group with a deadline, which these have had in stored checkpoints.
  void save_key(key_id key, encoder& out) const override {
    out.write(true);
    out.write(time_window{end_of_time, end_of_time});
    states_.save(key, out);
  }

  void load_key(key_id key, decoder& in) override {
    decoder::expect(in.read<bool>());
    in.read<time_window>();
    states_.load_into(key, in);
  }

  void inherit_keys(grouping_stage& /*previous*/) override {}

  std::size_t own_bytes() const override { return order_.size() * sizeof(key_id); }

  bool has_keys_;
  /// Once the input has ended: the keys in order, and how many of them have been emitted.
  std::vector<key_id> order_;
  std::size_t emitted_ = 0;
};

}  // namespace

std::unique_ptr<stage> make_final_group_stage(const grouping& spec) {
  return std::make_unique<final_group_stage>(spec);
}

}  // namespace cep

#include "libcep/operators/aggregate/pane_queues.hpp"

#include <utility>

namespace cep {

void pane_queues::push(pane_queue& queue, slot_id slot, pane_start start) {
  if (queue.empty()) queue.total_ = states_.allocate();
  pane_room_ -= queue.panes_.capacity();
  queue.panes_.emplace_back() = {start, slot};
  pane_room_ += queue.panes_.capacity();
  states_.note(aggregate_op::enter, queue.total_, slot);
}

/// The oldest pane is about to go, so nothing is folded into it.
void pane_queues::fold(pane_queue& queue) {
  std::vector<pane>& panes = queue.panes_;
  panes.erase(panes.begin(), panes.begin() + std::exchange(queue.popped_, 0));
  for (std::size_t i = panes.size() - 1; i > 1; --i) {
    states_.note(aggregate_op::fold, panes[i - 1].slot, panes[i].slot);
  }
  states_.note(aggregate_op::restart, queue.total_);
  queue.folded_ = static_cast<std::uint32_t>(panes.size());
}

void pane_queues::pop(pane_queue& queue) {
  const slot_id slot = queue.oldest().slot;
  if (queue.size() == 1) {
    states_.release(queue.total_);
    pane_room_ -= queue.panes_.capacity();
    queue = {};
  } else {
    if (queue.folded_ == 0) fold(queue);
    states_.note(aggregate_op::leave, queue.total_, slot);
    ++queue.popped_;
    --queue.folded_;
  }
  states_.release(slot);
}

void pane_queues::note_result(const pane_queue& queue) {
  states_.note(queue.folded_ > 0 ? aggregate_op::folded_result : aggregate_op::result, queue.total_,
               queue.oldest().slot);
}

// Which panes are folded is saved too, since it decides the order in which doubles are added.
void pane_queues::save(const pane_queue& queue, encoder& out) const {
  out.write_count(queue.size());
  if (queue.empty()) return;
  out.write(queue.folded_);
  states_.save(queue.total_, out);
  for (const pane& each : queue.panes()) {
    out.write(each.start);
    states_.save(each.slot, out);
  }
}

pane_queue pane_queues::load(decoder& in) {
  pane_queue queue;
  queue.panes_.resize(in.read_count(sizeof(pane_start)));
  if (queue.empty()) return queue;
  queue.folded_ = in.read<std::uint32_t>();
  decoder::expect(queue.folded_ <= queue.size());
  queue.total_ = states_.load(in, static_cast<std::uint32_t>(queue.size()));
  for (pane& each : queue.panes_) each = {in.read<pane_start>(), states_.load(in)};
  pane_room_ += queue.panes_.capacity();
  return queue;
}

void pane_queues::note_inherited(const pane_queue& queue) {
  if (queue.empty()) return;
  states_.set_inherited_panes(queue.total_, static_cast<std::uint32_t>(queue.size()));
}

}  // namespace cep

// What a heat map keeps for one player: his time in each cell, of which he visits few.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <cep/stage.hpp>

#include "apps/soccer/sliding_totals.hpp"

namespace cep::soccer {

/// Amounts by cell, of which few are not zero. Those are found without a scan.
class sparse_cells {
 public:
  explicit sparse_cells(std::size_t cells) : amounts_(cells) {}

  std::size_t size() const { return amounts_.size(); }

  void add(std::int64_t cell, std::int32_t amount) {
    std::int32_t& sum = amounts_[static_cast<std::size_t>(cell)];
    if (sum == 0) touched_.push_back(cell);
    sum += amount;
  }

  /// Replaces `taken` with the cells that are not zero, ascending, and leaves all at zero.
  void take(std::vector<map_entry>& taken) {
    taken.clear();
    std::sort(touched_.begin(), touched_.end());
    for (const std::int64_t cell : touched_) {
      const std::int32_t amount = std::exchange(amounts_[static_cast<std::size_t>(cell)], 0);
      if (amount != 0) taken.push_back({cell, amount});
    }
    touched_.clear();
  }

  std::size_t memory_bytes() const { return 4 * amounts_.size() + 8 * touched_.capacity(); }

  void save(encoder& out) const {
    out.write_count(touched_.size());
    for (const std::int64_t cell : touched_) {
      out.write(cell);
      out.write(amounts_[static_cast<std::size_t>(cell)]);
    }
  }

  void load(decoder& in) {
    for (std::size_t left = in.read_count(); left > 0; --left) {
      const auto cell = in.read<std::int64_t>();
      decoder::expect(static_cast<std::size_t>(cell) < amounts_.size());
      add(cell, in.read<std::int32_t>());
    }
  }

 private:
  std::vector<std::int32_t> amounts_;
  std::vector<std::int64_t> touched_;
};

/// A player's milliseconds by cell.
struct cell_times {
  explicit cell_times(std::size_t cells) : since_tick(cells), totals(cells) {}

  /// Moves what came since the last tick into the totals, and gives it in `added`.
  void settle(std::int64_t second, std::vector<map_entry>& added) {
    since_tick.take(added);
    for (const auto [key, millis] : added) {
      const auto cell = static_cast<std::uint32_t>(key);
      if (!has_visited(cell)) visited.insert(std::ranges::lower_bound(visited, cell), cell);
      totals.add(second, cell, millis);
    }
  }

  /// Slides a window, and replaces `listed` with the cells that this and `added` have changed.
  /// `scratch` is all zero, before and after.
  void list_changes(std::size_t window, std::int64_t second, const std::vector<map_entry>& added,
                    sparse_cells& scratch, std::vector<map_entry>& listed) {
    for (const auto [cell, millis] : added) scratch.add(cell, static_cast<std::int32_t>(millis));
    totals.slide(window, second, [&](std::uint32_t cell, std::int64_t millis) {
      scratch.add(cell, static_cast<std::int32_t>(-millis));
    });
    scratch.take(listed);
    for (map_entry& each : listed)
      each.value = totals.of(window, static_cast<std::size_t>(each.key));
  }

  /// Slides a window, and replaces `listed` with its cells that are not zero.
  void list_all(std::size_t window, std::int64_t second, std::vector<map_entry>& listed) {
    totals.slide(window, second, [](std::uint32_t, std::int64_t) {});
    listed.resize(visited.size());
    std::size_t count = 0;
    for (const std::uint32_t cell : visited) {
      listed[count] = {cell, totals.of(window, cell)};
      count += listed[count].value != 0 ? 1U : 0U;
    }
    listed.resize(count);
  }

  void save(encoder& out) const {
    since_tick.save(out);
    totals.save(out);
    out.write(changes_were_read);
  }

  void load(decoder& in) {
    since_tick.load(in);
    totals.load(in);
    changes_were_read = in.read<bool>();
    for (std::uint32_t cell = 0; cell < since_tick.size(); ++cell) {
      if (has_visited(cell)) visited.push_back(cell);
    }
  }

  bool has_visited(std::size_t cell) const { return totals.of(window_count - 1, cell) != 0; }

  sparse_cells since_tick;
  sliding_totals totals;
  /// The cells that have a total for the whole game, ascending.
  std::vector<std::uint32_t> visited;
  /// Whether anything read the stage's `changes` at the last tick.
  bool changes_were_read = false;
};

}  // namespace cep::soccer

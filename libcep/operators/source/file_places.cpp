#include "libcep/operators/source/file_places.hpp"

#include <utility>

namespace cep {
namespace {

void write_file_place(encoder& out, std::uint64_t split, const file_place& place) {
  out.write(split);
  out.write_text(encode_turn(place.file));
  out.write(place.lines);
  out.write_array<time_sequence>(place.times);
}

std::pair<std::uint64_t, file_place> read_file_place(decoder& in) {
  const auto split = in.read<std::uint64_t>();
  return {split,
          {decode_turn(in.read_text()), in.read<std::uint64_t>(), in.read_array<time_sequence>()}};
}

}  // namespace

void file_places::turn_to(std::uint64_t split, file_turn file) {
  if (split != split_) {
    auto known = others_.extract(split);
    file_place next = known ? std::move(known.mapped()) : file_place();
    if (!known && file.year_bound == start_of_time) {
      for (const time_sequence& each : current_.times)
        next.times.emplace_back().take_year_from(each);
    }
    if (split_ != no_split) others_[split_] = std::move(current_);
    current_ = std::move(next);
    split_ = split;
  }
  current_.file = std::move(file);
}

void file_places::forget(std::uint64_t split) {
  others_.erase(split);
  if (split == split_) split_ = no_split;
}

void file_places::save(encoder& out) const {
  write_file_place(out, split_, current_);
  write_list(out, others_,
             [](encoder& to, const auto& each) { write_file_place(to, each.first, each.second); });
}

void file_places::load(decoder& in) {
  std::tie(split_, current_) = read_file_place(in);
  const auto others = read_list(in, read_file_place);
  others_ = {others.begin(), others.end()};
}

}  // namespace cep

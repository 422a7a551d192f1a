#include "libcep/operators/held_value.hpp"

#include <bit>
#include <vector>

namespace cep {

void held_value::assign_other(cell from) {
  const column& values = *from.values;
  if (values.type() == data_type::boolean) {
    word_ = values.booleans()[from.row];
  } else {
    bytes_ = values.raw(from.row);
  }
}

void held_value::append_to(column_builder& out) const {
  if (null_) return out.append_null();
  if (holds_integers(out.type())) return out.append(word_);
  if (out.type() == data_type::real) return out.append(std::bit_cast<double>(word_));
  if (out.type() == data_type::boolean) return out.append(word_ != 0);
  out.append_raw(bytes_);
}

void held_value::save(encoder& out) const {
  out.write(null_);
  if (null_) return;
  out.write(bytes_.empty());
  bytes_.empty() ? out.write(word_) : out.write_text(bytes_);
}

void held_value::load(decoder& in) {
  null_ = in.read<bool>();
  if (null_) return;
  if (in.read<bool>()) {
    word_ = in.read<std::int64_t>();
    bytes_.clear();
  } else {
    bytes_ = in.read_text();
  }
}

}  // namespace cep

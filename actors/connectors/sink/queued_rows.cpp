#include "actors/connectors/sink/queued_rows.hpp"

#include <algorithm>
#include <utility>

#include "libcep/formats/format_choice.hpp"

namespace cep {
namespace {

/// Of the byte that is stored with an address.
constexpr unsigned has_key_flag = 1;
constexpr unsigned deletion_flag = 2;

}  // namespace

payload queued_rows::rest() const {
  return {form->header, std::string_view(text).substr(start_of(done)), this, done};
}

void queued_rows::add_row(std::string_view row) {
  text += row;
  ends.push_back(text.size());
}

std::size_t queued_rows::pass_bytes(std::size_t count) {
  const auto next = std::upper_bound(ends.begin(), ends.end(), start_of(done) + count);
  const std::size_t before = std::exchange(done, static_cast<std::size_t>(next - ends.begin()));
  return done - before;
}

std::uint64_t number_of(const payload& rows) { return rows.whole->first_number + rows.index; }

const row_address& address_of(const payload& rows) {
  static const row_address none;
  return rows.whole->addresses.empty() ? none : rows.whole->addresses[rows.index];
}

void write_queued_rows(encoder& out, const queued_rows& rows) {
  out.write_text(rows.form->format.name);
  out.write_text(rows.form->header);
  out.write(rows.form->series);
  out.write(rows.first_number + rows.done);
  out.write(!rows.addresses.empty());
  out.write_count(rows.rows_left());
  for (payload rest = rows.rest(); !rest.text.empty();) {
    const row_address& address = address_of(rest);
    out.write_text(rest.take_row());
    if (rows.addresses.empty()) continue;
    out.write_text(address.topic);
    out.write(static_cast<std::uint8_t>((address.key ? has_key_flag : 0) |
                                        (address.is_deletion ? deletion_flag : 0)));
    if (address.key) out.write_text(*address.key);
  }
}

queued_rows read_queued_rows(decoder& in, const format_list& formats) {
  row_form form{find_output_format(formats, in.read_text()).format, read_string(in),
                in.read<std::uint64_t>(), true};
  queued_rows rows{std::make_shared<const row_form>(std::move(form)), in.read<std::uint64_t>()};
  const bool has_addresses = in.read<bool>();
  for (std::size_t left = in.read_count(); left > 0; --left) {
    const std::string_view row = in.read_text();
    decoder::expect(!row.empty());
    rows.add_row(row);
    if (!has_addresses) continue;
    row_address& address = rows.addresses.emplace_back();
    address.topic = in.read_text();
    const unsigned flags = in.read<std::uint8_t>();
    address.is_deletion = (flags & deletion_flag) != 0;
    if ((flags & has_key_flag) != 0) address.key = in.read_text();
  }
  decoder::expect(!rows.ends.empty());
  return rows;
}

std::string_view payload::take_row() {
  std::size_t size = text.size();
  if (whole != nullptr && size > 0) {
    size = whole->ends[index] - whole->start_of(index);
    ++index;
  }
  return std::exchange(text, text.substr(size)).substr(0, size);
}

std::string_view payload::take_message() {
  return whole == nullptr ? take_row() : whole->form->format.writer->as_message(take_row());
}

std::string payload::take_body() {
  const bool is_single = whole != nullptr && whole->form->format.writer->traits.is_one_per_message;
  return std::string(header).append(is_single ? take_message() : std::exchange(text, {}));
}

std::string payload::media_type() const {
  return whole == nullptr ? "application/octet-stream"
                          : whole->form->format.writer->traits.media_type;
}

}  // namespace cep

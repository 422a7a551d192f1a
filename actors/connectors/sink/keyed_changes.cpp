#include "actors/connectors/sink/keyed_changes.hpp"

#include <algorithm>
#include <string>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {

bool holds_changes(const schema& columns) {
  return !columns.empty() && columns[0].name == "op" && columns[0].type == data_type::varchar;
}

std::vector<bool> take_op_columns(stage_setup& sink) {
  const auto* key = std::get_if<std::vector<std::string>>(sink.values.find("key"));
  const bool applies = key != nullptr && std::ranges::none_of(*key, [](const std::string& each) {
                         return same_name(each, "op");
                       });
  std::vector<bool> are_changes;
  for (stage_input& input : sink.inputs) {
    are_changes.push_back(applies && holds_changes(input.columns));
    if (are_changes.back()) input.columns.erase(input.columns.begin());
  }
  return are_changes;
}

void keyed_changes::add(std::string_view op, timestamp time, std::string_view text,
                        row_address address, const std::shared_ptr<const row_form>& form) {
  address.is_deletion = op == "-U" || op == "-D";
  if (!address.is_deletion && op != "+I" && op != "+U") {
    throw run_error("with a 'key', a first column 'op' holds +I, -U, +U or -D, and not " +
                    in_quotes(op) + "; if these rows are no changes, rename or move that column");
  }
  // To clear it would take as long as it was ever large.
  if (std::exchange(time_, time) != time) newest_ = decltype(newest_)();
  const std::uint64_t key = stable_hash(address.topic, address.key);
  if (!address.is_deletion) {
    const row_address* old = retracted_ ? retracted_->addresses.data() : nullptr;
    if (old != nullptr && old->key == address.key && old->topic == address.topic)
      retracted_.reset();
    flush();
    newest_[key] = stable_hash(text);
    return take_row_(text, address);
  }
  flush();
  if (const auto newer = newest_.find(key); newer != newest_.end()) {
    if (newer->second != stable_hash(text)) return;
    newest_.erase(newer);
  }
  if (op == "-D") return take_row_(text, address);
  retracted_ = {.form = form, .addresses = {std::move(address)}};
  retracted_->add_row(text);
}

void keyed_changes::flush() {
  if (auto deletion = std::exchange(retracted_, std::nullopt)) take_deletion_(*deletion);
}

void keyed_changes::save(encoder& out) const {
  out.write(retracted_.has_value());
  if (retracted_) write_queued_rows(out, *retracted_);
  out.write(time_);
  write_list(out, newest_, [](encoder& to, const auto& each) {
    to.write(each.first);
    to.write(each.second);
  });
}

void keyed_changes::load(decoder& in, const format_list& formats) {
  if (in.read<bool>()) {
    retracted_ = read_queued_rows(in, formats);
    decoder::expect(retracted_->addresses.size() == 1);
  }
  time_ = in.read<timestamp>();
  for (std::size_t left = in.read_count(); left > 0; --left) {
    const auto key = in.read<std::uint64_t>();
    newest_[key] = in.read<std::uint64_t>();
  }
}

}  // namespace cep

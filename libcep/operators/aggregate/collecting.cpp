// array_agg and string_agg: a group's values in the order of its rows, or of an ORDER BY.
#include <algorithm>
#include <set>

#include "libcep/data/nested.hpp"
#include "libcep/data/raw_text.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/operators/aggregate/builtin.hpp"
#include "libcep/operators/aggregate/state_array.hpp"

namespace cep {
namespace {

struct collection_rules {
  /// Nothing for an ARRAY.
  std::optional<std::string> separator;
  bool is_distinct = false;
};

/// The entries lie in one string, each as its order key and its item, with their lengths.
class collection {
 public:
  explicit collection(collection_rules rules)
      : rules_(std::make_shared<const collection_rules>(std::move(rules))) {}

  void merge(const collection& later) {
    entries_ += later.entries_;
    grow(later.count_);
  }
  void remove(const collection& oldest) {
    entries_.erase(0, oldest.entries_.size());
    count_ -= oldest.count_;
  }

  std::optional<std::string> result() const {
    if (count_ == 0) return std::nullopt;
    std::vector<std::pair<std::string_view, std::string_view>> ordered;
    for (decoder in(entries_); !in.at_end();) {
      const std::string_view key = in.take(in.read<std::uint32_t>());
      ordered.emplace_back(key, in.take(in.read<std::uint32_t>()));
    }
    if (!ordered.empty() && !ordered[0].first.empty())
      std::ranges::stable_sort(ordered, {}, [](const auto& each) { return each.first; });
    std::string all;
    std::set<std::string_view> seen;
    for (const auto& each : ordered) {
      if (rules_->is_distinct && !seen.insert(each.second).second) continue;
      if (rules_->separator && &each != ordered.data()) all += *rules_->separator;
      all += each.second;
    }
    return all;
  }

  void save(encoder& out) const {
    out.write(count_);
    out.write_text(entries_);
  }
  void load(decoder& in) {
    count_ = in.read<std::uint64_t>();
    entries_ = in.read_text();
  }
  std::size_t heap_bytes() const { return entries_.size(); }

 protected:
  void add_entry(cell from, std::string_view key) {
    const raw_value raw = raw_at(*from.values, from.row);
    if (rules_->separator && !raw) return;
    std::string item;
    rules_->separator ? append_text_of(item, from.values->type(), raw.value_or(""))
                      : append_item(item, from.values->type(), raw);
    for (const std::string_view part : {key, std::string_view(item)}) {
      append_raw(entries_, static_cast<std::uint32_t>(part.size()));
      entries_ += part;
    }
    grow(1);
  }

 private:
  void grow(std::uint64_t entries) {
    if ((count_ += entries) <= max_nested_items) return;
    throw run_error("a group has over " + std::to_string(max_nested_items) +
                    " values to collect; use a smaller window, or FILTER");
  }

  std::shared_ptr<const collection_rules> rules_;
  std::string entries_;
  std::uint64_t count_ = 0;
};

struct collection_by_rows : collection {
  using collection::collection;
  void add(cell item) { add_entry(item, {}); }
};

struct collection_by_key : collection {
  using collection::collection;
  void add(cell item, std::string_view key) { add_entry(item, key); }
};

struct separated_collection_by_key : collection {
  using collection::collection;
  void add(cell item, cell /*separator*/, std::string_view key) { add_entry(item, key); }
};

bound_aggregate bind_collection(bool is_text, aggregate_request request) {
  const bool has_key =
      request.arguments.size() > 1 && request.arguments.back().type == order_key_type();
  if (has_key) request.arguments.pop_back();
  const bool has_separator = is_text && request.arguments.size() > 1;
  expect_arguments(request, has_separator ? 2 : 1);
  const data_type item = expect_ordered(request, 0);
  collection_rules rules{is_text ? std::optional<std::string>(",") : std::nullopt,
                         request.distinct};
  if (has_separator) {
    const aggregate_argument& given = request.arguments[1];
    const auto* text = given.constant ? std::get_if<std::string>(&*given.constant) : nullptr;
    if (text == nullptr)
      throw user_error("the separator of " + printable(request.name) + " must be constant text",
                       given.where);
    rules.separator = *text;
  }
  const data_type result = is_text ? data_type::varchar : array_type(item);
  bound_aggregate bound = !has_key        ? aggregate_of(result, collection_by_rows(rules))
                          : has_separator ? aggregate_of(result, separated_collection_by_key(rules))
                                          : aggregate_of(result, collection_by_key(rules));
  bound.skips_nulls = is_text;
  return bound;
}

}  // namespace

void add_collecting_aggregates(aggregate_catalog& catalog) {
  for (const char* name : {"array_agg", "list"})
    catalog.add_for_any_type(name, std::bind_front(bind_collection, false));
  for (const char* name : {"string_agg", "listagg"})
    catalog.add_for_any_type(name, std::bind_front(bind_collection, true));
}

}  // namespace cep

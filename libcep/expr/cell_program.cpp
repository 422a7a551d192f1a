#include "libcep/expr/cell_program.hpp"

#include <numeric>
#include <unordered_map>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/expr/expression_node.hpp"
#include "libcep/expr/raw_function.hpp"

namespace cep {
namespace {

constexpr std::size_t max_chunk_rows = 1024;
/// Bounds the working memory of a very large expression.
constexpr std::size_t max_chunk_cells = std::size_t{1} << 20U;

template <class T>
const T* gather(const T* values, std::span<const row_index> rows, arena& memory) {
  if (rows.back() - rows.front() + 1 == rows.size()) return values + rows.front();
  T* gathered = memory.allocate<T>(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) gathered[i] = values[rows[i]];
  return gathered;
}

const void* load_values(const column& source, std::span<const row_index> rows, arena& memory) {
  if (source.type() == data_type::boolean) return gather(source.booleans().data(), rows, memory);
  if (source.type() == data_type::real) return gather(source.reals().data(), rows, memory);
  if (!has_offsets(source.type())) return gather(source.integers().data(), rows, memory);
  const std::size_t width = element_bytes(source.type());
  const char* bytes = source.bytes().data();
  const std::uint32_t* offsets = source.offsets().data();
  auto* views = memory.allocate<std::string_view>(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::uint32_t* bounds = offsets + rows[i];
    views[i] = {bytes + bounds[0] * width, (bounds[1] - bounds[0]) * width};
  }
  return views;
}

template <class T>
T* zeros(std::size_t count, arena& memory) {
  T* cleared = memory.allocate<T>(count);
  std::fill_n(cleared, count, T{});
  return cleared;
}

/// Writes the cell of a constant, which refers to it if it is text or a map.
void write_cell(const expression_node& constant, char* cell) {
  const value& item = constant.constant;
  const data_type type = constant.type;
  const auto write = [&](const auto& bits) { std::memcpy(cell, &bits, sizeof(bits)); };
  if (is_null(item)) {
    std::fill_n(cell, cell_bytes(type), 0);
    return;
  }
  if (!is_plain(type)) {
    if (holds_bytes(type)) return write(std::string_view(constant.raw));
    return write(from_raw<std::int64_t>(constant.raw));
  }
  switch (type) {
    case data_type::boolean: return write(std::get<bool>(item));
    case data_type::bigint: return write(std::get<std::int64_t>(item));
    case data_type::real: return write(std::get<double>(item));
    case data_type::timestamp: return write(std::get<timestamp>(item));
    case data_type::interval: return write(std::get<duration>(item));
    case data_type::varchar: return write(std::string_view(std::get<std::string>(item)));
    case data_type::map: break;
  }
  const std::span entries(std::get<std::vector<map_entry>>(item));
  write(std::string_view(reinterpret_cast<const char*>(entries.data()), entries.size_bytes()));
}

/// `kept` may be where `rows` is.
std::size_t keep_true(const cells& condition, std::span<const row_index> rows, row_index* kept) {
  const auto* truths = condition.as<std::uint8_t>();
  const std::uint8_t* nulls = condition.nulls;
  std::size_t count = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    kept[count] = rows[i];
    count += truths[i] & (nulls == nullptr ? 1U : nulls[i] ^ 1U);
  }
  return count;
}

}  // namespace

cells load_cells(const column& source, std::span<const row_index> rows, arena& memory) {
  CEP_ASSERT(source.present());
  cells loaded{load_values(source, rows, memory)};
  if (!source.may_have_nulls()) return loaded;
  const std::uint64_t* valid = source.validity().data();
  auto* nulls = memory.allocate<std::uint8_t>(rows.size());
  unsigned any_null = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    any_null |= nulls[i] = static_cast<std::uint8_t>(~(valid[rows[i] / 64] >> (rows[i] % 64)) & 1U);
  }
  // A filter has often left out just the rows that are NULL.
  if (any_null != 0) loaded.nulls = nulls;
  return loaded;
}

/// The rows that have reached a branch, and the place of each among the results.
struct cell_program::undecided_rows {
  undecided_rows(std::size_t capacity, arena& memory)
      : indexes(memory.allocate<row_index>(capacity)),
        places(memory.allocate<std::uint32_t>(capacity)) {}

  undecided_rows(std::span<const row_index> all, arena& memory)
      : undecided_rows(all.size(), memory) {
    count = all.size();
    std::copy(all.begin(), all.end(), indexes);
    std::iota(places, places + count, 0);
  }

  std::span<const row_index> rows() const { return {indexes, count}; }

  /// Takes the ith row of `from`, which may be this, if `wanted`. It has no branch to mispredict.
  void add_if(bool wanted, const undecided_rows& from, std::size_t i) {
    indexes[count] = from.indexes[i];
    places[count] = from.places[i];
    count += static_cast<std::size_t>(wanted);
  }

  template <class Predicate>
  void keep_if(Predicate wanted) {
    const std::size_t before = std::exchange(count, 0);
    for (std::size_t i = 0; i < before; ++i) add_if(wanted(i), *this, i);
  }

  row_index* indexes;
  std::uint32_t* places;
  std::size_t count = 0;
};

/// The results of several branches, each for some of the rows.
struct cell_program::merged_cells {
  merged_cells(data_type type, std::size_t count, arena& memory)
      : width(cell_bytes(type)),
        values(memory.allocate<char>(count * width)),
        nulls(zeros<std::uint8_t>(count, memory)) {}

  void put(const cells& branch, const undecided_rows& at) {
    (width == 1 ? scatter<1> : width == 8 ? scatter<8> : scatter<16>)(branch, at, values);
    if (branch.nulls == nullptr && !any_null) return;
    for (std::size_t i = 0; i < at.count; ++i) nulls[at.places[i]] = branch.is_null(i) ? 1 : 0;
    any_null = true;
  }

  template <std::size_t Width>
  static void scatter(const cells& branch, const undecided_rows& at, char* to) {
    const char* from = branch.as<char>();
    for (std::size_t i = 0, count = at.count; i < count; ++i) {
      std::memcpy(to + at.places[i] * Width, from + i * Width, Width);
    }
  }

  cells finish() const { return {values, any_null ? nulls : nullptr}; }

  std::size_t width;
  char* values;
  std::uint8_t* nulls;
  bool any_null = false;
};

cell_program::cell_program(const expression& evaluated) {
  std::size_t steps = 0;
  root_ = compile(evaluated, steps);
  find_repeats();
  chunk_rows_ = std::clamp<std::size_t>(max_chunk_cells / steps, 1, max_chunk_rows);
}

cell_program::step cell_program::compile(const expression& source, std::size_t& steps) {
  ++steps;
  step compiled{source, source.kind(), source.type()};
  std::size_t evaluated = source.arguments().size();
  if (const auto& function = source.node().function) {
    compiled.run = function->run;
    if (!function->variadic) evaluated = function->parameters.size();
  }
  for (std::size_t i = 0; i < evaluated; ++i) {
    compiled.arguments.push_back(compile(source.arguments()[i], steps));
  }
  return compiled;
}

void cell_program::find_repeats() {
  std::unordered_map<std::uint64_t, step*> firsts;
  for (std::vector<step*> unseen{&root_}; !unseen.empty();) {
    step& current = *unseen.back();
    unseen.pop_back();
    step* const first =
        current.run ? firsts.emplace(current.source.hash(), &current).first->second : &current;
    if (first == &current || first->source != current.source) {
      for (step& argument : current.arguments) unseen.push_back(&argument);
      continue;
    }
    if (!first->repeats) {
      first->repeats = latest_.size();
      latest_.emplace_back();
    }
    current.repeats = first->repeats;
  }
}

void cell_program::start(const cell_source& source, row_failures& failures) {
  memory_.clear();
  for (call_results& each : latest_) each = {};
  source_ = &source;
  failures_ = &failures;
}

cells cell_program::evaluate(const cell_source& source, std::span<const row_index> rows,
                             row_failures& failures) {
  start(source, failures);
  return run(root_, rows);
}

std::size_t cell_program::select(const cell_source& source, std::span<const row_index> rows,
                                 row_index* kept, row_failures& failures) {
  start(source, failures);
  const bool is_and = root_.kind == expression_kind::conjunction;
  for (step& condition : is_and ? std::span(root_.arguments) : std::span(&root_, 1)) {
    if (rows.empty()) break;
    rows = {kept, keep_true(run(condition, rows), rows, kept)};
  }
  return rows.size();
}

cells cell_program::run(step& current, std::span<const row_index> rows) {
  switch (current.kind) {
    case expression_kind::column:
      return source_->load(current.source.node().column_index, rows, memory_);
    case expression_kind::constant: return run_constant(current, rows.size());
    case expression_kind::conjunction:
    case expression_kind::disjunction: return run_logical(current, rows);
    case expression_kind::case_when: return run_case(current, rows);
    case expression_kind::coalesce: return run_coalesce(current, rows);
    default:
      return current.repeats ? run_repeated(current, latest_[*current.repeats], rows)
                             : run_kernel(current, rows);
  }
}

cells cell_program::run_constant(step& constant, std::size_t count) {
  const value& item = constant.source.node().constant;
  const std::size_t width = cell_bytes(constant.type);
  while (constant.repeated.size() < count * width) {
    write_cell(constant.source.node(), constant.repeated.extend(width));
    if (is_null(item)) constant.repeated_nulls.push_back(1);
  }
  return {constant.repeated.data(), constant.repeated_nulls.data()};
}

cells cell_program::run_kernel(step& call, std::span<const row_index> rows) {
  const std::size_t count = rows.size();
  auto* arguments = memory_.allocate<cells>(call.arguments.size());
  kernel_call work{.arguments = {arguments, call.arguments.size()},
                   .count = count,
                   .results = zeros<char>(count * cell_bytes(call.type), memory_),
                   .nulls = zeros<std::uint8_t>(count, memory_),
                   .memory = &memory_};
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    arguments[i] = run(call.arguments[i], rows);
    const std::uint8_t* nulls = arguments[i].nulls;
    if (nulls == nullptr || call.source.node().function->parameter_at(i).takes_null) continue;
    std::transform(nulls, nulls + count, work.nulls, work.nulls, std::bit_or<std::uint8_t>());
    work.any_null = true;
  }
  run_guarded(call.run, work);
  if (!work.failures.empty() && call.kind != expression_kind::try_cast) {
    const std::string place = " in " + printable(to_string(call.source), 120);
    for (const auto& failed : work.failures) {
      failures_->push_back({rows[failed.index], failed.reason + place});
    }
  }
  return {work.results, work.any_null ? work.nulls : nullptr};
}

/// Later branches have some of the rows of earlier ones. Their failures have been reported.
cells cell_program::run_repeated(step& call, call_results& latest,
                                 std::span<const row_index> rows) {
  auto* const places = memory_.allocate<row_index>(rows.size());
  std::size_t found = 0;
  for (row_index place = 0; place < latest.rows.size() && found < rows.size(); ++place) {
    places[found] = place;
    found += static_cast<std::size_t>(latest.rows[place] == rows[found]);
  }
  if (found < rows.size() || rows.empty()) {
    std::ranges::copy(rows, places);
    latest = {{places, rows.size()}, run_kernel(call, rows)};
    return latest.results;
  }
  const std::span<const row_index> picked(places, found);
  const cells& all = latest.results;
  const std::size_t width = cell_bytes(call.type);
  cells some{.nulls = all.nulls == nullptr ? nullptr : gather(all.nulls, picked, memory_)};
  if (width == sizeof(std::string_view)) {
    some.values = gather(all.as<std::string_view>(), picked, memory_);
  } else if (width == 1) {
    some.values = gather(all.as<std::uint8_t>(), picked, memory_);
  } else if (call.type == data_type::real) {
    some.values = gather(all.as<double>(), picked, memory_);
  } else {
    some.values = gather(all.as<std::int64_t>(), picked, memory_);
  }
  return some;
}

cells cell_program::run_logical(step& logical, std::span<const row_index> rows) {
  const std::uint8_t decisive = logical.kind == expression_kind::disjunction ? 1 : 0;
  auto* truths = memory_.allocate<std::uint8_t>(rows.size());
  auto* nulls = zeros<std::uint8_t>(rows.size(), memory_);
  bool any_null = false;
  undecided_rows open(rows, memory_);
  for (step& argument : logical.arguments) {
    if (open.count == 0) break;
    const cells next = run(argument, open.rows());
    any_null = any_null || next.nulls != nullptr;
    open.keep_if([&](std::size_t i) {
      const std::uint32_t place = open.places[i];
      const std::uint8_t truth = next.as<std::uint8_t>()[i];
      const bool undecided = truth != decisive || next.is_null(i);
      truths[place] = truth;
      if (any_null) nulls[place] = undecided && (nulls[place] != 0 || next.is_null(i)) ? 1 : 0;
      return undecided;
    });
  }
  return {truths, any_null ? nulls : nullptr};
}

cells cell_program::run_case(step& choice, std::span<const row_index> rows) {
  merged_cells result(choice.type, rows.size(), memory_);
  undecided_rows open(rows, memory_);
  undecided_rows taken(rows.size(), memory_);
  for (std::size_t when = 0; when + 1 < choice.arguments.size() && open.count > 0; when += 2) {
    const cells condition = run(choice.arguments[when], open.rows());
    taken.count = 0;
    open.keep_if([&](std::size_t i) {
      const bool holds = !condition.is_null(i) && condition.as<std::uint8_t>()[i] != 0;
      taken.add_if(holds, open, i);
      return !holds;
    });
    if (taken.count > 0) result.put(run(choice.arguments[when + 1], taken.rows()), taken);
  }
  if (open.count > 0) result.put(run(choice.arguments.back(), open.rows()), open);
  return result.finish();
}

cells cell_program::run_coalesce(step& choice, std::span<const row_index> rows) {
  merged_cells result(choice.type, rows.size(), memory_);
  undecided_rows open(rows, memory_);
  for (step& argument : choice.arguments) {
    if (open.count == 0) break;
    const cells next = run(argument, open.rows());
    result.put(next, open);
    open.keep_if([&](std::size_t i) { return next.is_null(i); });
  }
  result.any_null = open.count > 0;
  return result.finish();
}

}  // namespace cep

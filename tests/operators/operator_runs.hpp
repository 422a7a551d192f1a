// Sample rows for the stateful operators, and runs of them that must all give the same bytes.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tests/operators/reference.hpp"

namespace cep::test {

/// The columns of the sample: the event time, then one of each kind that may hold NULLs.
namespace sample {
enum : std::uint8_t { ts, key, name, whole, real, flag };
schema columns();
/// Times in whole seconds that start before 1970, often repeat and sometimes jump.
table rows(std::uint64_t seed, std::size_t count);
/// Every aggregate, on several types, some with a filter.
std::vector<named_call> calls();
}  // namespace sample

timestamp at_second(std::int64_t seconds);

/// A TIMESTAMP that is the event time, and a column "v".
schema series_columns(data_type type);
/// One row a second from second 0 on.
table series(const row_values& values);

aggregate_call bind(const named_call& call, const schema& input);
std::vector<aggregate_call> bind(const std::vector<named_call>& calls, const schema& input);

/// Plans each stage from the columns of the one before.
using pipeline = std::vector<std::function<stage_plan(const schema&)>>;

/// The rows that a graph, made for so many instances, gives to its collector "out". The test fails
/// unless they are the same at several batch sizes and instance counts, and through restores.
table run_everywhere(const std::function<graph(std::uint32_t instances)>& build,
                     std::uint64_t seed = 1);
table run_everywhere(const schema& columns, const table& rows, const pipeline& plans);

simulation_result run_once(const schema& columns, const table& rows, const pipeline& plans,
                           const simulation_options& options = {});

/// For each output row, how many input rows had been read when it came; the end counts as one more.
std::vector<std::size_t> arrivals(const schema& columns, const table& rows, const pipeline& plans);

batch to_batch(const schema& columns, const table& rows);

/// Calls one stage directly, to see each batch or to carry its state over to another plan.
class stage_driver final : public emitter {
 public:
  stage_driver(const stage_plan& plan, schema input)
      : input_(std::move(input)), stage_(plan.make({})) {}

  /// Columns that `present` does not flag are left out; it may be empty to flag all.
  void feed(const table& rows, const column_mask& present = {});
  /// All columns are wanted afterwards.
  void reload(const stage_plan& plan);
  /// The same, through stage_plan::inherit.
  void inherit(const stage_plan& plan);
  void finish();
  stage& driven() { return *stage_; }
  std::size_t state_bytes() const { return stage_->state_bytes(); }

  void emit(std::size_t output, batch rows) override;
  std::size_t budget() const override { return 100; }

  table emitted;
  std::size_t largest_batch = 0;
  std::vector<std::string> warnings;

 private:
  std::unique_ptr<stage> successor(const stage_plan& plan);
  void drain();

  schema input_;
  std::unique_ptr<stage> stage_;
};

/// Fails at the first difference. Doubles may differ by rounding.
void expect_rows(const table& actual, const table& expected);

/// The last value of each row, as text, with commas between them.
std::string last_values(const table& rows);

}  // namespace cep::test

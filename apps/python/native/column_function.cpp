#include "apps/python/native/column_function.hpp"

#include <cstring>
#include <utility>

#include <cep/document.hpp>

#include "apps/python/native/batches.hpp"

namespace cep::python {
namespace {

struct column_kernel {
  void operator()(kernel_call& call) const {
    std::vector<std::size_t> rows;
    for (std::size_t row = call.current; row < call.count; ++row) {
      if (call.nulls[row] == 0) rows.push_back(row);
    }
    if (rows.empty()) return;
    try {
      const row_batch given{parameters, arguments_of(call, rows)};
      auto results = with_lock([&] {
        const py::capsule capsule = (*compute)(given);
        return arrow_owned<ArrowArrayStream>(stream_in(capsule));
      });
      store(arrow_stream_reader(results.get()), rows, call);
    } catch (const user_error& error) {
      fail(error.problems().front().message);
    } catch (const std::runtime_error& error) {
      fail(error.what());
    }
  }

  [[noreturn]] void fail(const std::string& reason) const {
    throw function_failure("the function " + in_quotes(name) + " failed: " + reason);
  }

  batch arguments_of(const kernel_call& call, const std::vector<std::size_t>& rows) const {
    std::vector<column> columns;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const data_type type = parameters[i].type;
      const cells& given = call.arguments[i];
      const std::size_t width = cell_bytes(type);
      column_builder values(type);
      values.reserve(rows.size());
      for (const std::size_t row : rows) {
        values.append_raw(has_offsets(type)
                              ? given.as<std::string_view>()[row]
                              : std::string_view(given.as<char>() + row * width, width));
      }
      columns.push_back(values.finish());
    }
    return {std::move(columns), {buffer<timestamp>(rows.size(), start_of_time).share()}};
  }

  void store(arrow_stream_reader results, const std::vector<std::size_t>& rows,
             kernel_call& call) const {
    const std::size_t width = cell_bytes(result.type);
    std::size_t count = 0;
    for (arrow_rows part; (part = results.next(SIZE_MAX)).count > 0; count += part.count) {
      if (count + part.count > rows.size()) continue;
      const column values = results.importer().read_as(part, {result}).column_at(0);
      for (std::size_t i = 0; i < part.count; ++i) {
        const std::size_t row = rows[count + i];
        if (values.is_null(i)) {
          call.set_null(row);
        } else if (has_offsets(result.type)) {
          static_cast<std::string_view*>(call.results)[row] = call.memory->keep(values.raw(i));
        } else {
          std::memcpy(static_cast<char*>(call.results) + row * width, values.raw(i).data(), width);
        }
      }
    }
    if (count != rows.size())
      throw run_error("it gave " + counted(count, "value") + " for " + counted(rows.size(), "row"));
  }

  std::string name;
  schema parameters;
  field result;
  held_object compute;
};

}  // namespace

scalar_function make_column_function(const std::string& name,
                                     const std::vector<data_type>& parameters, data_type result,
                                     py::object compute) {
  scalar_function made{.result = result};
  column_kernel run{name, {}, {"result", result}, hold(std::move(compute))};
  for (const data_type type : parameters) {
    made.parameters.push_back({type});
    run.parameters.push_back({"argument" + std::to_string(made.parameters.size()), type});
  }
  made.run = std::move(run);
  return made;
}

}  // namespace cep::python

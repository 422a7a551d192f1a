// The module cep._native: cep::engine, with no more added than the crossing into Python needs. The
// package's own files make it pleasant to use.

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <cep/document.hpp>
#include <pybind11/stl.h>

#include "apps/python/native/batches.hpp"
#include "apps/python/native/column_function.hpp"

namespace cep::python {
namespace {

class engine_handle {
 public:
  engine_handle(std::size_t threads, const py::object& warn)
      : engine_(new engine({.threads = threads}), [](engine* ended) {
          const py::gil_scoped_release unlocked;
          delete ended;
        }) {
    engine_->on_warning([warn = hold(warn)](const std::string& line) {
      const py::gil_scoped_acquire lock;
      try {
        (*warn)(to_text(line));
      } catch (py::error_already_set& raised) {
        raised.discard_as_unraisable("the handler of cep's warnings");
      }
    });
  }

  /// Runs the step without the lock. Another thread may close the handle meanwhile.
  template <class Step>
  auto use(const Step& step) const {
    const std::shared_ptr<engine> kept = engine_;
    if (!kept) throw user_error("the engine has been closed");
    const py::gil_scoped_release unlocked;
    return step(*kept);
  }

  void close() { engine_.reset(); }

 private:
  std::shared_ptr<engine> engine_;
};

template <class Result, class... Arguments>
auto forwarded(Result (engine::*member)(Arguments...)) {
  return [member](const engine_handle& self, Arguments... arguments) {
    return self.use([&](engine& running) { return (running.*member)(arguments...); });
  };
}

stream_options options_of(const std::string& time, const std::string& delay) {
  const auto length = delay == "all" ? delay_all : parse_duration(delay == "0" ? "0s" : delay);
  if (!length) {
    throw user_error("'delay' cannot be " + in_quotes(delay), {},
                     R"(give a timedelta, a duration such as "500ms" or "2s", or "all")");
  }
  return {time, *length};
}

/// `told` has the methods on_columns, on_batch and on_end.
listener listener_for(const py::object& told) {
  const held_object held = hold(told);
  return {[held](const schema& fields) {
            with_lock([&] { held->attr("on_columns")(column_list{fields}); });
          },
          [held](const schema& fields, const batch& rows) {
            const row_batch given{fields, rows.compact()};
            with_lock([&] { held->attr("on_batch")(given); });
          },
          [held](bool is_whole) { with_lock([&] { held->attr("on_end")(is_whole); }); }};
}

py::list to_text_list(const std::vector<std::string>& lines) {
  py::list texts;
  for (const std::string& each : lines) texts.append(to_text(each));
  return texts;
}

py::tuple wait_for_end(const engine_handle& self) {
  const run_result result = self.use([](engine& running) { return running.wait(); });
  py::list reports;
  for (const auto& [name, is_source, counts] : result.reports) {
    reports.append(py::make_tuple(name, is_source, counts.rows_read, counts.rows_late,
                                  counts.rows_rejected, counts.rows_dropped,
                                  to_text_list(counts.notes)));
  }
  return py::make_tuple(reports, to_text_list(result.failures));
}

void raise_as_python(std::exception_ptr thrown) {
  const auto raise = [](const char* type_name, const auto&... arguments) {
    const py::object type = py::module_::import("cep._errors").attr(type_name);
    PyErr_SetObject(type.ptr(), type(arguments...).ptr());
  };
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const user_error& error) {
    py::list problems;
    for (const auto& [message, where, hint] : error.problems()) {
      problems.append(py::make_tuple(to_text(message), to_text(where.file ? where.file->name : ""),
                                     where.line, where.column, to_text(hint)));
    }
    raise("UserError", to_text(error.what()), problems);
  } catch (const run_error& error) {
    raise("RunError", to_text(error.what()));
  }
}

void bind_describing(py::class_<engine_handle>& type) {
  using texts = const std::string&;
  type.def("add_query", forwarded(py::overload_cast<texts, texts>(&engine::add_query)))
      .def("add_source", forwarded(&engine::add_source))
      .def("add_stage", forwarded(&engine::add_stage))
      .def("add_sink", forwarded(&engine::add_sink))
      .def("add_topology", forwarded(&engine::add_topology))
      .def("set", forwarded(&engine::set))
      .def("remove", forwarded(&engine::remove))
      .def("add_stream",
           [](const engine_handle& self, texts name, const column_list& columns, texts time,
              texts delay) {
             return self.use([&](engine& running) {
               return running.add_stream(name, columns.fields, options_of(time, delay));
             });
           })
      .def("add_arrow_source",
           [](const engine_handle& self, texts name, const py::capsule& capsule, texts time,
              texts delay) {
             self.use([&, stream = stream_in(capsule)](engine& running) {
               running.add_arrow_source(name, stream, options_of(time, delay));
             });
           })
      .def("add_function",
           [](const engine_handle& self, texts name, const std::vector<std::string>& parameters,
              texts result, const py::object& compute) {
             std::vector<data_type> types(parameters.size());
             std::ranges::transform(parameters, types.begin(), type_named);
             const auto function = make_column_function(name, types, type_named(result), compute);
             self.use([&](engine& running) { running.add_function(name, function); });
           })
      .def("listen", [](const engine_handle& self, texts stream, const py::object& told) {
        return self.use([&, calls = listener_for(told)](engine& running) {
          return running.listen(stream, calls);
        });
      });
}

void bind_running(py::class_<engine_handle>& type) {
  type.def("start", forwarded(&engine::start))
      .def("stop", forwarded(&engine::stop))
      .def("close", &engine_handle::close)
      .def("wait", &wait_for_end)
      .def("wait_for",
           [](const engine_handle& self, std::int64_t millis) {
             return forwarded(&engine::wait_for)(self, std::chrono::milliseconds(millis));
           })
      .def("reload",
           [](const engine_handle& self) {
             return to_text_list(describe(forwarded(&engine::reload)(self)));
           })
      .def("takes_checkpoints",
           [](const engine_handle& self) {
             return self.use([](engine& running) { return running.takes_checkpoints(); });
           })
      .def("checkpointed_rows", [](const engine_handle& self, const std::string& stream) {
        return self.use([&](engine& running) { return running.checkpointed_rows(stream); });
      });
}

void bind_input_stream(py::module_& module) {
  // Nothing if the ring is full.
  const auto offer = [](const input_stream& self, const row_batch& given) -> std::optional<bool> {
    const push_result result = self.try_push_batch(given.rows);
    if (result == push_result::full) return std::nullopt;
    return result == push_result::accepted;
  };
  py::class_<input_stream>(module, "InputStream")
      .def("offer", offer, py::call_guard<py::gil_scoped_release>())
      .def("close", &input_stream::close, py::call_guard<py::gil_scoped_release>());
}

}  // namespace
}  // namespace cep::python

PYBIND11_MODULE(_native, module) {  // NOLINT
  using namespace cep::python;
  py::register_local_exception_translator(raise_as_python);
  module.attr("version") = CEP_VERSION;
  bind_batches(module);
  bind_input_stream(module);
  py::class_<engine_handle> engine(module, "Engine");
  engine.def(py::init<std::size_t, const py::object&>());
  bind_describing(engine);
  bind_running(engine);
}

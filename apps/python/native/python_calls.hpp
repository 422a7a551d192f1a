// Calling Python from the engine's threads. Those take the interpreter's lock when they need it, so
// no thread may hold it while it waits for the engine.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include <cep/cep.hpp>
#include <pybind11/pybind11.h>

namespace cep::python {

namespace py = pybind11;

/// It may be copied and dropped without the lock.
using held_object = std::shared_ptr<py::object>;

inline held_object hold(py::object object) {
  return {new py::object(std::move(object)), [](py::object* held) {
            const py::gil_scoped_acquire lock;
            delete held;
          }};
}

/// Runs the step with the lock. A Python exception becomes a Failure, as "ValueError: why".
template <class Failure = run_error, class Step>
auto with_lock(const Step& step) {
  const py::gil_scoped_acquire lock;
  try {
    return step();
  } catch (const py::error_already_set& raised) {
    // It cannot pass through another library's code, so it is raised again once that has returned.
    if (raised.matches(PyExc_KeyboardInterrupt) &&
        PyThread_get_thread_ident() == py::module_::import("threading")
                                           .attr("main_thread")()
                                           .attr("ident")
                                           .cast<unsigned long>()) {
      PyErr_SetInterrupt();
    }
    throw Failure(raised.type().attr("__name__").cast<std::string>() + ": " +
                  py::str(raised.value()).cast<std::string>());
  }
}

/// Messages may quote bytes that are not UTF-8.
inline py::str to_text(std::string_view text) {
  PyObject* made = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace");
  if (made == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(made);
}

}  // namespace cep::python

#include "apps/python/native/batches.hpp"

#include <optional>
#include <utility>
#include <vector>

#include <cep/document.hpp>
#include <pybind11/stl.h>

#include "apps/python/native/values.hpp"

namespace cep::python {
namespace {

constexpr const char* schema_capsule = "arrow_schema";
constexpr const char* array_capsule = "arrow_array";
constexpr const char* stream_capsule = "arrow_array_stream";

template <class Struct>
py::capsule to_capsule(arrow_owned<Struct> given, const char* name) {
  auto held = std::make_unique<Struct>();
  given.move_to(held.get());
  const PyCapsule_Destructor destroy = [](PyObject* self) {
    const std::unique_ptr<Struct> owned(
        static_cast<Struct*>(PyCapsule_GetPointer(self, PyCapsule_GetName(self))));
    const arrow_owned<Struct> released(owned.get());
  };
  return py::capsule(held.release(), name, destroy);
}

void* pointer_in(const py::capsule& capsule, const char* name) {
  void* const found = PyCapsule_GetPointer(capsule.ptr(), name);
  if (found == nullptr) throw py::error_already_set();
  return found;
}

column_list columns_named(const std::vector<std::pair<std::string, std::string>>& types) {
  column_list made;
  for (const auto& [name, type] : types) made.fields.push_back({name, type_named(type)});
  return made;
}

column_list columns_of(const arrow_importer& importer) {
  for (std::size_t i = 0; i < importer.columns().size(); ++i) {
    if (!importer.refusal(i).empty()) throw user_error(importer.refusal(i));
  }
  return {importer.columns()};
}

std::vector<std::pair<std::string, std::string>> names_and_types(const schema& fields) {
  std::vector<std::pair<std::string, std::string>> items;
  for (const field& each : fields) items.emplace_back(each.name, to_string(each.type));
  return items;
}

/// `next` gives a Batch of those columns, or None at the end.
py::capsule export_stream(const column_list& columns, const py::object& next) {
  const auto pull = [next = hold(next), expected = names_and_types(columns.fields)] {
    const auto taken = with_lock([&] { return (*next)().cast<std::optional<row_batch>>(); });
    if (taken && names_and_types(taken->fields) != expected)
      throw run_error("the columns have changed, and those of an Arrow stream cannot");
    return taken ? std::optional(taken->rows) : std::nullopt;
  };
  return to_capsule(make_arrow_stream([fields = columns.fields] { return fields; }, pull),
                    stream_capsule);
}

std::optional<row_batch> next_batch(arrow_stream_reader& reader, const column_list& wanted) {
  const arrow_rows rows = reader.next(engine_options().batch_rows);
  if (rows.count == 0) return std::nullopt;
  return row_batch{wanted.fields, reader.importer().read_as(rows, wanted.fields)};
}

}  // namespace

data_type type_named(const std::string& name) {
  if (const auto type = parse_data_type(name)) return *type;
  throw user_error(
      "there is no type " + in_quotes(name), {},
      suggest(name, {"BOOLEAN", "BIGINT", "DOUBLE", "VARCHAR", "TIMESTAMP", "INTERVAL"}));
}

ArrowArrayStream* stream_in(const py::capsule& capsule) {
  return static_cast<ArrowArrayStream*>(pointer_in(capsule, stream_capsule));
}

void bind_batches(py::module_& module) {
  py::class_<column_list>(module, "Columns")
      .def(py::init(&columns_named))
      .def_static("of_schema",
                  [](const py::capsule& described) {
                    return columns_of(arrow_importer(
                        *static_cast<ArrowSchema*>(pointer_in(described, schema_capsule))));
                  })
      .def("items", [](const column_list& self) { return names_and_types(self.fields); })
      .def("export_stream", &export_stream)
      .def("__arrow_c_schema__", [](const column_list& self) {
        return to_capsule(to_arrow(self.fields), schema_capsule);
      });

  py::class_<row_batch>(module, "Batch", "Some rows. Arrow's libraries take it with no copy.")
      .def(py::init([](const column_list& columns, const std::vector<py::list>& values) {
        return row_batch{columns.fields, to_batch(columns.fields, values)};
      }))
      .def("__len__", [](const row_batch& self) { return self.rows.size(); })
      .def_property_readonly("nbytes",
                             [](const row_batch& self) { return self.rows.memory_bytes(); })
      .def_property_readonly("columns",
                             [](const row_batch& self) { return column_list{self.fields}; })
      .def("rows", [](const row_batch& self) { return to_dicts(self.fields, self.rows); })
      .def("texts",
           [](const row_batch& self, std::size_t most) { return to_texts(self.rows, most); })
      .def(
          "__arrow_c_array__",
          [](const row_batch& self, const py::object& /*requested_schema*/) {
            return std::pair(to_capsule(to_arrow(self.fields), schema_capsule),
                             to_capsule(to_arrow(self.rows), array_capsule));
          },
          py::arg("requested_schema") = py::none());

  py::class_<arrow_stream_reader>(module, "ArrowReader")
      .def(py::init([](const py::capsule& stream) {
        return std::make_unique<arrow_stream_reader>(stream_in(stream));
      }))
      .def("columns", [](const arrow_stream_reader& self) { return columns_of(self.importer()); })
      .def("next", &next_batch, py::call_guard<py::gil_scoped_release>());
}

}  // namespace cep::python

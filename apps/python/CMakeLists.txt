# The Python package. It is laid out in python/ of the build folder, where it can be imported.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m pybind11 --cmakedir OUTPUT_VARIABLE pybind11_folder
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(pybind11 2.10 CONFIG REQUIRED HINTS "${pybind11_folder}")

# As soccer is, it is compiled against the public headers and a link to its own folder.
set(own_include "${CMAKE_CURRENT_BINARY_DIR}/include")
file(MAKE_DIRECTORY "${own_include}/apps")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${own_include}/apps/python" SYMBOLIC)
cep_sources(sources native COLD native)
pybind11_add_module(cep_python MODULE NO_EXTRAS ${sources})
cep_strict(cep_python)
add_dependencies(cep_python cep_public_headers)
target_include_directories(cep_python PRIVATE "${cep_public_include}" "${own_include}")
target_compile_definitions(cep_python PRIVATE CEP_VERSION="${PROJECT_VERSION}")
target_link_libraries(cep_python PRIVATE $<LINK_ONLY:cep_actors>)
# Other modules in the process have their own copies of some of the same libraries.
target_link_options(cep_python PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)

set(package "${PROJECT_BINARY_DIR}/python/cep")
set_target_properties(cep_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY "${package}")
file(MAKE_DIRECTORY "${package}")
file(GLOB files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/cep" cep/*.py*)
foreach(name IN LISTS files ITEMS py.typed)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/cep/${name}" "${package}/${name}" SYMBOLIC)
endforeach()
if(TARGET cep-arrow)
  add_dependencies(cep_python cep-arrow)
  file(CREATE_LINK "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/cep-arrow" "${package}/cep-arrow" SYMBOLIC)
endif()

if(SKBUILD)
  install(TARGETS cep_python DESTINATION cep COMPONENT python)
endif()

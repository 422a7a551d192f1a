cmake_minimum_required(VERSION 3.25)
project(cep VERSION 0.1.0 DESCRIPTION "Actor-model event-processing engine" LANGUAGES CXX)

option(CEP_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(CEP_INSTALL "Add the rules for installing" ${PROJECT_IS_TOP_LEVEL})
option(CEP_BUILD_PYTHON "Build the Python package; needs pybind11" OFF)
option(CEP_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
option(CEP_UNITY "Compile the files of a folder a few at a time" ON)
option(CEP_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(CEP_FUZZ "Build the libFuzzer targets; needs clang" OFF)

# In front, since a project that holds this one may have modules of the same names.
list(PREPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(Toolchain)

set(cep_find_mode REQUIRED)
include(Dependencies)
# The installed package does not look for Boost: see Install.cmake.
find_package(Boost 1.81 REQUIRED COMPONENTS container json url)
# Without one of these, a topology that names its connector is refused.
pkg_check_modules(mosquitto libmosquitto)
pkg_check_modules(rdkafka rdkafka)

set(cep_made_files "${PROJECT_BINARY_DIR}/to_install")
include(PublicHeaders)

add_subdirectory(libcep)
add_subdirectory(actors)
add_subdirectory(apps)

if(CEP_INSTALL)
  include(Install)
endif()

if(CEP_BUILD_TESTS)
  find_package(GTest REQUIRED)
  find_package(benchmark REQUIRED)
  enable_testing()
  add_subdirectory(tests)
  if(NOT CEP_SANITIZE)
    add_subdirectory(bench)
  endif()
  add_subdirectory(examples)
endif()

include(GoogleTest)

add_subdirectory(fuzz)

# Tests are not optimised: they compile in a third of the time, and the code under test is.
add_compile_options(-O0)

cep_sources(support_sources support ALONE support/paths.cpp)
add_library(test_support STATIC ${support_sources})
cep_strict(test_support)
target_link_libraries(test_support PUBLIC cep_core GTest::gtest fmt::fmt)
set_source_files_properties(
  support/paths.cpp
  PROPERTIES COMPILE_DEFINITIONS
             "CEP_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";CEP_BIN_DIR=\"${CMAKE_RUNTIME_OUTPUT_DIRECTORY}\"")

# One program, test_FOLDER, for each folder that holds a *_test.cpp.
file(GLOB tests CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*_test.cpp)
list(TRANSFORM tests REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
set(kafka_tests feeds/brokers_test.cpp feeds/broker_sinks_test.cpp feeds/pairs_test.cpp)
foreach(folder IN LISTS folders)
  cep_sources(sources ${folder} ALONE ${kafka_tests})
  add_executable(test_${folder} ${sources})
  cep_strict(test_${folder})
  add_dependencies(test_${folder} cep)
  target_link_libraries(test_${folder} PRIVATE test_support cep_actors cep_soccer GTest::gmock
                                               GTest::gtest_main simdjson::simdjson
                                               PkgConfig::isal PkgConfig::zstd)
  gtest_discover_tests(test_${folder} TEST_PREFIX "${folder}." DISCOVERY_MODE PRE_TEST
                       DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
endforeach()

target_link_libraries(test_tuning PRIVATE cep_tuning)

add_executable(extended_cep extended_program/main.cpp)
cep_strict(extended_cep)
target_link_libraries(extended_cep PRIVATE cep::program)
add_dependencies(test_cli extended_cep)
add_dependencies(test_feeds extended_cep)

if(CEP_INSTALL)
  add_test(NAME layout.installed_headers
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/layout/installed_headers" "${CMAKE_COMMAND}"
                   "${PROJECT_BINARY_DIR}")
endif()

if(rdkafka_FOUND)
  set_source_files_properties(${kafka_tests}
                              PROPERTIES COMPILE_DEFINITIONS CEP_HAS_RDKAFKA
                                         INCLUDE_DIRECTORIES "${rdkafka_INCLUDE_DIRS}")
  target_link_libraries(test_feeds PRIVATE ${rdkafka_LINK_LIBRARIES})
endif()

find_program(CEP_PYTHON python3)
if(CEP_PYTHON)
  add_test(NAME ui.browser
           COMMAND "${CEP_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/ui/browser_test.py" $<TARGET_FILE:cep>)
  set_tests_properties(ui.browser PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 PROCESSORS 2)
endif()

# Their peers are Debian's packages, which another Python on PATH would not find.
find_program(CEP_SYSTEM_PYTHON python3 HINTS /usr/bin)
if(CEP_SYSTEM_PYTHON)
  foreach(name avro protobuf registry)
    add_test(NAME schemas.${name} COMMAND "${CEP_SYSTEM_PYTHON}" -B -m unittest discover -p ${name}_test.py
             WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/schemas")
    set_tests_properties(schemas.${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "CEP=$<TARGET_FILE:cep>")
  endforeach()
endif()

if(TARGET cep_python)
  add_test(NAME python.pytest COMMAND "${Python_EXECUTABLE}" -B -m pytest -q
           WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(
    python.pytest
    PROPERTIES TIMEOUT 600 ENVIRONMENT
               "PYTHONPATH=${PROJECT_BINARY_DIR}/python;CEP_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endif()

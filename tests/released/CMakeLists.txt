# Programs, queries and topologies that were written against release 0.1. .ci/installing builds and
# runs them against an installed cep. examples/ is that release's, and is never edited; expected/
# holds what that release printed for its queries.
cmake_minimum_required(VERSION 3.25)
project(released LANGUAGES CXX)
enable_testing()

find_package(cep 0.1 REQUIRED)

function(expect_output name expected program)
  add_test(NAME ${name}
           COMMAND bash -o pipefail -c [["$@" | diff -u "$0" -]] "${expected}"
                   $<TARGET_FILE:${program}> ${ARGN}
           WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}/examples")
endfunction()

foreach(name custom_stage embed fluent)
  add_executable(${name} examples/${name}.cpp)
  target_link_libraries(${name} PRIVATE cep::cep)
  expect_output(${name} ${name}.expected ${name})
endforeach()

add_subdirectory(examples/own_program)
expect_output(own_program own_program/round_amounts.expected own_program
              run own_program/round_amounts.toml)
expect_output(bursts ../expected/bursts.csv own_program
              query -f failed_logins/bursts.sql --from logins=failed_logins/logins.csv)
foreach(name filled unfilled)
  expect_output(${name} ../expected/${name}.csv own_program query -f orders/${name}.sql)
endforeach()

# This topology extends ../../config/soccer, for which the installed topologies stand.
find_path(shipped soccer/pipeline.toml PATH_SUFFIXES share/cep REQUIRED)
file(CREATE_LINK "${shipped}" "${PROJECT_BINARY_DIR}/config" SYMBOLIC)
file(COPY examples/passes DESTINATION examples)
add_test(NAME passes
         COMMAND bash -o pipefail -c [["$0" soccer simulate --minutes 0.5 --seed 1 --out - |
                   "$0" run examples/passes/passes.toml --set sources.reader.path=- |
                   grep -c '"query":"pass"']] $<TARGET_FILE:own_program>)

add_executable(names names.cpp)
target_link_libraries(names PRIVATE cep::cep cep::core cep::program cep::soccer)
add_test(NAME names COMMAND names)

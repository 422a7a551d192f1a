cep_sources(micro_sources micro ALONE micro/soccer_bench.cpp)
add_executable(cep_microbench ${micro_sources})
cep_strict(cep_microbench)
set_source_files_properties(
  micro/soccer_bench.cpp
  PROPERTIES COMPILE_DEFINITIONS "CEP_MATCH_FILE=\"${PROJECT_SOURCE_DIR}/config/soccer/match.toml\"")
target_link_libraries(cep_microbench PRIVATE cep_actors cep_soccer benchmark::benchmark_main fmt::fmt)

# These write the input that compare.py reads.
foreach(name market_data nexmark_data web_data)
  add_executable(cep_${name} generate/${name}.cpp)
  cep_strict(cep_${name})
  target_link_libraries(cep_${name} PRIVATE cep_core fmt::fmt)
endforeach()

# These time the program from outside.
foreach(name ingest latency reload state)
  add_executable(cep_${name} ${name}.cpp)
  cep_strict(cep_${name})
  target_include_directories(cep_${name} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(cep_${name} PRIVATE fmt::fmt)
  add_dependencies(cep_${name} cep)
endforeach()
target_compile_definitions(cep_latency PRIVATE "CEP_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
target_link_libraries(cep_latency PRIVATE Boost::headers Threads::Threads)
target_link_libraries(cep_ingest PRIVATE Boost::headers Threads::Threads)

cep_sources(micro_sources micro ALONE micro/soccer_bench.cpp)
add_executable(cep_microbench ${micro_sources})
cep_strict(cep_microbench)
set_source_files_properties(
  micro/soccer_bench.cpp
  PROPERTIES COMPILE_DEFINITIONS "CEP_MATCH_FILE=\"${PROJECT_SOURCE_DIR}/config/soccer/match.toml\"")
target_link_libraries(cep_microbench PRIVATE cep_actors cep_soccer benchmark::benchmark_main fmt::fmt)

# Writes the orders, trades and ticks that compare.py reads.
add_executable(cep_market_data generate/market_data.cpp)
cep_strict(cep_market_data)
target_link_libraries(cep_market_data PRIVATE cep_core fmt::fmt)

# These time the program from outside.
foreach(name ingest latency reload)
  add_executable(cep_${name} ${name}.cpp)
  cep_strict(cep_${name})
  target_include_directories(cep_${name} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(cep_${name} PRIVATE fmt::fmt)
  add_dependencies(cep_${name} cep)
endforeach()
target_compile_definitions(cep_latency PRIVATE "CEP_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
target_link_libraries(cep_latency PRIVATE Boost::headers Threads::Threads)
target_link_libraries(cep_ingest PRIVATE Boost::headers Threads::Threads)

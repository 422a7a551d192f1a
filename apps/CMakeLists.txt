include(Embed)

# Soccer is compiled as a user's extension is. Its include path has the public headers as they are
# installed, and a link to its own folder, but not the tree; so cep_actors is for its users alone.
set(soccer_include "${CMAKE_CURRENT_BINARY_DIR}/soccer_include")
file(MAKE_DIRECTORY "${soccer_include}/apps")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/soccer" "${soccer_include}/apps/soccer" SYMBOLIC)
cep_sources(soccer_sources soccer)
add_library(cep_soccer STATIC ${soccer_sources})
cep_strict(cep_soccer)
cep_embed(cep_soccer embedded_topologies "${PROJECT_SOURCE_DIR}/config/soccer" *.toml *.sql)
cep_embed(cep_soccer embedded_report_style "${CMAKE_CURRENT_SOURCE_DIR}/soccer/report" *.css)
add_dependencies(cep_soccer cep_public_headers)
target_include_directories(cep_soccer PRIVATE "${cep_public_include}" "${soccer_include}")
target_link_libraries(cep_soccer INTERFACE cep_actors
                      PRIVATE absl::strings $<BUILD_INTERFACE:Boost::json> fmt::fmt
                              simdjson::simdjson tomlplusplus::tomlplusplus)

cep_sources(tuning_sources tuning)
add_library(cep_tuning STATIC ${tuning_sources})
cep_strict(cep_tuning)
target_link_libraries(cep_tuning PUBLIC cep_actors
                      PRIVATE absl::strings $<BUILD_INTERFACE:Boost::json> fmt::fmt PkgConfig::xxhash)

cep_sources(cli_sources cli ALONE cli/main.cpp COLD cli)
list(REMOVE_ITEM cli_sources cli/main.cpp)
add_library(cep_program STATIC ${cli_sources} bundled_extensions.cpp)
add_library(cep::program ALIAS cep_program)
cep_strict(cep_program)
cep_embed(cep_program embedded_pages "${CMAKE_CURRENT_SOURCE_DIR}/pages" *.html *.css *.js *.svg)
target_compile_definitions(cep_program PRIVATE CEP_VERSION="${PROJECT_VERSION}")
target_include_directories(cep_program
                           PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/cli/include>)
target_link_libraries(cep_program PUBLIC cep_actors PRIVATE cep_soccer cep_tuning CLI11::CLI11 spdlog::spdlog)

add_executable(cep cli/main.cpp)
cep_strict(cep)
target_link_libraries(cep PRIVATE cep_program)
if(CEP_INSTALL)
  add_custom_command(
    TARGET cep POST_BUILD
    COMMAND "${CMAKE_COMMAND}" "-Dprogram=$<TARGET_FILE:cep>" "-Doutput=${cep_made_files}"
            -P "${PROJECT_SOURCE_DIR}/cmake/MakeInstallFiles.cmake"
    VERBATIM)
endif()

# Batches are made on one thread and freed on another, which is slow with glibc's allocator. The
# sanitizers bring their own.
if(NOT CEP_SANITIZE)
  find_library(CEP_MIMALLOC mimalloc REQUIRED)
  # The loader looks for each of some 20,000 symbols in the libraries in this order, so those that
  # have most of them come first.
  target_link_options(cep PRIVATE ${CEP_MIMALLOC} ${CAF_CORE_LIBRARY} ${CAF_IO_LIBRARY} -lstdc++
                      ${protobuf_LDFLAGS} ${OPENSSL_CRYPTO_LIBRARY})
  target_link_libraries(cep PRIVATE ${CEP_MIMALLOC})
  target_compile_definitions(cep PRIVATE CEP_HAS_MIMALLOC)
endif()

if(NOT CEP_SANITIZE)
  add_subdirectory(arrow)
endif()
if(CEP_BUILD_PYTHON)
  add_subdirectory(python)
endif()

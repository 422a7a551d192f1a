# cep-arrow, if Arrow's libraries are to be found. `./dev arrow` puts them in build/arrow.
list(APPEND CMAKE_PREFIX_PATH "${PROJECT_SOURCE_DIR}/build/arrow")
find_package(Parquet CONFIG QUIET)
if(NOT Parquet_FOUND OR Parquet_VERSION VERSION_LESS 21)
  message(STATUS "Without Arrow 21 or later, there are no Parquet or Arrow files; see ./dev arrow")
  return()
endif()

cep_sources(sources .)
# Only the lowest layers of libcep, since the others need libraries that Arrow has its own of.
set(lowest_layers "(libcep_|dir/)(arrow|data|diagnostics|state)[_/][^/]*$")
add_executable(cep-arrow ${sources} "$<FILTER:$<TARGET_OBJECTS:cep_core>,INCLUDE,${lowest_layers}>")
cep_strict(cep-arrow)
target_include_directories(cep-arrow PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(
  cep-arrow PRIVATE Parquet::parquet_shared Arrow::arrow_shared absl::flat_hash_map absl::strings
                    absl::time fmt::fmt PkgConfig::xxhash Threads::Threads)
# conda-forge's snappy is built without inlining, and takes half as long again as Debian's to
# decompress. What the program itself defines is found first.
find_library(CEP_SNAPPY_ARCHIVE libsnappy.a)
if(CEP_SNAPPY_ARCHIVE)
  target_link_libraries(cep-arrow PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,${CEP_SNAPPY_ARCHIVE}>")
endif()
# Arrow may need a later libstdc++ than the compiler's, and then has it in its own folder.
get_target_property(arrow_library Arrow::arrow_shared LOCATION)
cmake_path(GET arrow_library PARENT_PATH arrow_folder)
target_link_options(cep-arrow PRIVATE LINKER:--allow-shlib-undefined)
set_target_properties(cep-arrow PROPERTIES INSTALL_RPATH "${arrow_folder}" BUILD_WITH_INSTALL_RPATH ON)
add_dependencies(cep cep-arrow)

if(SKBUILD)
  install(TARGETS cep-arrow DESTINATION cep COMPONENT python)
elseif(CEP_INSTALL)
  install(TARGETS cep-arrow COMPONENT arrow)
endif()

# Highway compiles number_kernels.cpp once for each instruction set, by having it include itself.
cep_sources(sources . EXCEPT "formats/(avro|protobuf)" ALONE formats/csv/number_kernels.cpp
            COLD migration plan topology)
cep_sources(avro_sources formats/avro)
cep_sources(protobuf_sources formats/protobuf)
add_library(cep_core STATIC ${sources} ${avro_sources} ${protobuf_sources})
cep_strict(cep_core)
target_compile_features(cep_core PUBLIC cxx_std_20)
# A user's stages and functions have to round as ours do; see Toolchain.cmake.
target_compile_options(cep_core INTERFACE -ffp-contract=off)
target_include_directories(cep_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(
  cep_core
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::btree absl::strings absl::time
          FastFloat::fast_float fmt::fmt OpenSSL::Crypto tomlplusplus::tomlplusplus
          ${hwy_LINK_LIBRARIES} PkgConfig::deflate PkgConfig::isal PkgConfig::re2 PkgConfig::xxhash
          PkgConfig::zstd)

# Without its libraries, a topology that names one of these formats is refused.
pkg_check_modules(avro avro-c snappy)
if(avro_FOUND)
  set_source_files_properties(${avro_sources} PROPERTIES COMPILE_DEFINITIONS CEP_HAS_AVRO
                                              INCLUDE_DIRECTORIES "${avro_INCLUDE_DIRS}")
  target_link_libraries(cep_core PRIVATE ${avro_LINK_LIBRARIES})
endif()
# The parser of .proto files is in libprotobuf, but Debian has its header in libprotoc-dev.
pkg_check_modules(protobuf protobuf<4)
find_file(CEP_PROTO_PARSER google/protobuf/compiler/parser.h HINTS ${protobuf_INCLUDE_DIRS})
if(protobuf_FOUND AND CEP_PROTO_PARSER)
  set_source_files_properties(${protobuf_sources} PROPERTIES COMPILE_DEFINITIONS CEP_HAS_PROTOBUF
                                                  INCLUDE_DIRECTORIES "${protobuf_INCLUDE_DIRS}")
  target_link_libraries(cep_core PRIVATE ${protobuf_LINK_LIBRARIES})
endif()

if(CEP_SANITIZE)
  target_compile_options(cep_core PRIVATE -fsanitize=${cep_byte_checks})
endif()

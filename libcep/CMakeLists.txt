# Highway compiles number_kernels.cpp once for each instruction set, by having it include itself.
cep_sources(sources . ALONE formats/csv/number_kernels.cpp COLD migration plan sql topology)
add_library(cep_core STATIC ${sources})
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

if(CEP_SANITIZE)
  target_compile_options(cep_core PRIVATE -fsanitize=alignment)
endif()

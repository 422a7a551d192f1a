# The libraries that cep is built on. All come from the system; packages.txt names the Debian
# packages. The installed CMake package reads this file too, since cep's own libraries are static.
#
# `cep_find_mode` is REQUIRED, QUIET or empty. What is not found is added to `cep_missing`.

macro(cep_need_package name)
  find_package(${name} ${ARGN} ${cep_find_mode})
  if(NOT ${name}_FOUND)
    list(APPEND cep_missing ${name})
  endif()
endmacro()

macro(cep_need_module name module)
  if(PkgConfig_FOUND)
    pkg_check_modules(${name} ${cep_find_mode} IMPORTED_TARGET ${module})
  endif()
  if(NOT ${name}_FOUND)
    list(APPEND cep_missing ${module})
  endif()
endmacro()

cep_need_package(Threads)
cep_need_package(PkgConfig)

cep_need_package(CAF 0.17.6...<0.18)
cep_need_package(CURL 7.87)
cep_need_package(OpenSSL 3)
cep_need_package(fmt)
cep_need_package(spdlog)
cep_need_package(tomlplusplus)
cep_need_package(CLI11)
cep_need_package(absl)
cep_need_package(simdjson)
cep_need_package(FastFloat)
cep_need_module(deflate libdeflate)
cep_need_module(hwy libhwy)
cep_need_module(isal libisal)
cep_need_module(re2 re2)
cep_need_module(xxhash libxxhash)
cep_need_module(zstd libzstd)

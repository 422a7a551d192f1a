# Compiler, linker and cache settings, and the helpers that every target is declared with.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

find_program(CEP_CCACHE ccache)
if(CEP_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Relative paths let every checkout share one cache; the sloppiness admits precompiled headers.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" CCACHE_NOHASHDIR=1 CCACHE_DEPEND=1
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
      "${CEP_CCACHE}")
endif()

find_program(CEP_MOLD mold)
if(CEP_MOLD AND PROJECT_IS_TOP_LEVEL)
  add_link_options(-fuse-ld=mold)
endif()

# A fused multiply-add rounds differently, and results must be the same bytes on every host.
add_compile_options(-ffp-contract=off)

if(CEP_SANITIZE)
  # Checks of every pointer would triple the build's time, and AddressSanitizer reports most of what
  # they find. Those for raw bytes are on in the folders of libcep that rows pass through.
  set(cep_byte_checks alignment,pointer-overflow)
  set(cep_cold_options -fno-sanitize=${cep_byte_checks})
  add_compile_options(-fsanitize=address,undefined -fno-sanitize=null,object-size,vptr
                      ${cep_cold_options} -Og -g1 -D_GLIBCXX_ASSERTIONS)
  # Relocating the checks' own data would take a part of a second at each start of a program.
  add_link_options(-fsanitize=address,undefined -no-pie)
else()
  set(cep_cold_options $<$<CONFIG:Release>:-O1>)
  # So that the libraries can be part of a shared one, such as the Python module, at no cost in
  # inlining.
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  add_compile_options(-fno-semantic-interposition)
endif()

if(CEP_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize-recover=undefined)
endif()

# Turns on the strict warnings.
function(cep_strict target)
  target_compile_options(
    ${target}
    PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wold-style-cast
            -Wnon-virtual-dtor -Woverloaded-virtual -Wimplicit-fallthrough
            # g++'s -Wshadow takes data_type::timestamp for a shadow of the type of that name.
            $<IF:$<CXX_COMPILER_ID:GNU>,-Wshadow=local,-Wshadow>
            # Designated initialisers leave the other members at their defaults on purpose.
            -Wno-missing-field-initializers
            # g++ 12 reports overlaps in std::string's operator+ that cannot happen (bug 105329).
            $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
            # It takes a source file that a unity file includes for a header.
            $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>
            $<$<BOOL:${CEP_WARNINGS_AS_ERRORS}>:-Werror>)
endfunction()

# Sets `variable` to what has to be compiled for the source files below `folder`, so that adding a
# file needs no edit here. EXCEPT names a subfolder to leave out.
#
# With CEP_UNITY, a folder's files are compiled a few at a time, which halves the time of a build
# and of clang-tidy; names that are local to a file must then be unique in its folder. ALONE names
# the files that cannot share. TOGETHER names folders that are compiled as one file each, with their
# subfolders, since their headers take longer than their code. COLD names folders that no row passes
# through, which are optimised less and so compile in two thirds of the time.
#
# CMake's own unity files hold absolute paths, which would keep ccache from serving another checkout.
function(cep_sources variable folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "EXCEPT" "ALONE;TOGETHER;COLD")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
       "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/*.cpp")
  if(arg_EXCEPT)
    list(FILTER files EXCLUDE REGEX "^${arg_EXCEPT}/")
  endif()
  if(NOT CEP_UNITY)
    set(${variable} ${files} PARENT_SCOPE)
    return()
  endif()

  file(RELATIVE_PATH prefix "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  set(units "")
  set(alone "")
  foreach(file IN LISTS files)
    if(file IN_LIST arg_ALONE)
      list(APPEND alone "${file}")
      continue()
    endif()
    cmake_path(GET file PARENT_PATH parent)
    set(files_in_unit 6)
    foreach(whole IN LISTS arg_TOGETHER)
      if(file MATCHES "^${whole}/")
        set(parent "${whole}")
        list(LENGTH files files_in_unit)
      endif()
    endforeach()
    string(MAKE_C_IDENTIFIER "${prefix}/${parent}" group)
    list(LENGTH members_of_${group} count)
    list(APPEND members_of_${group} "${file}")
    math(EXPR part "${count} / ${files_in_unit}")
    list(APPEND units ${group}_${part})
    foreach(cold IN LISTS arg_COLD)
      if(file MATCHES "^${cold}/")
        set_source_files_properties("${PROJECT_BINARY_DIR}/unity/${group}_${part}.cpp"
                                    PROPERTIES COMPILE_OPTIONS ${cep_cold_options})
      endif()
    endforeach()
    string(APPEND text_of_${group}_${part} "#include \"${prefix}/${file}\"\n")
  endforeach()
  list(REMOVE_DUPLICATES units)
  foreach(unit IN LISTS units)
    file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/unity/${unit}.cpp" CONTENT "${text_of_${unit}}")
  endforeach()
  list(TRANSFORM units REPLACE ".+" "${PROJECT_BINARY_DIR}/unity/\\0.cpp")
  set(${variable} ${units} ${alone} PARENT_SCOPE)
endfunction()

# Lays out the headers of public-headers.txt as a user finds them installed: all below cep/, so that
# a program needs one include path. It is included by the project, and run as a script by the build.
#
# Included, it gives the target cep_public_headers, which fills the folder `cep_public_include`, and
# the list `cep_public_headers` of their paths from there.
cmake_minimum_required(VERSION 3.25)

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH cep_root)
set(cep_header_list "${CMAKE_CURRENT_LIST_DIR}/public-headers.txt")
file(STRINGS "${cep_header_list}" cep_header_lines REGEX "^[^#]")

# Sets `kind`, `name` to the path that a program includes, and `path` to the file in the tree.
function(cep_read_header_line line)
  if(line MATCHES "^(entry) (.+/include/(cep/[^/ ]+))$")
    set(name "${CMAKE_MATCH_3}")
    set(path "${CMAKE_MATCH_2}")
  elseif(line MATCHES "^(support) ([^ ]+)$")
    set(name "cep/${CMAKE_MATCH_2}")
    set(path "${CMAKE_MATCH_2}")
  elseif(line MATCHES "^(kept) ([^ ]+) ([^ ]+)$")
    set(name "cep/${CMAKE_MATCH_2}")
    set(path "${CMAKE_MATCH_3}")
  else()
    message(FATAL_ERROR "${cep_header_list}: cannot read the line '${line}'")
  endif()
  set(kind "${CMAKE_MATCH_1}")
  return(PROPAGATE kind name path)
endfunction()

set(cep_public_headers "")
set(cep_header_sources "")
foreach(line IN LISTS cep_header_lines)
  cep_read_header_line("${line}")
  list(APPEND cep_public_headers "${name}")
  list(APPEND cep_header_sources "${cep_root}/${path}")
endforeach()

if(NOT CMAKE_SCRIPT_MODE_FILE)
  set(cep_public_include "${PROJECT_BINARY_DIR}/public/include")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${cep_header_list}")
  list(TRANSFORM cep_public_headers PREPEND "${cep_public_include}/" OUTPUT_VARIABLE laid_out)
  add_custom_command(
    OUTPUT "${cep_public_include}.stamp"
    BYPRODUCTS ${laid_out}
    COMMAND "${CMAKE_COMMAND}" "-Doutput=${cep_public_include}" -P "${CMAKE_CURRENT_LIST_FILE}"
    DEPENDS ${cep_header_sources} "${cep_header_list}" "${CMAKE_CURRENT_LIST_FILE}"
    COMMENT "Laying out the public headers"
    VERBATIM)
  add_custom_target(cep_public_headers DEPENDS "${cep_public_include}.stamp")
  return()
endif()

function(refuse_unlisted_includes path text)
  string(REGEX MATCHALL "#include \"[^\"]+\"" included "${text}")
  list(TRANSFORM included REPLACE "#include \"(.+)\"" "\\1")
  foreach(each IN LISTS included)
    if(NOT each IN_LIST cep_public_headers)
      message(FATAL_ERROR "${path} is public, and needs ${each}, which ${cep_header_list} lacks")
    endif()
  endforeach()
endfunction()

file(GLOB_RECURSE unlisted RELATIVE "${output}" "${output}/*")
list(REMOVE_ITEM unlisted ${cep_public_headers})
foreach(name IN LISTS unlisted)
  file(REMOVE "${output}/${name}")
endforeach()

foreach(line IN LISTS cep_header_lines)
  cep_read_header_line("${line}")
  if(kind STREQUAL "kept")
    set(text "#include \"${path}\"\n")
  else()
    file(READ "${cep_root}/${path}" text)
  endif()
  string(REGEX REPLACE "#include \"(libcep|actors)/" "#include \"cep/\\1/" text "${text}")
  refuse_unlisted_includes("${path}" "${text}")
  # This leaves a file that is the same untouched, so that nothing is compiled again for it.
  file(CONFIGURE OUTPUT "${output}/${name}" CONTENT "@text@" @ONLY)
endforeach()
file(TOUCH "${output}.stamp")

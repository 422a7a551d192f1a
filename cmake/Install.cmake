# What `cmake --install` and CPack deliver; docs/install.md lists it. The component `program` is the
# package cep, and `library` is libcep-dev.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
install(TARGETS cep)
install(DIRECTORY config/ DESTINATION "${CMAKE_INSTALL_DATADIR}/cep")
install(FILES README.md DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/cep")
install(DIRECTORY docs DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/cep")
install(FILES "${cep_made_files}/cep.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES "${cep_made_files}/cep"
        DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
# Debian's zsh looks for the functions of packages in one folder, and for local ones in another.
install(CODE "
  set(folder site-functions)
  if(CMAKE_INSTALL_PREFIX MATCHES \"(^|/)usr/?$\" AND EXISTS /etc/debian_version)
    set(folder vendor-completions)
  endif()
  file(INSTALL \"${cep_made_files}/_cep\"
       DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_DATADIR}/zsh/\${folder}\")")

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/cep")
set_target_properties(cep_actors PROPERTIES EXPORT_NAME cep)
set_target_properties(cep_core PROPERTIES EXPORT_NAME core)
set_target_properties(cep_program PROPERTIES EXPORT_NAME program)
set_target_properties(cep_soccer PROPERTIES EXPORT_NAME soccer)
set_target_properties(cep_tuning PROPERTIES EXPORT_NAME tuning)
# The headers of two versions of Boost cannot be installed together, and no public header needs them.
# So the package names the files of Boost's libraries, and leaves its user free to have any headers.
foreach(part json url container)
  get_target_property(boost_file Boost::${part} LOCATION)
  set_property(TARGET cep_core APPEND PROPERTY INTERFACE_LINK_LIBRARIES
                                               "$<INSTALL_INTERFACE:${boost_file}>")
  list(APPEND boost_packages "libboost-${part}${Boost_VERSION_STRING}")
endforeach()
install(TARGETS cep_actors cep_core cep_program cep_soccer cep_tuning EXPORT cep-targets
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT cep-targets NAMESPACE cep:: DESTINATION "${package_folder}")
foreach(header IN LISTS cep_public_headers)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES "${cep_public_include}/${header}" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/${folder}")
endforeach()
write_basic_package_version_file(cep-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/cep-config.cmake cmake/Dependencies.cmake cmake/FindCAF.cmake
              "${PROJECT_BINARY_DIR}/cep-config-version.cmake"
        DESTINATION "${package_folder}")

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The cep maintainers")
set(CPACK_DEB_COMPONENT_INSTALL ON)
# Not `arrow`, whose libraries no Debian package has.
set(CPACK_COMPONENTS_ALL program library)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
                                                GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME cep)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PROGRAM_DESCRIPTION
    "The cep program, which runs continuous SQL queries over files and live feeds.")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_DEPENDS "libcurl4 (>= 7.87), tzdata")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_RECOMMENDS ca-certificates)

file(STRINGS cmake/packages.txt libraries REGEX "^(lib.*-dev|pkg-config|tzdata)$")
list(FILTER libraries EXCLUDE REGEX "benchmark|boost|gmock|gtest|mimalloc")
list(APPEND libraries ${boost_packages})
list(JOIN libraries ", " CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libcep-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION
    "Headers, static libraries and a CMake package, to embed the engine or extend it.")

include(CPack)

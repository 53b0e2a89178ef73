# What an installation holds besides the runtimes, and the Debian package.
include(CMakePackageConfigHelpers)

install(TARGETS profkit libprofkit libprofkit_shared)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
file(READ ${PROJECT_SOURCE_DIR}/LICENSE license)
configure_file(copyright.in copyright @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/copyright TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples TYPE DOC)

configure_file(${PROJECT_SOURCE_DIR}/cluster/profkit_dask.py ${PROJECT_BINARY_DIR}/profkit-dask COPYONLY)
install(PROGRAMS ${PROJECT_BINARY_DIR}/profkit-dask TYPE BIN)

# The names of LLVM's tools, in a folder that is on nobody's PATH until they put it there.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/profkit/shims ${CMAKE_CURRENT_BINARY_DIR}/shims)
file(RELATIVE_PATH to_programs ${CMAKE_INSTALL_FULL_LIBDIR}/profkit/shims ${CMAKE_INSTALL_FULL_BINDIR})
foreach(tool llvm-profdata llvm-cov llvm-profgen perf2bolt merge-fdata profkit-capture)
  file(CREATE_LINK ../../../profkit ${PROJECT_BINARY_DIR}/lib/profkit/shims/${tool} SYMBOLIC)
  file(CREATE_LINK ${to_programs}/profkit ${CMAKE_CURRENT_BINARY_DIR}/shims/${tool} SYMBOLIC)
endforeach()
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/shims DESTINATION ${CMAKE_INSTALL_LIBDIR}/profkit)

# Manual pages and completions come from the option tables.
file(GLOB sources CONFIGURE_DEPENDS reference/*.c)
add_executable(make_reference ${sources})
target_link_libraries(make_reference PRIVATE cli)
target_compile_definitions(make_reference PRIVATE PROFKIT_PURPOSE="${PROJECT_DESCRIPTION}")
set(reference ${CMAKE_CURRENT_BINARY_DIR}/reference)
file(MAKE_DIRECTORY ${reference}/man1)
add_custom_command(
  OUTPUT ${reference}/man1/profkit.1 ${reference}/profkit ${reference}/_profkit
  COMMAND make_reference WORKING_DIRECTORY ${reference} DEPENDS make_reference)
add_custom_target(reference ALL DEPENDS ${reference}/profkit)
install(DIRECTORY ${reference}/man1 TYPE MAN)
install(FILES ${reference}/profkit DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
# Debian's zsh looks in the one below /usr, and in the other below /usr/local.
foreach(folder vendor-completions site-functions)
  install(FILES ${reference}/_profkit DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder})
endforeach()

# Both descriptions find the rest from their own place, so an installation can be moved.
set(static_libraries "-ldeflate -lmd -lyaml -lm -pthread")
# Apart, because Debian has no static Zydis, and a program that only handles profiles can do without.
set(binary_libraries "-ldw -lelf -lZydis -lzstd -lz -liberty")
file(RELATIVE_PATH prefix_from_pc /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
foreach(name profkit profkit-binaries)
  configure_file(${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
set(cmake_directory ${CMAKE_INSTALL_LIBDIR}/cmake/profkit)
configure_package_config_file(profkit-config.cmake.in profkit-config.cmake
  INSTALL_DESTINATION ${cmake_directory} PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(profkit-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/profkit-config.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/profkit-config-version.cmake
        DESTINATION ${cmake_directory})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The profkit maintainers")
set(CPACK_PACKAGE_DESCRIPTION "It stands in for llvm-profdata, llvm-cov, llvm-profgen, perf2bolt,
merge-fdata and compiler-rt's profile runtime, with their formats and flags.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "libdebuginfod1, python3-distributed, python3-fsspec, libdeflate-dev, libdw-dev, libiberty-dev, \
libmd-dev, libyaml-dev, libzstd-dev, libzydis-dev, zlib1g-dev")
include(CPack)

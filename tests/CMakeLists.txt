pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source IN LISTS unit_tests)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE libprofkit PkgConfig::cmocka)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Built here to be checked like the rest. The tests also build it against an installation.
add_executable(hottest ${PROJECT_SOURCE_DIR}/examples/hottest.c)
target_link_libraries(hottest PRIVATE libprofkit)

# Always compiled, so that they are checked like the rest; linked where libFuzzer is at hand.
file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/fuzz_*.c)
foreach(source IN LISTS fuzz_targets)
  cmake_path(GET source STEM name)
  if(PROFKIT_SANITIZE)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT ${source})
  endif()
  target_link_libraries(${name} PRIVATE cli)
endforeach()

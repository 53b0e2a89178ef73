cmake_minimum_required(VERSION 3.25)
project(profkit VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "A fast toolkit for profile-guided optimization and coverage with LLVM")

option(PROFKIT_TESTS "Build the unit tests" OFF)
option(PROFKIT_SANITIZE "Build with ASan and UBSan, and link the fuzz targets (needs clang)" OFF)
option(PROFKIT_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(PROFKIT_COVERAGE "Build to measure what the tests cover (needs clang)" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -g")
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(
  -Wall -Wextra -Wconversion -Wshadow -Wcast-qual -Wformat=2 -Wmissing-prototypes
  -Wstrict-prototypes -Wundef -Wvla -Wwrite-strings -Wno-missing-field-initializers
  -ffp-contract=off) # The same figures on every processor.
include_directories(src)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(GNUInstallDirs)
include(cmake/Modules.cmake)

# The runtime is linked into other people's programs, so it is never instrumented.
add_subdirectory(runtime)
if(PROFKIT_SANITIZE)
  add_compile_options(-O1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
elseif(PROFKIT_SANITIZE_THREADS)
  add_compile_options(-O1 -g1 -fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()
if(PROFKIT_COVERAGE)
  # The path is built in, since the programs that the tests profile would inherit LLVM_PROFILE_FILE.
  set(instrument -fprofile-instr-generate=${PROJECT_BINARY_DIR}/profiles/%2m.profraw)
  add_compile_options(-O1 ${instrument} -fcoverage-mapping -fprofile-update=atomic)
  add_link_options(${instrument})
endif()

add_library(libprofkit STATIC)
set_target_properties(libprofkit PROPERTIES OUTPUT_NAME profkit)
file(GLOB modules CONFIGURE_DEPENDS src/*/CMakeLists.txt)
foreach(module IN LISTS modules)
  cmake_path(GET module PARENT_PATH directory)
  add_subdirectory(${directory})
endforeach()

add_subdirectory(cli)
add_subdirectory(packaging)
if(PROFKIT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

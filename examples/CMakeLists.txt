# A project that uses an installed profkit: cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.16)
project(examples LANGUAGES C)

find_package(profkit 0.1 REQUIRED)

foreach(name hottest filter overlap generate match order uncovered)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE profkit::profkit)
endforeach()

add_executable(hottest_static hottest.c)
target_link_libraries(hottest_static PRIVATE profkit::static)

# The calls that take a binary need more libraries.
add_executable(match_static match.c)
target_link_libraries(match_static PRIVATE profkit::static_binaries)

# A project that uses an installed profkit: cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.16)
project(hottest LANGUAGES C)

find_package(profkit 0.1 REQUIRED)

add_executable(hottest hottest.c)
target_link_libraries(hottest PRIVATE profkit::profkit)

add_executable(hottest_static hottest.c)
target_link_libraries(hottest_static PRIVATE profkit::static)

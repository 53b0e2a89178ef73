# Everything but main(), so that the fuzz targets can reach the command line's own parsers.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
add_library(cli OBJECT ${sources})
target_include_directories(cli PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(cli PUBLIC libprofkit)

file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(SOURCE installation.c PROPERTY COMPILE_DEFINITIONS PROFKIT_TO_LIBDIR="${to_libraries}")

add_executable(profkit main.c)
target_link_libraries(profkit PRIVATE cli)
target_link_options(profkit PRIVATE LINKER:--as-needed)
set_target_properties(profkit PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

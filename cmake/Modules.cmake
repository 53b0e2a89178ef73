# profkit_module([PACKAGES pkg-config-name...] [LIBRARIES target...])
#
# Makes every C file below the current directory part of libprofkit, as an object library named
# after the directory. src/layers.txt says which other modules it may include.
function(profkit_module)
  cmake_parse_arguments(PARSE_ARGV 0 module "" "" "PACKAGES;LIBRARIES")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  if(module_PACKAGES)
    pkg_check_modules(${name}_packages REQUIRED IMPORTED_TARGET GLOBAL ${module_PACKAGES})
    list(APPEND module_LIBRARIES PkgConfig::${name}_packages)
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  add_library(${name} OBJECT ${sources})
  target_link_libraries(${name} PRIVATE ${module_LIBRARIES})
  target_sources(libprofkit PRIVATE $<TARGET_OBJECTS:${name}>)
  target_link_libraries(libprofkit PUBLIC ${module_LIBRARIES})
endfunction()

# profkit_embed(OUTPUT FILE...)
#
# Joins the files as an initializer for an array of bytes, which the module includes as OUTPUT.
function(profkit_embed output)
  set(bytes "")
  foreach(file IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} digits HEX)
    string(REGEX REPLACE "(..)" "0x\\1," digits "${digits}")
    string(APPEND bytes "${digits}\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output} CONTENT "${bytes}")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

profkit_module()

# embed(OUTPUT FILE...) joins the files as an initializer for an array of bytes.
function(embed output)
  set(bytes "")
  foreach(file IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS assets/${file})
    file(READ assets/${file} digits HEX)
    string(REGEX REPLACE "(..)" "0x\\1," digits "${digits}")
    string(APPEND bytes "${digits}\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output} CONTENT "${bytes}")
endfunction()

embed(style.inc page.css)
embed(script.inc common.js chart.js table.js flame.js page.js)
target_include_directories(report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

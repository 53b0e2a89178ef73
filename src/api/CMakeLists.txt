profkit_module()
target_include_directories(api PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(libprofkit INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(api PRIVATE PROFKIT_VERSION="${PROJECT_VERSION}")

# It takes from the archive only what the interface reaches.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/libprofkit.map)
add_library(libprofkit_shared SHARED $<TARGET_OBJECTS:api>)
target_link_libraries(libprofkit_shared PRIVATE libprofkit)
target_link_options(libprofkit_shared PRIVATE LINKER:--as-needed LINKER:--version-script=${exports})
set_target_properties(
  libprofkit_shared
  PROPERTIES OUTPUT_NAME profkit VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
             LINK_DEPENDS ${exports} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_package(Zydis REQUIRED CONFIG GLOBAL)
profkit_module(PACKAGES libzstd LIBRARIES Zydis::Zydis)

# Elsewhere, no_arch.c stands in for the folder.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  file(GLOB x86_64_sources x86_64/*.c)
  set_source_files_properties(${x86_64_sources} PROPERTIES HEADER_FILE_ONLY ON)
  target_compile_definitions(record PRIVATE PK_RECORD_NO_ARCH)
endif()

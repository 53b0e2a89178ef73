# The profile runtime: an archive for each raw version, hosted and freestanding. They go in
# lib/profkit in the build tree, and in LIBDIR/profkit in an installation.
set(raw_versions 8 9 10 11)
set(directory ${PROJECT_BINARY_DIR}/lib/profkit)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_FILE_OFFSET_BITS=64)
# Whatever the program is built with must be able to link these objects, so no LTO.
add_compile_options(-fno-lto)

file(GLOB core CONFIGURE_DEPENDS core/*.c ${PROJECT_SOURCE_DIR}/src/wire/*.c)
file(GLOB hosted CONFIGURE_DEPENDS hosted/*.c)
add_library(runtime_hosted OBJECT ${hosted} ${core})
add_library(runtime_start OBJECT start.c)
add_library(runtime_bare OBJECT bare/platform.c ${core})

# Kernels and firmware may have no stack guard, no vector registers and no red zone.
include(CheckCCompilerFlag)
set(CMAKE_REQUIRED_FLAGS -Werror)
set(CMAKE_REQUIRED_QUIET ON)
target_compile_options(runtime_bare PRIVATE -ffreestanding -fno-stack-protector -U_FORTIFY_SOURCE)
foreach(flag -mgeneral-regs-only -mno-red-zone -mno-outline-atomics)
  string(MAKE_C_IDENTIFIER "HAS${flag}" is_known)
  check_c_compiler_flag(${flag} ${is_known})
  if(${is_known})
    target_compile_options(runtime_bare PRIVATE ${flag})
  endif()
endforeach()

# The objects are linked into one, in which only the interface stays global. So none of our names
# can clash with the program's, and with hidden visibility none leaves a shared library.
function(runtime_archive name objects version)
  set(whole ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  set(parts $<TARGET_OBJECTS:${objects}> $<TARGET_OBJECTS:runtime_version_${version}>)
  add_custom_command(
    OUTPUT ${whole}
    COMMAND ${CMAKE_LINKER} -r ${parts} -o ${whole}
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=__llvm_profile_*
            --keep-global-symbol=profkit_* ${whole}
    DEPENDS ${objects} runtime_version_${version} ${parts}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(${name} STATIC ${ARGN} ${whole})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C ARCHIVE_OUTPUT_DIRECTORY ${directory})
  install(TARGETS ${name} ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/profkit)
endfunction()

foreach(version IN LISTS raw_versions)
  add_library(runtime_version_${version} OBJECT version.c)
  target_compile_definitions(runtime_version_${version} PRIVATE PK_RT_RAW_VERSION=${version})
  runtime_archive(profkit_rt_${version} runtime_hosted ${version} $<TARGET_OBJECTS:runtime_start>)
  runtime_archive(profkit_bare_${version} runtime_bare ${version})
endforeach()
install(FILES include/profkit_bare.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

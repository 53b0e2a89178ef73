# The profile runtime: hosted and freestanding archives, and the freestanding sources. They go in
# lib/profkit in the build tree, and in LIBDIR/profkit in an installation.
set(directory ${PROJECT_BINARY_DIR}/lib/profkit)
set(destination ${CMAKE_INSTALL_LIBDIR}/profkit)

# There are archives for the raw version of each release that the runtime serves.
set(releases ${PROJECT_SOURCE_DIR}/src/wire/releases.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${releases})
file(READ ${releases} table)
string(REGEX REPLACE ".*PK_OLDEST_RUNTIME_LLVM ([0-9]+).*" "\\1" oldest_llvm "${table}")
string(REGEX MATCHALL "ROW.[0-9]+, [0-9]+" rows "${table}")
foreach(row IN LISTS rows)
  if(row MATCHES "([0-9]+), ([0-9]+)" AND CMAKE_MATCH_1 GREATER_EQUAL oldest_llvm)
    list(APPEND raw_versions ${CMAKE_MATCH_2})
  endif()
endforeach()
list(REMOVE_DUPLICATES raw_versions)

include_directories(${PROJECT_SOURCE_DIR})
# Whatever the program is built with must be able to link these objects. So there is no LTO, and
# none of the names that only glibc has for its checked and large-file calls.
add_compile_options(-fno-lto -U_FORTIFY_SOURCE)
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  add_compile_definitions(_FILE_OFFSET_BITS=64)
endif()

file(GLOB core CONFIGURE_DEPENDS core/*.c ${PROJECT_SOURCE_DIR}/src/wire/*.c)
file(GLOB hosted CONFIGURE_DEPENDS hosted/*.c)
add_library(runtime_hosted OBJECT ${hosted} ${core})
add_library(runtime_members OBJECT start.c bounds.c)

# Kernels and firmware may have no stack guard, no vector registers and no red zone.
include(CheckCCompilerFlag)
set(CMAKE_REQUIRED_FLAGS -Werror)
set(CMAKE_REQUIRED_QUIET ON)
set(bare_flags -ffreestanding -fno-stack-protector)
foreach(flag -mgeneral-regs-only -mno-red-zone -mno-outline-atomics)
  string(MAKE_C_IDENTIFIER "HAS${flag}" is_known)
  check_c_compiler_flag(${flag} ${is_known})
  if(${is_known})
    list(APPEND bare_flags ${flag})
  endif()
endforeach()

# The objects are linked into one, in which only the interface stays global. So none of our names
# can clash with the program's, and with hidden visibility none leaves a shared library. rustc
# copies the archive into every crate, so it carries no debug information.
function(runtime_archive name)
  cmake_parse_arguments(PARSE_ARGV 1 "" "" "" "PARTS;MEMBERS")
  set(whole ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  list(TRANSFORM _PARTS REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  add_custom_command(
    OUTPUT ${whole}
    COMMAND ${CMAKE_LINKER} -r ${objects} -o ${whole}
    COMMAND ${CMAKE_OBJCOPY} --strip-debug --wildcard --keep-global-symbol=*__llvm_profile_*
            --keep-global-symbol=profkit_* ${whole}
    DEPENDS ${_PARTS} ${objects}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(${name} STATIC ${_MEMBERS} ${whole})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C ARCHIVE_OUTPUT_DIRECTORY ${directory})
  install(TARGETS ${name} ARCHIVE DESTINATION ${destination})
endfunction()

runtime_archive(profkit_rt PARTS runtime_hosted MEMBERS $<TARGET_OBJECTS:runtime_members>)
foreach(version IN LISTS raw_versions)
  add_library(runtime_version_${version} OBJECT version.c)
  add_library(runtime_bare_${version} OBJECT bare/profkit_bare.c)
  target_compile_options(runtime_bare_${version} PRIVATE ${bare_flags})
  foreach(target runtime_version_${version} runtime_bare_${version})
    target_compile_definitions(${target} PRIVATE PK_RT_RAW_VERSION=${version})
  endforeach()
  runtime_archive(profkit_rt_${version} PARTS runtime_hosted runtime_version_${version}
                  MEMBERS $<TARGET_OBJECTS:runtime_members>)
  runtime_archive(profkit_bare_${version} PARTS runtime_bare_${version})
endforeach()

# Never built: it tells the linter how the parts of the freestanding source are compiled.
add_library(runtime_bare_parts OBJECT EXCLUDE_FROM_ALL bare/platform.c bare/support.c)
target_compile_definitions(runtime_bare_parts PRIVATE PK_RT_IS_HOSTED=0)
target_compile_options(runtime_bare_parts PRIVATE ${bare_flags})

function(ship file to)
  configure_file(${file} ${directory}/${to} COPYONLY)
  cmake_path(GET to PARENT_PATH folder)
  install(FILES ${file} DESTINATION ${destination}/${folder})
endfunction()

ship(version.ld version.ld)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} bare/* core/* include/*)
foreach(file IN LISTS sources ITEMS version.c)
  ship(${file} src/runtime/${file})
endforeach()
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src
     ${PROJECT_SOURCE_DIR}/src/wire/*.[ch])
foreach(file IN LISTS sources)
  ship(${PROJECT_SOURCE_DIR}/src/${file} src/${file})
endforeach()
install(FILES include/profkit_bare.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

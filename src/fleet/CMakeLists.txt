# libdebuginfod is loaded only when it is wanted, so only its header is needed here.
pkg_check_modules(debuginfod REQUIRED libdebuginfod)
profkit_module(LIBRARIES ${CMAKE_DL_LIBS})
set_property(SOURCE cache.c PROPERTY COMPILE_DEFINITIONS PROFKIT_VERSION="${PROJECT_VERSION}")

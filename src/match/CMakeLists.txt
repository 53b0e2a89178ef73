profkit_module(LIBRARIES m)
# For vector lanes, GCC must be free to compute both ways of a choice. Results stay the same.
# Clang would warn wherever it cannot use them, as under a sanitizer.
target_compile_options(match PRIVATE -fno-trapping-math -fno-math-errno
                                     $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)

profkit_module(LIBRARIES m)
# Lets GCC compute both ways of a choice between numbers, as vector lanes must. Results are the same.
target_compile_options(match PRIVATE -fno-trapping-math -fno-math-errno)

/*
 * Plain front-end instrumentation does not state its raw version, but the compiler's own profile
 * library does, and that comes later on the link line. This applies only where there is none.
 * ld.bfd would apply it at once, were it not for a term that it cannot yet work out.
 */
PROVIDE_HIDDEN(__llvm_profile_raw_version = profkit_usual_raw_version + 0 * SIZEOF_HEADERS);

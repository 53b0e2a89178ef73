# libsupc++ is a static archive, so the demangler costs no C++ library at run time.
profkit_module(LIBRARIES supc++)

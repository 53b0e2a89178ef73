# libiberty comes only as a static archive. packaging/copyright.in names the files that are linked.
find_library(IBERTY_LIBRARY iberty REQUIRED)
profkit_module(PACKAGES libmd LIBRARIES ${IBERTY_LIBRARY})

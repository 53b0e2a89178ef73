# libiberty comes only as a static archive. Three of its files are linked:
#   cp-demangle.c    GPL 2 or later, with unlimited permission to link it into other programs
#   rust-demangle.c  LGPL 2 or later, with the same permission
#   safe-ctype.c     LGPL 2 or later, without it: three tables of ASCII classes
# The last obliges whoever ships a binary to let users relink it, which profkit's source allows.
find_library(IBERTY_LIBRARY iberty REQUIRED)
profkit_module(PACKAGES libmd LIBRARIES ${IBERTY_LIBRARY})

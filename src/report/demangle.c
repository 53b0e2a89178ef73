#include "report/demangle.h"

#include "base/memory.h"

/* The C++ ABI's demangler. Its own header is not C. */
char *abi_demangle(const char *symbol, char *buffer, size_t *size,
                   int *status) __asm__("__cxa_demangle");

struct pk_str pk_demangle(struct pk_str name, struct pk_writer *scratch) {
    struct pk_str file, symbol;
    if (!pk_str_split_last(name, ';', &file, &symbol) &&
        !pk_str_split_last(name, ':', &file, &symbol))
        symbol = name;
    /* Given anything else, the demangler would take `f` for the type float. */
    if (!pk_str_starts_with(symbol, "_Z"))
        return name;
    size_t size = 0;
    while (size < symbol.size && !strchr("/(", symbol.data[size]))
        size++;

    scratch->size = 0;
    pk_write(scratch, symbol.data, size);
    pk_write_char(scratch, '\0');
    if (scratch->failure)
        return name;
    PK_AUTO_FREE char *plain = abi_demangle((const char *)scratch->data, NULL, NULL, NULL);
    if (!plain)
        return name;
    scratch->size = 0;
    pk_write(scratch, name.data, name.size - symbol.size);
    pk_write_text(scratch, plain);
    pk_write_str(scratch, pk_str_skip(symbol, size));
    return scratch->failure ? name : pk_bytes_as_str(pk_writer_bytes(scratch));
}

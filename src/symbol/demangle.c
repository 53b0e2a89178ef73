#include "symbol/demangle.h"

#include <setjmp.h>

/* The demangler refuses longer symbols itself. Back references can double the output every few
 * bytes. */
enum { LONGEST_SYMBOL = 1024, LONGEST_RESULT = 1 << 16 };

/* __cxa_demangle in the form that allocates nothing, and so can be left midway. No header has it.
 */
int demangle_in_pieces(const char *symbol, void (*take)(const char *, size_t, void *),
                       void *context) __asm__("__gcclibcxx_demangle_callback");

struct sink {
    struct pk_writer *out;
    jmp_buf overflow;
};

static void take_piece(const char *text, size_t size, void *context) {
    struct sink *const sink = context;
    pk_write(sink->out, text, size);
    if (sink->out->size > LONGEST_RESULT || sink->out->failure)
        longjmp(sink->overflow, 1);
}

static bool write_demangled(const char *symbol, struct pk_writer *out) {
    struct sink sink = {out};
    if (setjmp(sink.overflow))
        return false;
    return demangle_in_pieces(symbol, take_piece, &sink) == 0;
}

struct pk_str pk_demangle(struct pk_str name, struct pk_writer *scratch) {
    struct pk_str file, symbol;
    if (!pk_str_split_last(name, ';', &file, &symbol) &&
        !pk_str_split_last(name, ':', &file, &symbol))
        symbol = name;
    size_t size = 0;
    while (size < symbol.size && !strchr("/(", symbol.data[size]))
        size++;
    /* Given anything else, the demangler would take `f` for the type float. */
    if (!pk_str_starts_with(symbol, "_Z") || size > LONGEST_SYMBOL)
        return name;
    char terminated[LONGEST_SYMBOL + 1];
    memcpy(terminated, symbol.data, size);
    terminated[size] = '\0';

    scratch->size = 0;
    pk_write(scratch, name.data, name.size - symbol.size);
    if (!write_demangled(terminated, scratch))
        return name;
    pk_write_str(scratch, pk_str_skip(symbol, size));
    return scratch->failure ? name : pk_bytes_as_str(pk_writer_bytes(scratch));
}

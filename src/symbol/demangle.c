#include "symbol/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

/* Back references can double the result every few bytes, so it has a limit of its own. */
enum { LONGEST_SYMBOL = 1 << 14, LONGEST_RESULT = 1 << 16 };

struct sink {
    struct pk_writer *out;
    bool is_rust;
    jmp_buf overflow;
};

/*
 * The demanglers cannot be told to stop, so this jumps out of them. The Rust one holds memory while
 * it passes a non-ASCII identifier, which is never a single byte.
 */
static void take_piece(const char *text, size_t size, void *context) {
    struct sink *const sink = context;
    pk_write(sink->out, text, size);
    if ((sink->out->size > LONGEST_RESULT || sink->out->failure) && (!sink->is_rust || size == 1))
        longjmp(sink->overflow, 1);
}

static bool write_demangled(const char *symbol, struct pk_writer *out) {
    struct sink sink = {out, true};
    const size_t start = out->size;
    if (setjmp(sink.overflow))
        return false;
    /* Rust goes first, because its older mangling is valid C++ too. */
    if (rust_demangle_callback(symbol, DMGL_NO_OPTS, take_piece, &sink))
        return out->size <= LONGEST_RESULT;
    out->size = start;
    sink.is_rust = false;
    return cplus_demangle_v3_callback(symbol, DMGL_PARAMS, take_piece, &sink);
}

struct pk_str pk_demangle(struct pk_str name, struct pk_writer *scratch) {
    struct pk_str file, symbol;
    if (!pk_str_split_last(name, ';', &file, &symbol) &&
        !pk_str_split_last(name, ':', &file, &symbol))
        symbol = name;
    size_t size = 0;
    while (size < symbol.size && !strchr("/(", symbol.data[size]))
        size++;
    const bool is_mangled = pk_str_starts_with(symbol, "_Z") || pk_str_starts_with(symbol, "_R");
    if (!is_mangled || size > LONGEST_SYMBOL)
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

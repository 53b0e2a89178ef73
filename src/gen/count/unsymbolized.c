#include "gen/count/unsymbolized.h"

#include <inttypes.h>

#include "base/lines.h"

enum { PAGE_SIZE = 4096 };

/* llvm-profgen treats a base of zero as unset, and uses the next segment instead. */
uint64_t pk_unsymbolized_base(const struct pk_object *object,
                              const struct pk_gen_options *options) {
    for (size_t i = 0; options->uses_offsets && i < object->segments.count; i++) {
        const uint64_t page = object->segments.items[i].address / PAGE_SIZE * PAGE_SIZE;
        if (options->counts_from_first_segment ? page != 0
                                               : object->segments.items[i].is_executable)
            return page;
    }
    return 0;
}

struct unsymbolized_reader {
    struct pk_lines lines;
    uint64_t base;
    struct pk_sample *profile;
    struct pk_tally *tally;
};

static struct pk_error *expected(const struct unsymbolized_reader *reader, const char *what,
                                 struct pk_str found) {
    static const char remedy[] = "give the output of --skip-symbolization, whole";
    if (!found.size)
        return pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&reader->lines), remedy,
                            "expected %s, but found nothing more", what);
    return pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&reader->lines), remedy,
                        "expected %s, but found '%.*s'", what, (int)pk_min(found.size, 80),
                        found.data);
}

/* Empty at the end. */
static struct pk_str next_line(struct unsymbolized_reader *reader) {
    struct pk_str line;
    return pk_lines_next_content(&reader->lines, &line) ? line : (struct pk_str){0};
}

static bool parse_row(struct pk_str line, bool is_branch, uint64_t base, struct pk_tally_row *row) {
    struct pk_str from, to, count;
    if (!pk_str_split(line, ':', &to, &count) || !pk_str_split(to, '-', &from, &to) ||
        pk_str_starts_with(to, ">") != is_branch || !pk_parse_digits(from, 16, &row->from) ||
        !pk_parse_digits(pk_str_skip(to, is_branch), 16, &row->to) ||
        !pk_parse_decimal(count, &row->count))
        return false;
    row->from += base;
    row->to += base;
    return is_branch || row->from <= row->to;
}

static struct pk_error *read_rows(struct unsymbolized_reader *reader, struct pk_str line,
                                  uint32_t context, bool are_branches) {
    uint64_t count;
    if (!pk_parse_decimal(line, &count))
        return expected(reader, are_branches ? "the number of branches" : "the number of ranges",
                        line);
    for (; count; count--) {
        struct pk_tally_row row = {.context = context};
        line = next_line(reader);
        if (!parse_row(line, are_branches, reader->base, &row))
            return expected(
                reader, are_branches ? "FROM->TO:COUNT" : "a rising range FIRST-LAST:COUNT", line);
        PK_TRY(
            pk_vector_push(are_branches ? &reader->tally->branches : &reader->tally->ranges, row));
    }
    return NULL;
}

/* Removes the text up to the next " @ ". */
static struct pk_str take_frame(struct pk_str *rest) {
    const char *const mark = memmem(rest->data, rest->size, " @ ", 3);
    const struct pk_str frame = {rest->data, mark ? (size_t)(mark - rest->data) : rest->size};
    *rest = pk_str_skip(*rest, mark ? frame.size + 3 : frame.size);
    return frame;
}

static bool parse_site(struct pk_str text, uint64_t *site) {
    struct pk_str line_text, discriminator_text;
    uint64_t line, discriminator = 0;
    if (pk_str_split(text, '.', &line_text, &discriminator_text) &&
        !pk_parse_decimal(discriminator_text, &discriminator))
        return false;
    if (!pk_parse_decimal(line_text, &line) || line > PK_SAMPLE_LARGEST_LINE ||
        discriminator > UINT32_MAX)
        return false;
    *site = pk_site((uint32_t)line, (uint32_t)discriminator);
    return true;
}

/* `site` is that of the frame before, and becomes this one's. */
static struct pk_error *add_named_frame(struct unsymbolized_reader *reader, struct pk_str frame,
                                        bool is_leaf, uint64_t *site, uint32_t *context) {
    const uint64_t call_site = *site;
    struct pk_str function = frame, place;
    if ((!is_leaf &&
         !(pk_str_split_last(frame, ':', &function, &place) && parse_site(place, site))) ||
        !function.size || memchr(function.data, 0, function.size))
        return expected(reader, "a frame FUNCTION:LINE[.DISCRIMINATOR]", frame);
    uint32_t name;
    PK_TRY(pk_sample_name(reader->profile, function, &name));
    return pk_sample_child(reader->profile, *context, call_site, name, PK_SAMPLE_CALLED, context);
}

static struct pk_error *read_context(struct unsymbolized_reader *reader, struct pk_str line,
                                     uint32_t *context) {
    struct pk_tally *const tally = reader->tally;
    if (line.size < 2 || line.data[line.size - 1] != ']')
        return expected(reader, "a context in brackets", line);
    struct pk_str rest = {line.data + 1, line.size - 2};
    /* Until a context has frames, it does not matter which kind they are. */
    if (!tally->stacks.nodes.count && !reader->profile->nodes.count)
        tally->kind = pk_str_starts_with(rest, "0x") ? PK_STACK_CONTEXTS : PK_NAMED_CONTEXTS;
    uint64_t site = 0;
    for (size_t depth = 1; rest.size; depth++) {
        const struct pk_str frame = take_frame(&rest);
        if (depth == PK_SAMPLE_MOST_FRAMES)
            return pk_sample_error_too_deep(pk_lines_place(&reader->lines));
        if (tally->kind == PK_NAMED_CONTEXTS)
            PK_TRY(add_named_frame(reader, frame, !rest.size, &site, context));
        else if (pk_str_starts_with(frame, "0x") && pk_parse_literal(frame, &site))
            PK_TRY(pk_trie_child(&tally->stacks, *context, (struct pk_frame){site + reader->base},
                                 context));
        else
            return expected(reader, "the address of a call", frame);
    }
    return NULL;
}

struct pk_error *pk_unsymbolized_read(const char *path, struct pk_bytes text, uint64_t base,
                                      struct pk_sample *profile, struct pk_tally *tally) {
    struct unsymbolized_reader reader = {.base = base, .profile = profile, .tally = tally};
    PK_TRY(pk_lines_init(&reader.lines, path, text));
    for (struct pk_str line; (line = next_line(&reader)).size;) {
        uint32_t context = PK_NONE;
        if (line.data[0] == '[') {
            PK_TRY(read_context(&reader, line, &context));
            line = next_line(&reader);
        }
        PK_TRY(read_rows(&reader, line, context, false));
        PK_TRY(read_rows(&reader, next_line(&reader), context, true));
    }
    return NULL;
}

struct section {
    struct pk_tally_rows ranges, branches;
};

struct listing {
    struct pk_interner headings;
    PK_VECTOR(struct section) sections; /* By heading. */
    struct pk_writer text;
    struct pk_frames stack;
};

static void listing_deinit(struct listing *listing) {
    pk_interner_deinit(&listing->headings);
    pk_vector_deinit(&listing->sections);
    pk_writer_deinit(&listing->text);
    pk_vector_deinit(&listing->stack);
}

static struct pk_error *find_section(struct listing *listing, const struct pk_tally *tally,
                                     const struct pk_sample *profile, uint64_t base,
                                     uint32_t context, uint32_t *section) {
    listing->text.size = 0;
    if (tally->kind == PK_STACK_CONTEXTS) {
        PK_TRY(pk_trie_path(&tally->stacks, context, &listing->stack));
        for (size_t i = 0; i < listing->stack.count; i++)
            pk_write_format(&listing->text, "%s0x%" PRIx64, i ? " @ " : "",
                            listing->stack.items[i].site - base);
    } else if (context != PK_NONE) {
        pk_sample_print_context(&listing->text, profile, context);
    }
    PK_TRY(pk_writer_flush(&listing->text));
    PK_TRY(
        pk_intern(&listing->headings, pk_bytes_as_str(pk_writer_bytes(&listing->text)), section));
    return *section < listing->sections.count ? NULL : pk_vector_extend(&listing->sections, 1);
}

static void write_rows(struct pk_tally_rows rows, const char *indent, const char *arrow,
                       uint64_t base, struct pk_writer *out) {
    pk_write_format(out, "%s%zu\n", indent, rows.count);
    for (size_t i = 0; i < rows.count; i++) {
        pk_write_text(out, indent);
        pk_write_hex(out, rows.items[i].from - base);
        pk_write_text(out, arrow);
        pk_write_hex(out, rows.items[i].to - base);
        pk_write_char(out, ':');
        pk_write_decimal(out, rows.items[i].count);
        pk_write_char(out, '\n');
    }
}

struct pk_error *pk_unsymbolized_write(struct pk_tally *tally, const struct pk_sample *profile,
                                       uint64_t base, struct pk_writer *out) {
    PK_CLEANUP(listing_deinit) struct listing listing = {0};
    uint32_t section;
    pk_tally_sum(&tally->ranges);
    pk_tally_sum(&tally->branches);
    for (struct pk_tally_rows rest = tally->ranges; rest.count;) {
        PK_TRY(find_section(&listing, tally, profile, base, rest.items->context, &section));
        listing.sections.items[section].ranges = pk_tally_take_context(&rest);
    }
    for (struct pk_tally_rows rest = tally->branches; rest.count;) {
        PK_TRY(find_section(&listing, tally, profile, base, rest.items->context, &section));
        listing.sections.items[section].branches = pk_tally_take_context(&rest);
    }

    PK_AUTO_FREE uint32_t *order = NULL;
    PK_TRY(pk_allocate(&order, listing.sections.count));
    for (uint32_t i = 0; i < listing.sections.count; i++)
        order[i] = i;
    PK_TRY(pk_sort_by_string(order, listing.sections.count, listing.headings.strings.items));
    const bool has_contexts = tally->kind != PK_NO_CONTEXTS;
    for (size_t i = 0; i < listing.sections.count; i++) {
        if (has_contexts)
            pk_write_format(out, "[%s]\n", listing.headings.strings.items[order[i]].data);
        write_rows(listing.sections.items[order[i]].ranges, has_contexts ? "  " : "", "-", base,
                   out);
        write_rows(listing.sections.items[order[i]].branches, has_contexts ? "  " : "", "->", base,
                   out);
    }
    return NULL;
}

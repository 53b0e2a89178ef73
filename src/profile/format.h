/* What a file format offers. A file's format is told by its content, and never by its name. */
#ifndef PK_PROFILE_FORMAT_H
#define PK_PROFILE_FORMAT_H

#include "base/cursor.h"
#include "base/lines.h"
#include "base/writer.h"

struct pk_kind;

/* The start of a file, as the formats see it. */
struct pk_glance {
    struct pk_bytes bytes;
    struct pk_str line;   /* The first that is not blank or a comment. Empty if it is not text. */
    struct pk_lines rest; /* The lines after it. */
    bool is_plain;        /* The line holds no byte that a binary format starts with. */
};

/*
 * How sure a format is that a file is its own. The surest one gets the file. A text profile starts
 * with a function's name, which may look like any other format's mark or magic number, so the shape
 * of its first lines outranks those.
 */
enum pk_likeness {
    PK_UNLIKE,
    PK_LIKE_ANY_TEXT,
    PK_LIKE_BY_MARK,
    PK_LIKE_BY_MAGIC,
    PK_LIKE_BY_SHAPE,
    PK_LIKE_FOR_SURE, /* A magic number, in a header that cannot be text. */
};

/* Each kind embeds this in a structure of its own, which adds the reader and the writer. */
struct pk_format {
    const struct pk_kind *kind; /* Null for a file that is no profile. */
    const char *description;    /* With its article: "a raw instrumented profile". */
    const char *remedy;         /* What to do instead, for a file that is no profile. */
    const char *magics[4];      /* What a file may start with, if there is no `sniff`. */
    enum pk_likeness (*sniff)(const struct pk_glance *glance);
    const char *use; /* What reads such a file, or what to do with it. May be null. */
    /* Adds what the header tells to the description, such as ", version 9". May be null. */
    void (*describe)(struct pk_cursor in, struct pk_writer *out);
    /* It takes any text that no other format claims, so the file may be something else. */
    bool is_catch_all;
    bool is_irreplaceable; /* Only a run of a program writes it, so it is never an old result. */
};

extern const struct pk_format pk_unknown_format;
extern const struct pk_format pk_empty_format; /* No bytes, or only blank lines and comments. */
extern const struct pk_format pk_perf_data_format;
extern const struct pk_format pk_elf_format;

PK_RETURNS_NONNULL const struct pk_format *pk_detect_format(struct pk_bytes bytes);

/* The likeness of a file that starts with a format's magic number. */
enum pk_likeness pk_likeness_of_magic(const struct pk_glance *glance);

/* Fails if anything but padding follows a binary profile that ends at `end`. */
PK_NODISCARD struct pk_error *pk_check_profile_end(const char *path, struct pk_bytes bytes,
                                                   size_t end);

/* Says what the file is instead of a profile of the `expected` kind, which may be null for any. */
PK_NODISCARD PK_RETURNS_NONNULL struct pk_error *
pk_error_wrong_format(const char *path, struct pk_bytes bytes, const struct pk_kind *expected);

#endif

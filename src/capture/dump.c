#include "capture/dump.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/number.h"
#include "base/output.h"
#include "base/zlib.h"

/* This level takes a few percent of the compiler's time. Higher ones gain little on IR. */
enum { COMPRESSION_LEVEL = 3 };
/* Leaves room for the key within the 255 bytes of a file's name. */
enum { LONGEST_STEM = 100 };

/* Other compilers may be making the same folders. */
static struct pk_error *make_parents(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            return pk_error_system(errno, path, "make the folder");
        *slash = '/';
    }
    return NULL;
}

struct pk_error *pk_dump_make_folder(const char *folder) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer path = {0};
    pk_write_format(&path, "%s/%c", folder, '\0');
    PK_TRY(pk_writer_flush(&path));
    PK_TRY(make_parents((char *)path.data));
    return access((const char *)path.data, W_OK | X_OK) == 0
               ? NULL
               : pk_error_system(errno, folder, "write in the folder");
}

struct pk_error *pk_dump_store(const char *folder, uint64_t key, struct pk_str source,
                               struct pk_str modules) {
    struct pk_str parent, stem, rest;
    pk_str_split(source, '\n', &source, &rest);
    pk_str_split_last(source, '/', &parent, &stem);
    stem.size = pk_min(stem.size, LONGEST_STEM);
    PK_CLEANUP(pk_writer_deinit) struct pk_writer path = {0}, text = {0};
    pk_write_format(&path, "%s/%.*s-%016" PRIx64 ".ll.gz%c", folder, PK_STR_ARG(stem), key, '\0');
    pk_write_format(&text, PK_DUMP_HEADING "%016" PRIx64 " from ", key);
    pk_write_str(&text, source);
    pk_write_char(&text, '\n');
    pk_write_str(&text, modules);
    PK_TRY(pk_writer_flush(&path));
    PK_TRY(pk_writer_flush(&text));
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, (const char *)path.data));
    PK_TRY(pk_gzip(pk_writer_bytes(&text), COMPRESSION_LEVEL, &output.writer));
    return pk_output_commit(&output);
}

/* The members of a static library. Thin ones name other files, so the magic string is fixed. */
#include "base/writer.h"
#include "fuzz.h"
#include "memory_file.h"
#include "object/archive.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer archive = {0};
    pk_write_text(&archive, "!<arch>\n");
    pk_write(&archive, data, size);
    PK_CLEANUP(memory_file_close)
    struct memory_file file = memory_file_of(pk_writer_bytes(&archive));
    PK_CLEANUP(pk_objects_close) struct pk_objects objects = {0};
    pk_error_free(pk_objects_open(&objects, file.path));
    return 0;
}

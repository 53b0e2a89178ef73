/* Whatever can be read as a profile can be drawn and exported. */
#include "fuzz.h"
#include "report/export.h"
#include "report/report.h"

static struct pk_error *read_pair(struct pk_bytes bytes, struct pk_subject *subject,
                                  struct pk_subject *base) {
    PK_TRY(pk_subject_read(subject, &(struct pk_input){"whole", 1, bytes}, NULL, NULL));
    bytes.size /= 2;
    PK_TRY(pk_subject_read(base, &(struct pk_input){"half", 1, bytes}, NULL, NULL));
    return pk_subject_pair(subject, base, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2)
        return 0;
    PK_CLEANUP(pk_subject_deinit) struct pk_subject subject = {0};
    PK_CLEANUP(pk_subject_deinit) struct pk_subject base = {0};
    struct pk_error *const error = read_pair((struct pk_bytes){data, size}, &subject, &base);
    const struct pk_subject *const other = error ? NULL : &base;
    pk_error_free(error);
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    if (subject.counts.children &&
        (pk_report_write(&subject, other, &out) || pk_export_folded(&subject, true, &out) ||
         pk_export_pprof(&subject, true, &out)))
        abort();
    return 0;
}

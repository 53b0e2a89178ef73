#include "runtime/hosted/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/core/merge.h"
#include "runtime/core/module.h"
#include "runtime/core/writer.h"
#include "runtime/hosted/file_name.h"
#include "runtime/hosted/output.h"

static bool write_module(const struct pk_value_sink *sink) {
    size_t budget = SIZE_MAX;
    pk_rt_choose_all_values(pk_rt_module(), &budget);
    return pk_rt_write_profile(pk_rt_module(), sink);
}

int pk_rt_append_to_path(const char *path) {
    struct pk_rt_output output = {.offset = PK_RT_NO_OFFSET};
    /* A pipe that nobody reads is an error, not a reason to wait for ever. */
    PK_RT_TRY(pk_rt_open(path, O_WRONLY | O_CREAT | O_NONBLOCK, &output.fd));
    fcntl(output.fd, F_SETFL, O_APPEND);
    const struct pk_value_sink sink = pk_rt_output_sink(&output);
    write_module(&sink);
    const int error = pk_rt_output_flush(&output);
    return close(output.fd) && !error ? errno : error;
}

static bool write_with_stdio(void *stream, const void *bytes, size_t size) {
    return fwrite(bytes, 1, size, stream) == size;
}

static int write_at_position(FILE *stream) {
    const bool is_written = write_module(&(struct pk_value_sink){write_with_stdio, stream});
    return is_written && fflush(stream) == 0 ? 0 : pk_rt_without_its_signal(errno);
}

static int add_old_profile(int fd) {
    struct stat status;
    if (fstat(fd, &status))
        return errno;
    if (!status.st_size)
        return 0;
    struct pk_rt_span bytes = {.size = (size_t)status.st_size};
    if ((bytes.data = mmap(NULL, bytes.size, PROT_READ, MAP_SHARED, fd, 0)) == MAP_FAILED)
        return errno;
    struct pk_rt_values *const module = pk_rt_module();
    struct pk_rt_profile old;
    const bool is_ours = pk_rt_parse_for_merging(&old, bytes, module->profile);
    if (is_ours) {
        pk_rt_add_counts(module->profile, &old);
        pk_rt_add_values(module, &old, old.values);
    }
    pk_rt_put_memory(bytes);
    return is_ours ? 0 : EBADMSG;
}

static int merge_with(FILE *stream) {
    if (fseeko(stream, 0, SEEK_SET))
        return pk_rt_without_its_signal(errno);
    PK_RT_TRY(add_old_profile(fileno(stream)));
    if (fcntl(fileno(stream), F_GETFL) & O_APPEND)
        PK_RT_TRY(pk_rt_resize(fileno(stream), 0));
    PK_RT_TRY(write_at_position(stream));
    return pk_rt_resize(fileno(stream), (size_t)ftello(stream));
}

int pk_rt_write_to_stream(FILE *stream, bool merges) {
    if (!merges)
        return write_at_position(stream);
    if (fcntl(fileno(stream), F_SETLKW, &(struct flock){.l_type = F_WRLCK}))
        return errno;
    const int error = merge_with(stream);
    fcntl(fileno(stream), F_SETLK, &(struct flock){.l_type = F_UNLCK});
    return error;
}

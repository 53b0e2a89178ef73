#include "runtime/hosted/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runtime/hosted/owner.h"
#include "runtime/hosted/system.h"

static char other_path[PK_RT_PATH_SIZE + 64];

static bool is_in_use(struct pk_rt_file *file) {
    if (pk_rt_file_has_lease(file, 0, 0))
        return true;
    pk_rt_file_scan(file); /* Of a damaged file, this lists what it can. */
    for (const struct pk_rt_segment *segment = file->segments; segment; segment = segment->next)
        if (pk_rt_owner_is_running(segment->owner))
            return true;
    return false;
}

void pk_rt_discard_earlier_run(const struct pk_rt_place *place) {
    struct pk_rt_handle handle = {0};
    struct pk_rt_file file;
    if (!pk_rt_file_open(&file, &handle, place, false) && file.bytes.size && !is_in_use(&file))
        pk_rt_resize(file.fd, 0);
    pk_rt_file_unlock(&file);
    pk_rt_handle_close(&handle);
}

int pk_rt_set_aside(const struct pk_rt_file *file) {
    const char *const path = pk_rt_place_path(file->place);
    stpcpy(stpcpy(other_path, path), ".damaged");
    if (rename(path, other_path))
        return errno;
    pk_rt_say("LLVM Profile Warning: \"", path,
              "\" is damaged or is not this program's profile. It is now \"", other_path,
              "\", and a new file takes its place.", NULL);
    return 0;
}

int pk_rt_leave_to_its_users(const struct pk_rt_file *file) {
    const char *const path = pk_rt_place_path(file->place);
    stpcpy(other_path, path);
    char *const slash = strrchr(other_path, '/');
    pk_rt_put_number(stpcpy(slash ? slash + 1 : other_path, ".profkit-tmp"), pk_rt_new_token());
    int fd;
    PK_RT_TRY(pk_rt_open(other_path, O_WRONLY | O_CREAT | O_EXCL, &fd));
    int error = pk_rt_write_at(fd, file->bytes.data, file->bytes.size, 0);
    close(fd);
    if (!error && rename(other_path, path))
        error = errno;
    if (error)
        unlink(other_path);
    return error;
}

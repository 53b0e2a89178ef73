#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

enum { NEW_FILE_MODE = 0666, PERMISSION_BITS = 0777, MOST_LINKS = 40, MOST_NAME_TRIES = 1000 };

/* `name` in the directory that holds `path`. Null when memory runs out. */
static char *beside(const char *path, const char *name) {
    const char *const slash = strrchr(path, '/');
    const int directory_length = slash && name[0] != '/' ? (int)(slash - path) + 1 : 0;
    char *joined;
    return asprintf(&joined, "%.*s%s", directory_length, path, name) < 0 ? NULL : joined;
}

/* Renaming over a symbolic link would replace the link, so find what it points at. */
static struct pk_error *follow_links(const char *path, char **destination) {
    PK_AUTO_FREE char *current = beside("", path);
    for (int links = 0; current && links < MOST_LINKS; links++) {
        char target[PATH_MAX];
        const ssize_t length = readlink(current, target, sizeof target - 1);
        if (length < 0) {
            *destination = PK_TAKE(current);
            return NULL;
        }
        target[length] = '\0';
        char *const next = beside(current, target);
        free(current);
        current = next;
    }
    return pk_error_system(current ? ELOOP : ENOMEM, path, "create");
}

/* Creates a file of an unused name, or gives one to the nameless file that is already open. */
static struct pk_error *name_temporary(struct pk_output *output) {
    for (int attempt = 0; attempt < MOST_NAME_TRIES; attempt++) {
        char name[64];
        snprintf(name, sizeof name, ".profkit-%ld-%d.tmp", (long)getpid(), attempt);
        PK_AUTO_FREE char *path = beside(output->destination, name);
        if (!path)
            return pk_error_no_memory();
        int result;
        if (output->owns_fd) {
            snprintf(name, sizeof name, "/proc/self/fd/%d", output->writer.fd);
            result = linkat(AT_FDCWD, name, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
        } else {
            result = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE);
            output->writer.fd = result;
        }
        if (result >= 0) {
            output->owns_fd = true;
            output->temporary = PK_TAKE(path);
            return NULL;
        }
        if (errno != EEXIST)
            break;
    }
    return pk_error_system(errno, output->writer.path, "create");
}

/* A nameless file leaves nothing behind when we are killed, but not every file system has them. */
static struct pk_error *create_temporary(struct pk_output *output) {
    PK_AUTO_FREE char *directory = beside(output->destination, ".");
    if (!directory)
        return pk_error_no_memory();
    if (access("/proc/self/fd", F_OK) == 0) {
        output->writer.fd = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
        output->owns_fd = output->writer.fd >= 0;
    }
    return output->owns_fd ? NULL : name_temporary(output);
}

struct pk_error *pk_output_open(struct pk_output *output, const char *path) {
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
        *output = (struct pk_output){.writer = pk_writer_to_fd(STDOUT_FILENO, "standard output")};
        return NULL;
    }
    *output = (struct pk_output){.writer = pk_writer_to_fd(-1, path)};
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        output->writer.fd = open(path, O_WRONLY | O_CLOEXEC);
        output->owns_fd = output->writer.fd >= 0;
        return output->owns_fd ? NULL : pk_error_system(errno, path, "write");
    }
    if (exists && access(path, W_OK) != 0)
        return pk_error_system(errno, path, "write");
    PK_TRY(follow_links(path, &output->destination));
    PK_TRY(create_temporary(output));
    if (exists)
        fchmod(output->writer.fd, old.st_mode & PERMISSION_BITS);
    return NULL;
}

struct pk_error *pk_output_commit(struct pk_output *output) {
    PK_TRY(pk_writer_flush(&output->writer));
    if (!output->destination)
        return NULL;
    if (!output->temporary)
        PK_TRY(name_temporary(output));
    /* Network file systems report a full disk only now. */
    output->owns_fd = false;
    if (close(output->writer.fd) != 0 || rename(output->temporary, output->destination) != 0)
        return pk_error_system(errno, output->writer.path, "write");
    pk_free_pointer((void *)&output->temporary);
    return NULL;
}

void pk_output_close(struct pk_output *output) {
    if (output->owns_fd)
        close(output->writer.fd);
    if (output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    free(output->destination);
    pk_writer_deinit(&output->writer);
    *output = (struct pk_output){0};
}

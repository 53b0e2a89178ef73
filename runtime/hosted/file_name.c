#include "runtime/hosted/file_name.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "runtime/core/module.h"
#include "runtime/hosted/system.h"

unsigned pk_rt_directory_mode = 0755;

struct expansion {
    struct pk_rt_place *place;
    size_t size; /* May pass the end of the path, which is then too long. */
    bool has_specifier;
    const char *complaint;
};

static void add_char(struct expansion *out, char c) {
    if (out->size < PK_RT_PATH_SIZE - 1) {
        out->place->path[out->size] = c;
        out->place->path[out->size + 1] = '\0';
    }
    out->size++;
}

static void add_text(struct expansion *out, const char *text) {
    while (*text)
        add_char(out, *text++);
}

static void add_number(struct expansion *out, uint64_t number) {
    char digits[PK_RT_NUMBER_SIZE];
    pk_rt_put_number(digits, number);
    add_text(out, digits);
}

static void add_host(struct expansion *out) {
    struct utsname host;
    if (uname(&host))
        out->complaint = "has %h, but the host's name is unknown";
    else
        add_text(out, host.nodename);
}

static void add_temporary_directory(struct expansion *out) {
    const char *const directory = getenv("TMPDIR");
    if (!directory) {
        out->complaint = "has %t, but TMPDIR is not set";
        return;
    }
    add_text(out, directory);
    add_char(out, '/');
}

static void add_build_id(struct expansion *out) {
    const struct pk_rt_span id = pk_rt_build_id();
    if (!id.size)
        out->complaint = "has %b, but the module was linked without -Wl,--build-id";
    for (size_t i = 0; i < id.size; i++) {
        add_char(out, "0123456789abcdef"[id.data[i] >> 4]);
        add_char(out, "0123456789abcdef"[id.data[i] & 15]);
    }
}

/* Returns the specifier's length after the percent sign, or zero if it is not %m or %Nm. */
static size_t add_pool(struct expansion *out, const char *specifier) {
    const size_t digits = strspn(specifier, "0123456789");
    if (specifier[digits] != 'm')
        return 0;
    if (out->place->is_pool)
        out->complaint = "has %m more than once";
    out->place->is_pool = true;
    const uint64_t size = digits ? pk_rt_number_at(specifier) : 1;
    add_number(out, pk_rt_module() ? pk_rt_module_fingerprint() : 0);
    add_char(out, '_');
    add_number(out, size ? (uint64_t)getpid() % size : 0);
    out->place->pool_end = out->size;
    return digits + 1;
}

/* Returns the specifier's length after the percent sign, or zero if it is unknown. */
static size_t add_specifier(struct expansion *out, const char *specifier) {
    switch (*specifier) {
    case 'p':
        out->place->has_process_id = true;
        add_number(out, (uint64_t)getpid());
        return 1;
    case 'h':
        add_host(out);
        return 1;
    case 't':
        add_temporary_directory(out);
        return 1;
    case 'b':
        add_build_id(out);
        return 1;
    case 'c':
        out->place->is_continuous = true;
        return 1;
    default:
        return add_pool(out, specifier);
    }
}

/* As in compiler-rt, unknown specifiers are dropped, unless there are no known ones. */
static struct expansion expand(struct pk_rt_place *place, const char *pattern) {
    const struct expansion empty = {place, place->name_start};
    struct expansion out = empty;
    place->path[place->name_start] = '\0';
    place->is_pool = place->has_process_id = place->is_continuous = false;
    for (const char *rest = pattern; *rest;) {
        if (*rest != '%') {
            add_char(&out, *rest++);
            continue;
        }
        const size_t length = add_specifier(&out, ++rest);
        out.has_specifier |= length != 0;
        rest += length ? length : *rest != '\0';
    }
    if (!out.has_specifier) {
        out = empty;
        add_text(&out, pattern);
    }
    return out;
}

static void start_in_working_directory(struct pk_rt_place *place) {
    place->name_start = 0;
    if (getcwd(place->path, PK_RT_PATH_SIZE / 2)) {
        place->name_start = strlen(place->path) + 1;
        place->path[place->name_start - 1] = '/';
    }
}

int pk_rt_place_init(struct pk_rt_place *place, const char *pattern) {
    start_in_working_directory(place);
    struct expansion out = expand(place, pattern);
    if (out.complaint) {
        pk_rt_say("LLVM Profile Warning: The file name \"", pattern, "\" ", out.complaint,
                  ". Using " PK_RT_DEFAULT_NAME ".", NULL);
        out = expand(place, PK_RT_DEFAULT_NAME);
    }
    if (out.size == place->name_start)
        return ENOENT;
    return out.size < PK_RT_PATH_SIZE ? 0 : ENAMETOOLONG;
}

bool pk_rt_place_choose_own_pool(struct pk_rt_place *place) {
    char suffix[PK_RT_NUMBER_SIZE + 2] = "_u";
    const size_t size = (size_t)(pk_rt_put_number(suffix + 2, geteuid()) - suffix);
    const size_t length = strlen(place->path);
    if (!place->is_pool || length + size >= PK_RT_PATH_SIZE)
        return false;
    char *const rest = place->path + place->pool_end;
    if (strncmp(rest, suffix, size) == 0)
        return false;
    memmove(rest + size, rest, length - place->pool_end + 1);
    memcpy(rest, suffix, size);
    return true;
}

static const char *full_path(const struct pk_rt_place *place) {
    return place->path[place->name_start] == '/' ? place->path + place->name_start : place->path;
}

bool pk_rt_places_are_same(const struct pk_rt_place *a, const struct pk_rt_place *b) {
    return strcmp(full_path(a), full_path(b)) == 0;
}

const char *pk_rt_place_path(const struct pk_rt_place *place) {
    const char *const name = place->path + place->name_start;
    if (*name == '/' || !place->name_start)
        return name;
    /* The way down from the root may be closed to us, so it is the second choice. */
    static char here[PK_RT_PATH_SIZE / 2];
    const bool has_stayed = getcwd(here, sizeof here) && strlen(here) == place->name_start - 1 &&
                            memcmp(here, place->path, place->name_start - 1) == 0;
    return has_stayed ? name : place->path;
}

static int make_directories(const char *path) {
    static char directory[PK_RT_PATH_SIZE];
    int error = 0;
    for (size_t i = 0; path[i] && i < sizeof directory; i++) {
        directory[i] = '\0';
        if (i && path[i] == '/' && mkdir(directory, pk_rt_directory_mode) && errno != EEXIST &&
            !error)
            error = errno;
        directory[i] = path[i];
    }
    return error;
}

int pk_rt_open(const char *path, int flags, int *fd) {
    flags |= O_CLOEXEC | O_NOCTTY;
    if ((*fd = open(path, flags, 0666)) < 0 && errno == ENOENT && flags & O_CREAT) {
        const int error = make_directories(path);
        if ((*fd = open(path, flags, 0666)) < 0 && error)
            return error;
    }
    if (*fd < 0)
        return errno;
    if (*fd > STDERR_FILENO)
        return 0;
    /* The program has closed that descriptor, and what it prints there must not reach the file. */
    const int low = *fd;
    *fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    const int error = *fd < 0 ? errno : 0;
    close(low);
    return error;
}

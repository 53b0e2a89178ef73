#include "fleet/servers.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LOAD(library, name, function) ((__typeof__(function) *)dlsym(library, name))

bool pk_has_debuginfod_servers(void) {
    const char *const urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
    return urls && urls[strspn(urls, " ")];
}

struct pk_error *pk_fetch_by_build_id(const char *build_id, enum pk_served_file file, char **path) {
    if (!pk_has_debuginfod_servers())
        return NULL;
    /* It brings in curl and a TLS library, which would slow the start of every command. */
    void *const library = dlopen(DEBUGINFOD_SONAME, RTLD_LAZY | RTLD_NODELETE);
    if (!library)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE,
                            "install libdebuginfod, or unset " DEBUGINFOD_URLS_ENV_VAR, "%s",
                            dlerror());
    const char *const finder =
        file == PK_SERVED_PROGRAM ? "debuginfod_find_executable" : "debuginfod_find_debuginfo";
    debuginfod_client *const client = LOAD(library, "debuginfod_begin", debuginfod_begin)();
    const int fd = client ? LOAD(library, finder, debuginfod_find_executable)(
                                client, (const unsigned char *)build_id, 0, path)
                          : -ENOMEM;
    if (client)
        LOAD(library, "debuginfod_end", debuginfod_end)(client);
    dlclose(library);
    if (fd >= 0)
        close(fd);
    if (fd >= 0 || fd == -ENOENT)
        return NULL;
    return pk_error_new(PK_ERROR_INCOMPATIBLE, PK_NOWHERE, "check " DEBUGINFOD_URLS_ENV_VAR,
                        "debuginfod cannot fetch build %s: %s", build_id, strerror(-fd));
}

/* File name patterns, as in LLVM_PROFILE_FILE, and the places that they name. */
#ifndef PK_RUNTIME_FILE_NAME_H
#define PK_RUNTIME_FILE_NAME_H

#include <stdbool.h>
#include <stddef.h>

enum { PK_RT_PATH_SIZE = 4096 };

struct pk_rt_place {
    /* The working directory, if the name is relative, and then the name. */
    char path[PK_RT_PATH_SIZE];
    size_t name_start;
    size_t pool_end;     /* Where what %m became ends. */
    bool is_pool;        /* %m */
    bool has_process_id; /* %p */
    bool is_continuous;  /* %c */
};

/* Expands `pattern` for this process. One that cannot be used gets a warning and the default. */
int pk_rt_place_init(struct pk_rt_place *place, const char *pattern);

/* For when a pool's file is another user's: names one beside it. False if there is no other. */
bool pk_rt_place_choose_own_pool(struct pk_rt_place *place);

bool pk_rt_places_are_same(const struct pk_rt_place *a, const struct pk_rt_place *b);

/* A path that leads to the place even if the program has changed directory. */
const char *pk_rt_place_path(const struct pk_rt_place *place);

/* open(), which with O_CREAT also makes the directories. It never gives a standard descriptor. */
int pk_rt_open(const char *path, int flags, int *fd);

extern unsigned pk_rt_directory_mode;

#define PK_RT_DEFAULT_NAME "default.profraw"

#endif

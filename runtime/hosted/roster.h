/*
 * Which processes of a family are alive. A family is a process that forks, with its descendants. It
 * shares one open file, so the kernel's locks cannot tell its members apart. Instead each has a
 * seat in shared memory, and holds a robust mutex there. The kernel marks that on exec as well as
 * on death, and looking at it takes no system call.
 */
#ifndef PK_RUNTIME_ROSTER_H
#define PK_RUNTIME_ROSTER_H

#include <pthread.h>
#include <stdint.h>

#include "runtime/hosted/handle.h"

enum pk_rt_standing {
    PK_RT_EMPTY,     /* The seat has no segment. */
    PK_RT_VACANT,    /* Its segment is vacant. */
    PK_RT_ENDED,     /* Its segment is ready to be added to the total. */
    PK_RT_KILLED,    /* It left without a word: by a signal, _exit or exec. */
    PK_RT_CANCELLED, /* It never came to take its seat. */
    /* From here on the segment may be in use. */
    PK_RT_EXPECTED,
    PK_RT_LIVING,
    PK_RT_UNWATCHED, /* The thread that held the mutex has ended. */
    PK_RT_SHARED,    /* Children without a seat count in its segment, for all anyone knows. */
};

/* Stands for one occupant of a seat, and for no later one. Zero stands for none. */
struct pk_rt_kin {
    uint32_t seat, birth;
};

struct pk_rt_seat {
    pthread_mutex_t life;
    uint32_t standing, birth;
    uint64_t born_at; /* In ticks. */
    /* The rest is family.c's. */
    size_t start;
    uint64_t owner; /* While the segment has this owner word, it is the one that the seat means. */
    struct pk_rt_kin parent, newest_child;
    uint32_t clock;       /* The last timestamp that it inherited. */
    pid_t session;        /* As of its last fork. */
    bool has_values;      /* In its segment, perhaps. */
    bool has_workers;     /* Two of its children have been alive at once. */
    bool has_inheritance; /* Its segment still holds all that it inherited. */
    bool must_keep_all;   /* Its parent's copy has been taken out. */
    bool is_exempt;       /* The program has written or reset its counts, so they stand. */
};

/* But for the standings, it changes only under the file's lock. */
struct pk_rt_roster {
    dev_t device;
    ino_t inode;
    uint32_t count, births, newest, cursor, survivor;
    size_t box;
    struct pk_rt_kin last_added; /* Whose segment is the furthest into the file. */
    struct pk_rt_seat total;     /* Only for its segment, to which the departed are added. */
    struct pk_rt_seat seats[];
};

/* Null until this process, or an ancestor, has forked. */
struct pk_rt_roster *pk_rt_roster(void);

/* Makes a new roster, unless this process has one for that file. Null if memory is lacking. */
struct pk_rt_roster *pk_rt_roster_for(const struct pk_rt_handle *handle);
void pk_rt_roster_leave(void);

/* An empty seat. Null if the roster is full. */
struct pk_rt_seat *pk_rt_roster_grow(void);

/* Whether the seat can be given to another. */
bool pk_rt_seat_is_free(struct pk_rt_seat *seat);

/* Keeps a free seat for a process that is to come. */
struct pk_rt_kin pk_rt_seat_reserve(struct pk_rt_seat *seat);

/* Null if the seat has another occupant by now. */
struct pk_rt_seat *pk_rt_seat_of(struct pk_rt_kin kin);

/* False if the process comes too late. */
bool pk_rt_seat_take(struct pk_rt_kin kin);
void pk_rt_seat_cancel(struct pk_rt_seat *seat); /* Unless it has been taken. */
void pk_rt_seat_give_up(struct pk_rt_seat *seat, enum pk_rt_standing standing);

/* In the child of a fork, which holds none of its parent's mutexes. */
void pk_rt_roster_forked(void);

/* Notices a death. */
enum pk_rt_standing pk_rt_standing_of(struct pk_rt_seat *seat);
void pk_rt_set_standing(struct pk_rt_seat *seat, enum pk_rt_standing standing);

bool pk_rt_roster_has_survivor(void);

#endif

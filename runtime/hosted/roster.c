#include "runtime/hosted/roster.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/core/profile.h"
#include "runtime/hosted/owner.h"
#include "runtime/hosted/system.h"

enum { MOST_SEATS = 65536, PATIENCE_IN_TICKS = 1000, MOST_NAPS = 1000 };
#define ROSTER_SIZE (sizeof(struct pk_rt_roster) + MOST_SEATS * sizeof(struct pk_rt_seat))

static struct pk_rt_roster *roster;
/* Each thread's value is the seat whose mutex it holds. */
static pthread_key_t key;
static bool has_key;
static unsigned held_count;

struct pk_rt_roster *pk_rt_roster(void) { return roster; }

static bool change_standing(struct pk_rt_seat *seat, uint32_t from, enum pk_rt_standing to) {
    return __atomic_compare_exchange_n(&seat->standing, &from, to, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

void pk_rt_set_standing(struct pk_rt_seat *seat, enum pk_rt_standing standing) {
    __atomic_store_n(&seat->standing, standing, __ATOMIC_SEQ_CST);
}

/* The mutex is a thread's, and a thread's end is not the process's. */
static void let_go(void *held) {
    struct pk_rt_seat *const seat = held;
    change_standing(seat, PK_RT_LIVING, PK_RT_UNWATCHED);
    pthread_mutex_unlock(&seat->life);
    __atomic_sub_fetch(&held_count, 1, __ATOMIC_RELEASE);
}

static void let_go_in_this_thread(void) {
    struct pk_rt_seat *const held = has_key ? pthread_getspecific(key) : NULL;
    if (held) {
        pthread_setspecific(key, NULL);
        let_go(held);
    }
}

void pk_rt_roster_leave(void) {
    let_go_in_this_thread();
    if (has_key)
        pthread_key_delete(key);
    /* libc has a held mutex in a list, which must not lead to unmapped memory. */
    const bool is_held = __atomic_exchange_n(&held_count, 0, __ATOMIC_ACQUIRE) != 0;
    if (roster) {
        const size_t used = sizeof *roster + roster->count * sizeof *roster->seats;
        const size_t kept = is_held ? pk_rt_round_up(used, pk_rt_page_size()) : 0;
        munmap((uint8_t *)roster + kept, ROSTER_SIZE - kept);
    }
    has_key = false;
    roster = NULL;
}

struct pk_rt_roster *pk_rt_roster_for(const struct pk_rt_handle *handle) {
    if (roster && roster->device == handle->device && roster->inode == handle->inode)
        return roster;
    pk_rt_roster_leave();
    void *const memory = mmap(NULL, ROSTER_SIZE, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    roster = memory;
    roster->device = handle->device;
    roster->inode = handle->inode;
    has_key = pthread_key_create(&key, let_go) == 0;
    return roster;
}

void pk_rt_roster_forked(void) {
    held_count = 0;
    if (has_key)
        pthread_setspecific(key, NULL);
}

struct pk_rt_seat *pk_rt_roster_grow(void) {
    if (roster->count == MOST_SEATS)
        return NULL;
    struct pk_rt_seat *const seat = &roster->seats[roster->count];
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    /* Where it cannot be robust it stays plain, and a killed process seems to live on. */
    pthread_mutex_init(&seat->life, &attributes);
    __atomic_add_fetch(&roster->count, 1, __ATOMIC_SEQ_CST);
    return seat;
}

static bool try_to_hold(struct pk_rt_seat *seat) {
    const int result = pthread_mutex_trylock(&seat->life);
    if (result == EOWNERDEAD) {
        change_standing(seat, PK_RT_LIVING, PK_RT_KILLED);
        pthread_mutex_consistent(&seat->life);
    }
    return result == 0 || result == EOWNERDEAD;
}

static bool is_held(struct pk_rt_seat *seat) {
    if (!try_to_hold(seat))
        return true;
    pthread_mutex_unlock(&seat->life);
    return false;
}

enum pk_rt_standing pk_rt_standing_of(struct pk_rt_seat *seat) {
    const uint32_t standing = __atomic_load_n(&seat->standing, __ATOMIC_SEQ_CST);
    if (standing == PK_RT_LIVING)
        is_held(seat);
    else if (standing == PK_RT_EXPECTED && pk_rt_ticks() > seat->born_at + PATIENCE_IN_TICKS)
        pk_rt_seat_cancel(seat);
    return __atomic_load_n(&seat->standing, __ATOMIC_SEQ_CST);
}

bool pk_rt_seat_is_free(struct pk_rt_seat *seat) {
    return pk_rt_standing_of(seat) < PK_RT_EXPECTED && !is_held(seat);
}

struct pk_rt_kin pk_rt_seat_reserve(struct pk_rt_seat *seat) {
    memset(&seat->start, 0, sizeof *seat - offsetof(struct pk_rt_seat, start));
    seat->birth = ++roster->births ? roster->births : ++roster->births;
    seat->born_at = pk_rt_ticks();
    pk_rt_set_standing(seat, PK_RT_EXPECTED);
    return (struct pk_rt_kin){(uint32_t)(seat - roster->seats), seat->birth};
}

struct pk_rt_seat *pk_rt_seat_of(struct pk_rt_kin kin) {
    return kin.birth && roster->seats[kin.seat].birth == kin.birth ? &roster->seats[kin.seat]
                                                                   : NULL;
}

bool pk_rt_seat_take(struct pk_rt_kin kin) {
    struct pk_rt_seat *const seat = pk_rt_seat_of(kin);
    if (!seat)
        return false;
    let_go_in_this_thread();
    /* Another process may be having a look. */
    int naps = 0;
    for (; naps < MOST_NAPS && !try_to_hold(seat); naps++)
        pk_rt_nap();
    if (naps == MOST_NAPS)
        return change_standing(seat, PK_RT_EXPECTED, PK_RT_UNWATCHED);
    __atomic_add_fetch(&held_count, 1, __ATOMIC_RELAXED);
    const bool is_taken = change_standing(seat, PK_RT_EXPECTED, PK_RT_LIVING);
    if (!is_taken || !has_key || pthread_setspecific(key, seat))
        let_go(seat);
    return is_taken;
}

void pk_rt_seat_cancel(struct pk_rt_seat *seat) {
    change_standing(seat, PK_RT_EXPECTED, PK_RT_CANCELLED);
}

void pk_rt_seat_give_up(struct pk_rt_seat *seat, enum pk_rt_standing standing) {
    if (!change_standing(seat, PK_RT_LIVING, standing))
        change_standing(seat, PK_RT_UNWATCHED, standing);
    let_go_in_this_thread();
}

/* The one that was found last time is most often still there. */
bool pk_rt_roster_has_survivor(void) {
    const uint32_t count = __atomic_load_n(&roster->count, __ATOMIC_SEQ_CST);
    const uint32_t first = __atomic_load_n(&roster->survivor, __ATOMIC_RELAXED);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t number = (first + i) % count;
        if (pk_rt_standing_of(&roster->seats[number]) >= PK_RT_EXPECTED) {
            __atomic_store_n(&roster->survivor, number, __ATOMIC_RELAXED);
            return true;
        }
    }
    return false;
}

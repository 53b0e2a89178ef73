#include "runtime/hosted/guest.h"

#include <string.h>
#include <sys/mman.h>

#include "runtime/core/module.h"
#include "runtime/hosted/system.h"

/* What guests have added. Were it inherited again, the counts would double with every child. */
static struct ledger {
    bool is_held;
    uint64_t added[];
} *ledger;

static struct {
    struct pk_rt_span mapping;
    struct pk_rt_profile profile;
} host;

static struct pk_rt_span counters(void) { return pk_rt_module()->profile->counters; }

static size_t ledger_size(void) { return sizeof *ledger + counters().size; }

/* Its holder may have been killed, so the wait is limited. */
static void hold_ledger(void) {
    enum { MOST_NAPS = 2000 };
    for (int naps = 0;
         naps < MOST_NAPS && __atomic_test_and_set(&ledger->is_held, __ATOMIC_ACQUIRE); naps++)
        pk_rt_nap();
}

struct pk_rt_span pk_rt_guest_prepare(void) {
    if (!ledger) {
        void *const memory =
            mmap(NULL, ledger_size(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        ledger = memory == MAP_FAILED ? NULL : memory;
    }
    const struct pk_rt_span copy =
        ledger ? pk_rt_get_memory(counters().size) : (struct pk_rt_span){0};
    if (!copy.data)
        return copy;
    hold_ledger();
    for (size_t at = 0; at + 8 <= counters().size; at += 8) {
        const uint64_t count = pk_load64(counters().data + at, false),
                       added = ledger->added[at / 8];
        if (count > added)
            pk_store64(copy.data + at, count - added, false);
    }
    __atomic_clear(&ledger->is_held, __ATOMIC_RELEASE);
    return copy;
}

void pk_rt_guest_begin(struct pk_rt_lease *lease, struct pk_rt_span counts) {
    pk_rt_put_memory(host.mapping);
    host.mapping = lease->mapping;
    host.profile = lease->profile;
    lease->mapping = (struct pk_rt_span){0};
    pk_rt_lease_abandon(lease, false);
    memcpy(counters().data, counts.data, counters().size);
}

bool pk_rt_guest_add_to_host(void) {
    if (!host.mapping.data)
        return false;
    hold_ledger();
    for (size_t at = 0; at + 8 <= counters().size; at += 8)
        ledger->added[at / 8] += pk_load64(counters().data + at, false);
    pk_rt_move_live_counts(&host.profile, pk_rt_module()->profile);
    __atomic_clear(&ledger->is_held, __ATOMIC_RELEASE);
    return true;
}

bool pk_rt_guest_rescue(const void *address) {
    return pk_rt_holds(host.mapping, address) && pk_rt_blank_out(host.mapping);
}

void pk_rt_guest_end(void) {
    pk_rt_put_memory(host.mapping);
    host.mapping = (struct pk_rt_span){0};
    if (ledger)
        munmap(ledger, ledger_size());
    ledger = NULL;
}

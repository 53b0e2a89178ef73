#include "runtime/hosted/change.h"

#include <string.h>
#include <sys/uio.h>

enum { MOST_PLACES = 256 };

static struct iovec places[MOST_PLACES];

bool pk_rt_change_has_room(const struct pk_rt_change *change, size_t more_places, size_t size) {
    return change->place_count + more_places <= MOST_PLACES &&
           change->size + size <= PK_RT_JOURNAL_SIZE;
}

uint8_t *pk_rt_change_add(struct pk_rt_change *change, uint8_t *place, size_t size) {
    volatile uint8_t *const ends[] = {place, place + size - 1};
    for (size_t i = 0; i < 2; i++)
        *ends[i] = *ends[i];
    places[change->place_count++] = (struct iovec){place, size};
    uint8_t *const bytes = change->file->bytes.data + change->journal + change->size;
    change->size += size;
    return bytes;
}

void pk_rt_change_commit(struct pk_rt_change *change) {
    /* Where the call is refused, plain stores are right unless a kill comes between them. */
    if (change->size && preadv(change->file->fd, places, (int)change->place_count,
                               (off_t)change->journal) != (ssize_t)change->size) {
        const uint8_t *bytes = change->file->bytes.data + change->journal;
        for (size_t i = 0; i < change->place_count; bytes += places[i++].iov_len)
            memcpy(places[i].iov_base, bytes, places[i].iov_len);
    }
    change->size = change->place_count = 0;
}

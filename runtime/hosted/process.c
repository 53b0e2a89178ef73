#include "runtime/hosted/process.h"

#include "runtime/hosted/notes.h"
#include "wire/endian.h"

/* NOLINTNEXTLINE(misc-use-internal-linkage): the note below refers to it by name. */
__attribute__((used)) struct pk_rt_process *pk_rt_shared_state;

/* It holds the distance to that pointer, and so needs no relocation at load time. */
__asm__(".pushsection .note.profkit,\"a\",%note\n"
        ".balign 4\n"
        ".long 8, 4, " PK_RT_TEXT_OF(PK_RT_NOTE_TYPE) "\n"
                                                      ".asciz \"profkit\"\n"
                                                      ".long pk_rt_shared_state - .\n"
                                                      ".popsection");

static int ask_module(struct dl_phdr_info *module, size_t size, void *found) {
    (void)size;
    const struct pk_rt_span note = pk_rt_find_note(module, "profkit", PK_RT_NOTE_TYPE);
    if (note.size != sizeof(int32_t))
        return 0;
    struct pk_rt_process *const *const theirs =
        (void *)((intptr_t)note.data + (int32_t)pk_load32(note.data, false));
    return (*(struct pk_rt_process **)found = __atomic_load_n(theirs, __ATOMIC_ACQUIRE)) != NULL;
}

static struct pk_rt_process own, *chosen;

struct pk_rt_process *pk_rt_process(void) {
    struct pk_rt_process *process = __atomic_load_n(&chosen, __ATOMIC_ACQUIRE);
    if (process)
        return process;
    dl_iterate_phdr(ask_module, (void *)&process);
    if (!process) {
        const struct pk_rt_span memory = pk_rt_get_memory(sizeof *process);
        if ((process = (struct pk_rt_process *)memory.data))
            process->size = memory.size;
    }
    /* Our own memory goes away if the module is unloaded, so it is never offered to others. */
    struct pk_rt_process *earlier = NULL;
    if (!__atomic_compare_exchange_n(&chosen, &earlier, process ? process : &own, false,
                                     __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        return earlier;
    __atomic_add_fetch(&chosen->user_count, 1, __ATOMIC_RELAXED);
    __atomic_store_n(&pk_rt_shared_state, process, __ATOMIC_RELEASE);
    return chosen;
}

void pk_rt_process_release(void) {
    struct pk_rt_process *const process = __atomic_exchange_n(&chosen, &own, __ATOMIC_ACQ_REL);
    __atomic_store_n(&pk_rt_shared_state, NULL, __ATOMIC_RELEASE);
    if (process && process != &own &&
        !__atomic_sub_fetch(&process->user_count, 1, __ATOMIC_ACQ_REL))
        pk_rt_put_memory((struct pk_rt_span){(uint8_t *)process, process->size});
}

static struct pk_rt_member **link_to(const struct pk_rt_member *member) {
    struct pk_rt_member **link = &pk_rt_process()->members;
    while (*link && *link != member)
        link = &(*link)->next;
    return link;
}

void pk_rt_process_join(struct pk_rt_member *member) { *link_to(member) = member; }

void pk_rt_process_leave(const struct pk_rt_member *member) {
    struct pk_rt_member **const link = link_to(member);
    if (*link)
        *link = member->next;
}

int pk_rt_process_descriptor_at(const struct pk_rt_place *place) {
    int fd = 0;
    for (const struct pk_rt_member *member = pk_rt_process()->members; member && !fd;
         member = member->next)
        fd = member->descriptor_at(place);
    return fd;
}

int pk_rt_process_ask_all(enum pk_rt_request request) {
    int error = 0;
    for (const struct pk_rt_member *member = pk_rt_process()->members; member;
         member = member->next) {
        const int result = member->serve(request);
        error = error ? error : result;
    }
    return error;
}

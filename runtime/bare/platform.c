/* The runtime's surroundings where there is no libc. */
#include "runtime/core/module.h"
#include "runtime/core/writer.h"
#include "runtime/include/profkit_bare.h"

__attribute__((weak)) const int __llvm_profile_runtime = 0;

/*
 * Where there is no operating system, older compilers announce the sections that we find anyway.
 * They may declare these two names in this very file, and would rename a definition in C.
 */
__attribute__((used)) static void ignore_announcement(void) __asm__("profkit_ignore");
static void ignore_announcement(void) {}
__asm__(".weak __llvm_profile_register_function, __llvm_profile_register_names_function\n"
        ".set __llvm_profile_register_function, profkit_ignore\n"
        ".set __llvm_profile_register_names_function, profkit_ignore");

/* A block of memory that is not yet in use. */
struct gift {
    struct gift *next;
    size_t size;
};

static struct gift *gifts;

static void keep(struct gift *gift) {
    gift->next = PK_RT_LOAD(&gifts);
    while (!PK_RT_PUBLISH(&gifts, &gift->next, gift))
        continue;
}

void profkit_give_memory(void *memory, size_t size) {
    const size_t skipped = pk_padding_to_8((uintptr_t)memory);
    if (size < skipped + sizeof(struct gift))
        return;
    struct gift *const gift = (struct gift *)((uint8_t *)memory + skipped);
    gift->size = size - skipped;
    keep(gift);
}

/* The nodes that clang sets aside for compiler-rt, and a few more for a small program. */
static uint64_t own_memory[1024];

struct pk_rt_span pk_rt_get_memory(size_t size) {
    static int has_started;
    int had_started = 0;
    if (PK_RT_PUBLISH(&has_started, &had_started, 1)) {
        profkit_give_memory(own_memory, sizeof own_memory);
        profkit_give_memory(vnds_start, PK_SECTION(vnds).size);
    }
    /* Taking the whole list leaves no room for another thread to change it underfoot. */
    struct pk_rt_span found = {0};
    struct gift *gift = NULL;
    while (!PK_RT_PUBLISH(&gifts, &gift, NULL))
        continue;
    for (struct gift *next; gift; gift = next) {
        next = gift->next;
        if (!found.data && gift->size >= size)
            found = (struct pk_rt_span){(uint8_t *)gift, gift->size};
        else
            keep(gift);
    }
    __builtin_memset(found.data, 0, found.size);
    return found;
}

void pk_rt_put_memory(struct pk_rt_span memory) { profkit_give_memory(memory.data, memory.size); }

struct pk_rt_span pk_rt_build_id(void) { return (struct pk_rt_span){0}; }

void pk_rt_lock(void) {}
void pk_rt_unlock(void) {}

/* There is no file to keep up to date. */
void pk_rt_value_changed(const uint8_t *record, struct pk_rt_node *node) {
    (void)record;
    PK_RT_POKE(node->report_at, UINT64_MAX);
}

void pk_rt_all_values_changed(void) {}

void __llvm_profile_reset_counters(void) { pk_rt_module_clear(); }

struct callback {
    int (*write)(void *context, const void *bytes, size_t size);
    void *context;
};

static bool call_back(void *context, const void *bytes, size_t size) {
    const struct callback *const callback = context;
    return callback->write(callback->context, bytes, size) == 0;
}

enum profkit_write_result
profkit_write_profile(int (*write)(void *context, const void *bytes, size_t size), void *context) {
    const struct pk_rt_values *const module = pk_rt_module();
    if (!module)
        return PROFKIT_WRONG_VERSION;
    size_t budget = SIZE_MAX;
    pk_rt_choose_all_values(module, &budget);
    struct callback callback = {write, context};
    if (!pk_rt_write_profile(module, &(struct pk_value_sink){call_back, &callback}))
        return PROFKIT_WRITE_FAILED;
    return module->has_lost_some ? PROFKIT_WRITTEN_WITHOUT_SOME_VALUES : PROFKIT_WRITTEN;
}

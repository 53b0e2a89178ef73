/*
 * The machine that translated code runs on. "Guest" is the recorded thread, "host" is us.
 *
 * While translated code runs, the guest's registers and flags are in the real ones, so most
 * instructions run as they are. The exception is rsp, which points at this structure: the code
 * needs no other register to find it, and has a small stack just below it. The code calls the
 * routines of routines.c to turn a guest address into one in the private copy, to take a branch,
 * and to leave for C when those cannot help.
 */
#ifndef PK_RECORD_X86_64_MACHINE_H
#define PK_RECORD_X86_64_MACHINE_H

#include <stdalign.h>

#include "record/burst.h"
#include "record/shadow.h"

/* Numbered as instructions encode them. */
enum gpr { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15, NO_GPR };

enum {
    FLAG_CARRY = 1 << 0,
    FLAG_ZERO = 1 << 6,
    FLAG_DIRECTION = 1 << 10,
    FLAG_RESUME = 1 << 16, /* The processor sets it when it will run an instruction again. */
    STATUS_FLAGS = 0x8d5,
    CODE_SEGMENT_64 = 0x33,
    /* The parts of the XSAVE state that are copied: x87, SSE, AVX and AVX-512. */
    COPIED_COMPONENTS = 0xe7,
    /* Where the last of them ends, in XSAVE's standard layout. */
    COPIED_STATE_SIZE = 2688,
};

/* Why translated code has left. Macros, like the sizes below, because assembly uses them. */
#define EXIT_READ 0      /* `address` and `last_byte` say what it wants to reach. */
#define EXIT_WRITE 1     /* Likewise. */
#define EXIT_NEW_BLOCK 2 /* It goes on at the guest's `address`. */
#define EXIT_STRING 3    /* `address` describes a string instruction to carry out. */
#define EXIT_END 4       /* `address` holds an enum pk_burst_end, `spills[1]` the next address. */

#define PAGE_CACHE_SIZE 512
#define BLOCK_CACHE_SIZE 16384

/* Direct-mapped by page number. */
struct cached_page {
    uint64_t start;    /* All ones if empty. */
    uint64_t distance; /* From the guest's page to the copy. */
};

/* A page of code that this burst has read. Direct-mapped by page number. */
struct cached_code_page {
    uint64_t start; /* All ones if empty. */
    uint64_t hash;  /* Of its bytes. */
};

/*
 * Direct-mapped by the low bits of the key, which is the guest's address plus the hash of its page.
 * So an entry serves any later burst that finds the same code there, and no other.
 */
struct cached_block {
    uint64_t key;
    const uint8_t *code; /* Null if empty. */
};

/* Follows a call of the branch routine. A kind of zero goes on without logging a branch. */
struct branch_site {
    uint64_t from;
    uint32_t kind;
    uint32_t length;
    uint64_t instructions; /* Since the start of the block. */
};

struct machine {
    /* Up to the guest's rsp, translated code reaches these with a one-byte displacement. */
    uint64_t address; /* The argument and the result of the routines. */
    uint64_t spills[2];
    void (*read)(void);
    void (*write)(void);
    void (*branch)(void);
    void (*leave)(void);
    uint64_t fs_base;
    uint64_t gs_base;
    uint32_t last_byte; /* The size of the access, less one. */
    uint32_t exit;
    uint64_t gprs[16]; /* Only rsp is current while translated code runs. */

    uint64_t flags;
    const uint8_t *resume; /* The translated code to go on with. */
    uint64_t host_stack;
    struct pk_taken *log;
    struct pk_taken *log_end;
    int64_t work_left;   /* In instructions. */
    uint64_t components; /* Those of COPIED_COMPONENTS that this processor has. */
    alignas(16) struct cached_page readable[PAGE_CACHE_SIZE];
    struct cached_page writable[PAGE_CACHE_SIZE];
    struct cached_code_page runnable[PAGE_CACHE_SIZE];
    struct cached_block blocks[BLOCK_CACHE_SIZE];
    alignas(64) uint8_t state[COPIED_STATE_SIZE];
};

static inline size_t page_cache_slot(uint64_t address) {
    return address / PK_PAGE_SIZE % PAGE_CACHE_SIZE;
}

/*
 * Runs from `machine->resume` until the code leaves. 128 bytes below the machine must be free. The
 * guest's x87 state and MXCSR stay loaded afterwards.
 */
void pk_machine_enter(struct machine *machine);

/* For translated code only. */
void pk_machine_read(void);
void pk_machine_write(void);
void pk_machine_branch(void);
void pk_machine_leave(void);

/* Where a fault handler sends translated code, with rsp at the machine. */
void pk_machine_abandon(void);

#endif

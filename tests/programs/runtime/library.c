/* A shared library for actions.c. UNIT names the function whose entries measure its work. */
static volatile int sink;

__attribute__((noinline)) static void UNIT(void) { sink++; }
static void (*volatile step)(void) = UNIT;

void library_work(long count) {
    while (count--)
        step();
}

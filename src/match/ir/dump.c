#include "match/ir/dump.h"

void pk_ir_dump_deinit(struct pk_ir_dump *dump) {
    pk_vector_deinit(&dump->modules);
    pk_vector_deinit(&dump->symbols);
    pk_vector_deinit(&dump->functions);
    pk_vector_deinit(&dump->blocks);
    pk_vector_deinit(&dump->edges);
    pk_vector_deinit(&dump->calls);
    pk_vector_deinit(&dump->points);
    pk_arena_deinit(&dump->text);
    *dump = (struct pk_ir_dump){0};
}

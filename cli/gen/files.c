#include "cli/gen/files.h"

struct pk_error *take_gen_inputs(const struct invocation *invocation, const struct gen_files *files,
                                 const struct string_list *paths, struct gen_lists *lists,
                                 struct pk_gen_inputs *inputs) {
    PK_TRY(parse_process_ids(&files->pids, &lists->pids));
    for (size_t i = 0; i < paths->count; i++)
        PK_TRY(pk_vector_push(&lists->inputs, (struct pk_input){paths->items[i], 1}));
    *inputs = files->library;
    inputs->items = lists->inputs.items;
    inputs->count = lists->inputs.count;
    inputs->events.pids = lists->pids.items;
    inputs->events.pid_count = lists->pids.count;
    inputs->events.reporter = invocation->reporter;
    return NULL;
}

void gen_lists_deinit(struct gen_lists *lists) {
    pk_vector_deinit(&lists->inputs);
    pk_vector_deinit(&lists->pids);
}

#include "cli/process_ids.h"

#include "base/number.h"

struct pk_error *parse_process_ids(const struct string_list *values, struct process_ids *ids) {
    for (size_t i = 0; i < values->count; i++) {
        struct pk_str rest = pk_str_of(values->items[i]), word;
        for (bool has_more = true; has_more;) {
            has_more = pk_str_split(rest, ',', &word, &rest);
            uint64_t id;
            if (!pk_parse_literal(word, &id) || id > INT32_MAX)
                return usage_error("`pgrep -d, NAME` lists the IDs of a program's processes",
                                   "--pid: '%.*s' is not a process ID", PK_STR_ARG(word));
            PK_TRY(pk_vector_push(ids, (uint32_t)id));
        }
    }
    return NULL;
}

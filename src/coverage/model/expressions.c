#include "coverage/model/expressions.h"

/* A difference on the way may be below zero, or a sum above 64 bits, though the result is not. */
__extension__ typedef unsigned __int128 wide_count;

/* The operator is in the reference, so what is remembered is the value of each operand. */
struct pk_cov_expression {
    wide_count values[2];
    uint64_t operands[2];
    unsigned known; /* How many of the values. */
    bool is_pending;
};

struct pk_error *pk_cov_read_expressions(struct pk_cov_expressions *expressions,
                                         struct pk_cursor *cursor,
                                         const struct pk_cov_counts *counts) {
    expressions->counts = counts;
    expressions->uses_counters = expressions->lacks_counter = false;
    expressions->has_negative_count = expressions->is_damaged = false;
    expressions->rows.count = expressions->pending.count = 0;
    const uint64_t count = pk_read_uleb128(cursor);
    if (count && pk_cursor_has(cursor, count, 2)) {
        PK_TRY(pk_vector_reserve(&expressions->rows, count));
        PK_TRY(pk_vector_reserve(&expressions->pending, count));
        for (size_t i = 0; i < count; i++) {
            struct pk_cov_expression *const row = &expressions->rows.items[i];
            row->operands[0] = pk_read_uleb128(cursor);
            row->operands[1] = pk_read_uleb128(cursor);
            row->known = 0;
            row->is_pending = false;
        }
        expressions->rows.count = count;
    }
    return pk_cursor_check(cursor, "a function's counter expressions");
}

/* False if it is an expression whose operands come first. It has then been made pending. */
static bool try_value(struct pk_cov_expressions *expressions, uint64_t reference,
                      wide_count *value) {
    const enum pk_cov_tag tag = pk_cov_tag_of(reference);
    const uint64_t index = reference >> PK_COV_TAG_BITS;
    if (tag == PK_COV_TAG_ZERO || tag == PK_COV_TAG_COUNTER) {
        *value = pk_cov_evaluate(expressions, reference);
        return true;
    }
    if (index >= expressions->rows.count || expressions->rows.items[index].is_pending) {
        expressions->is_damaged = true;
        *value = 0;
        return true;
    }
    struct pk_cov_expression *const row = &expressions->rows.items[index];
    if (row->known < 2) {
        row->is_pending = true;
        expressions->pending.items[expressions->pending.count++] = (uint32_t)index;
        return false;
    }
    *value =
        tag == PK_COV_TAG_ADD ? row->values[0] + row->values[1] : row->values[0] - row->values[1];
    return true;
}

/* A switch makes a chain as long as its cases, so this keeps a stack of its own. */
static void settle_pending(struct pk_cov_expressions *expressions) {
    while (expressions->pending.count) {
        struct pk_cov_expression *const row =
            &expressions->rows.items[expressions->pending.items[expressions->pending.count - 1]];
        if (row->known == 2) {
            row->is_pending = false;
            expressions->pending.count--;
        } else if (try_value(expressions, row->operands[row->known], &row->values[row->known])) {
            row->known++;
        }
    }
}

uint64_t pk_cov_evaluate_expression(struct pk_cov_expressions *expressions, uint64_t reference) {
    enum { SIGN_BIT = 127 };
    wide_count value;
    while (!try_value(expressions, reference, &value))
        settle_pending(expressions);
    if (value >> SIGN_BIT) {
        expressions->has_negative_count = true;
        return 0;
    }
    return value > UINT64_MAX ? UINT64_MAX : (uint64_t)value;
}

void pk_cov_expressions_deinit(struct pk_cov_expressions *expressions) {
    pk_vector_deinit(&expressions->rows);
    pk_vector_deinit(&expressions->pending);
}

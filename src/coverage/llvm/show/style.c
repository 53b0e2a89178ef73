#include "coverage/llvm/show/style.h"

#include <inttypes.h>

struct pk_llvm_short_count pk_llvm_shorten(uint64_t count) {
    enum { DIGITS = 3, FIRST_WITH_UNIT = 1000 };
    unsigned dropped = 0;
    for (; count >= FIRST_WITH_UNIT; dropped++)
        count /= 10;
    struct pk_llvm_short_count result = {0};
    if (count >= 100)
        result.text[result.size++] = (char)('0' + count / 100);
    if (dropped % DIGITS == 1)
        result.text[result.size++] = '.';
    if (count >= 10)
        result.text[result.size++] = (char)('0' + count / 10 % 10);
    if (dropped % DIGITS == 2)
        result.text[result.size++] = '.';
    result.text[result.size++] = (char)('0' + count % 10);
    if (dropped)
        result.text[result.size++] = "kMGTPE"[(dropped - 1) / DIGITS];
    return result;
}

bool pk_llvm_has_region_counts(const struct pk_llvm_look *look, const struct pk_cov_lines *line) {
    for (size_t i = 0; look->has_region_counts && i + 1 < line->segment_count; i++)
        if (line->segments[i].has_count && pk_llvm_stands_out(line, &line->segments[i]))
            return true;
    return false;
}

void pk_llvm_write_outcomes(const struct pk_llvm_pen *pen, const struct pk_cov_branch *branch,
                            pk_llvm_outcome_fn *write) {
    if (branch->is_folded[true] && branch->is_folded[false]) {
        pk_write_text(pen->out, ": [Folded - Ignored]\n");
        return;
    }
    for (unsigned outcome = 2; outcome--;) {
        pk_write_text(pen->out, outcome ? ": [" : ", ");
        if (branch->is_folded[outcome])
            pk_write_text(pen->out, "Folded");
        else
            write(pen, branch, outcome);
    }
    pk_write_text(pen->out, "]\n");
}

double pk_llvm_branch_percent(const struct pk_cov_branch *branch, bool outcome) {
    const double total = (double)branch->counts[true] + (double)branch->counts[false];
    return total > 0 ? 100 * (double)branch->counts[outcome] / total : 0;
}

struct vector_table {
    const struct pk_llvm_pen *pen;
    void (*begin_line)(const struct pk_llvm_pen *pen);
    const struct pk_cov_function *function;
    const struct pk_cov_decision *decision;
    const struct pk_cov_condition *conditions;
};

static struct pk_writer *new_line(const struct vector_table *table) {
    if (table->begin_line)
        table->begin_line(table->pen);
    return table->pen->out;
}

static void write_conditions(const struct vector_table *table) {
    const uint32_t count = table->decision->condition_count;
    pk_write_format(new_line(table), "  Number of Conditions: %" PRIu32 "\n", count);
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t start = table->function->branches.items[table->conditions[i].branch].start;
        pk_write_format(new_line(table),
                        "     Condition C%" PRIu32 " --> (%" PRIu32 ":%" PRIu32 ")\n", i + 1,
                        pk_cov_line(start), pk_cov_column(start));
    }
}

static void write_vectors(const struct vector_table *table) {
    const struct pk_cov_decision *const decision = table->decision;
    pk_write_text(new_line(table), "  Executed MC/DC Test Vectors:\n");
    pk_write_char(new_line(table), '\n');
    struct pk_writer *const out = new_line(table);
    pk_write_text(out, "     ");
    for (uint32_t i = 0; decision->vector_count && i < decision->condition_count; i++)
        pk_write_format(out, "%sC%" PRIu32, i ? ", " : "", i + 1);
    pk_write_text(out, decision->vector_count ? "    Result\n" : "None.\n");
    for (uint32_t vector = 0; vector < decision->vector_count; vector++) {
        const uint8_t *const truths = pk_cov_test_vector(table->function, decision, vector);
        pk_write_format(new_line(table), "  %" PRIu32 " { ", vector + 1);
        for (uint32_t i = 0; i < decision->condition_count; i++) {
            pk_write_text(out, i ? ",  " : "");
            pk_write_char(out, table->conditions[i].is_folded ? (char)'C' : "FT-"[truths[i]]);
        }
        pk_write_format(out, "  = %c      }\n", vector < decision->false_vector_count ? 'F' : 'T');
    }
}

static void write_pairs(const struct vector_table *table) {
    for (uint32_t i = 0; i < table->decision->condition_count; i++) {
        const struct pk_cov_condition *const condition = &table->conditions[i];
        struct pk_writer *const out = new_line(table);
        pk_write_format(out, "  C%" PRIu32 "-Pair: ", i + 1);
        if (condition->is_folded)
            pk_write_text(out, "constant folded\n");
        else if (condition->pair[0])
            pk_write_format(out, "covered: (%" PRIu32 ",%" PRIu32 ")\n", condition->pair[0],
                            condition->pair[1]);
        else
            pk_write_text(out, "not covered\n");
    }
}

double pk_llvm_write_test_vectors(const struct pk_llvm_pen *pen, struct pk_llvm_item decision,
                                  void (*begin_line)(const struct pk_llvm_pen *pen)) {
    const struct pk_cov_function *const function = &decision.instance->decoded;
    const struct vector_table table = {pen, begin_line, function, pk_llvm_decision_of(decision),
                                       function->conditions.items +
                                           pk_llvm_decision_of(decision)->first_condition};
    pk_write_char(new_line(&table), '\n');
    write_conditions(&table);
    pk_write_char(new_line(&table), '\n');
    write_vectors(&table);
    pk_write_char(new_line(&table), '\n');
    write_pairs(&table);
    uint32_t covered = 0, total = 0;
    pk_llvm_tally_decision(function, table.decision, &covered, &total);
    /* llvm-cov holds it in single precision, which can change the last digit. */
    return (float)pk_llvm_percent(covered, total);
}

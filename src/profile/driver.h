/*
 * Takes a merge's inputs through a kind's steps. The driver opens the inputs, skips those that are
 * empty or cannot be used, gives their warnings in input order, counts the losses and shows
 * progress. The kind chooses one of two schedules, by whether its sums depend on their order.
 */
#ifndef PK_PROFILE_DRIVER_H
#define PK_PROFILE_DRIVER_H

#include "profile/merge_job.h"

/* One input on its way in. It is not empty. */
struct pk_intake {
    const struct pk_input *input;
    size_t number;
    struct pk_file file; /* A step may take it over. */
    const struct pk_format *format;
    struct pk_reporter reporter; /* Holds warnings back until the input's turn. */
    unsigned worker;
    unsigned threads; /* That may work on it, its own included: a share of those that are idle. */
    bool is_leading;  /* No earlier input was usable. It is added alone; later ones must fit it. */

    /* These are set by the step. */
    struct pk_partial_loss loss; /* The driver fills in its path. */
    bool sets_no_standard;       /* It has no functions, so the next input leads too. */
    bool spoils_sum;             /* It failed after a part of it had been added. */
};

/* For sums that are the same in any order. After the leading input, threads add side by side. */
struct pk_unordered_steps {
    unsigned workers;
    struct pk_error *(*add)(void *sum, struct pk_intake *intake);
    /* Empties a spoiled sum, to be made again without the input. If null, the merge fails. */
    void (*clear)(void *sum);
};

/* Threads read inputs into slots, and one adds the slots in input order. */
struct pk_ordered_steps {
    size_t most_readers;
    size_t slot_size;
    struct pk_error *(*read)(const void *sum, struct pk_intake *intake, void *slot);
    /* Fails if the input does not fit the sum so far. It is then skipped. */
    struct pk_error *(*check)(const void *sum, size_t number, const void *slot);
    /* It may warn, and add to the losses, directly. An error ends the merge. */
    struct pk_error *(*add)(void *sum, size_t number, void *slot);
    void (*release)(void *slot);
};

/*
 * Both fill `losses`, and fail if the job's policy does not allow them. The kind adds what it loses
 * later, and ends with pk_losses_judge().
 */
PK_NODISCARD struct pk_error *pk_add_in_any_order(const struct pk_merge_job *job,
                                                  const struct pk_unordered_steps *steps, void *sum,
                                                  struct pk_losses *losses);
PK_NODISCARD struct pk_error *pk_add_in_order(const struct pk_merge_job *job,
                                              const struct pk_ordered_steps *steps, void *sum,
                                              struct pk_losses *losses);

#endif

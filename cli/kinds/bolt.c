/* The options of merge, show and overlap for BOLT profiles. */
#include "bolt/kind.h"
#include "cli/kinds/kinds.h"

#define TITLE "BOLT profiles"

static const struct option merge_table[] = {{0}};

static struct pk_error *run_merge(const struct kind_call *call, const void *values) {
    if (call->encoding != PK_ENCODING_DEFAULT && call->encoding != PK_ENCODING_TEXT)
        return usage_error("leave out --binary and --extbinary", "BOLT profiles are always text");
    struct kind_call as_text = *call;
    as_text.encoding = PK_ENCODING_TEXT;
    return merge_to_output(&as_text, values, NULL);
}

#define FIELD(name) STORED_IN(struct pk_bolt_show_options, name)

static const struct option show_table[] = {
    {"topn", "List this many of the hottest functions and edges (default: 10)", FIELD(top)},
    {"all-functions", "List every function", FIELD(shows_all_functions)},
    {"counts", "List every edge", FIELD(shows_counts)},
    {0},
};

static const struct option overlap_table[] = {
    {"topn", "List this many of the functions where the base loses most (default: 10)",
     STORED_IN(struct pk_bolt_overlap_options, top)},
    {0},
};

static const struct pk_bolt_overlap_options overlap_defaults = {PK_BOLT_USUAL_TOP};

const struct kind_options bolt_options = {
    &pk_bolt_kind,
    {[KIND_MERGE] = {{TITLE, merge_table}, run_merge},
     [KIND_SHOW] = {{TITLE, show_table, sizeof(struct pk_bolt_show_options)}},
     [KIND_OVERLAP] = {{TITLE, overlap_table, sizeof overlap_defaults, &overlap_defaults}}}};

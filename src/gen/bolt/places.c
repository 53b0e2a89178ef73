#include "gen/bolt/places.h"

struct pk_error *pk_bolt_place(struct pk_fdata *profile, const struct pk_image *image,
                               uint64_t address, struct pk_fdata_place *place) {
    const uint32_t number = pk_image_fragment_at(image, address);
    if (number == PK_NONE)
        return pk_fdata_place(profile, (struct pk_str){0}, 0, place);
    const struct pk_fragment *const fragment = &image->fragments.items[number];
    return pk_fdata_place(profile, fragment->name, address - fragment->address, place);
}

bool pk_bolt_address(const struct pk_fdata *profile, const struct pk_image *image,
                     struct pk_fdata_place place, uint64_t *address) {
    uint64_t start;
    if (!place.is_symbol || !pk_image_find(image, pk_fdata_name(profile, place), &start))
        return false;
    const uint32_t fragment = pk_image_fragment_at(image, start);
    *address = start + place.offset;
    return fragment != PK_NONE && pk_image_fragment_at(image, *address) == fragment;
}

struct pk_error *pk_bolt_add_branch(struct pk_fdata *profile, const struct pk_image *image,
                                    uint64_t from, uint64_t to, uint64_t count,
                                    uint64_t mispredicted) {
    struct pk_fdata_record record = {.count = count, .mispredicted = mispredicted};
    PK_TRY(pk_bolt_place(profile, image, from, &record.from));
    PK_TRY(pk_bolt_place(profile, image, to, &record.to));
    return record.from.is_symbol || record.to.is_symbol ? pk_fdata_add(&profile->code, &record)
                                                        : NULL;
}

struct pk_error *pk_bolt_add_edge(struct pk_fdata *profile, const struct pk_image *image,
                                  const struct pk_cfg *graph, uint32_t edge, uint64_t count) {
    const struct pk_cfg_edge *const counted = &graph->edges.items[edge];
    if (!count || counted->is_hidden)
        return NULL;
    return pk_bolt_add_branch(profile, image, counted->source,
                              graph->blocks.items[counted->to].address, count, 0);
}

#include "runtime/hosted/tail.h"

#include <errno.h>

#include "runtime/hosted/output.h"

static size_t offset_of(const struct pk_rt_segment *segment, const uint8_t *part) {
    return (size_t)(part - segment->header);
}

static const uint8_t *last_block_of(struct pk_rt_span blocks) {
    for (size_t size; (size = pk_load32(blocks.data, false)) && size < blocks.size;)
        blocks = pk_rt_skip(blocks, size);
    return blocks.data;
}

/* Where the padding before the tail starts. */
static size_t counts_end(const struct pk_rt_segment *segment) {
    const struct pk_rt_profile *const profile = &segment->profile;
    const struct pk_rt_span last = profile->fields->bitmap ? profile->bitmap : profile->counters;
    return offset_of(segment, last.data) + last.size;
}

int pk_rt_tail_init(struct pk_rt_tail *tail, const struct pk_rt_segment *segment,
                    const struct pk_rt_values *values) {
    const struct pk_rt_profile *const profile = &segment->profile;
    size_t budget = SIZE_MAX;
    const size_t names_size = pk_rt_names_size(profile);
    *tail = (struct pk_rt_tail){.size = names_size + pk_rt_choose_all_values(values, &budget)};
    if (!(tail->memory = pk_rt_get_memory(tail->size)).data)
        return ENOMEM;
    struct pk_rt_span rest = {tail->memory.data, tail->size};
    const struct pk_value_sink sink = pk_rt_memory_sink(&rest);
    pk_rt_write_names(profile, &sink);
    const struct pk_rt_span blocks = rest;
    pk_rt_write_values(values, &sink);
    tail->last_block = (size_t)(last_block_of(blocks) - tail->memory.data);

    const size_t old_end = offset_of(segment, profile->values.data) + profile->values.size;
    tail->home = pk_rt_round_up(counts_end(segment), pk_rt_page_size());
    tail->away = tail->home + tail->size > old_end ? tail->home + tail->size : old_end;
    tail->end = tail->away + tail->size;
    return tail->end - tail->home > UINT32_MAX ? EOVERFLOW : 0;
}

static int end_block_at(int fd, const struct pk_rt_segment *segment, size_t block, size_t end) {
    const uint32_t size = (uint32_t)(end - block);
    return pk_rt_write_at(fd, &size, sizeof size, segment->start + block);
}

/* Where the header has the size of the padding before the tail. */
static size_t padding_word(const struct pk_rt_profile *profile) {
    const enum pk_raw_word wanted =
        profile->fields->bitmap ? PK_RAW_PADDING_AFTER_BITMAP : PK_RAW_PADDING_AFTER_COUNTERS;
    size_t word = 0;
    while (profile->layout->words[word] != wanted)
        word++;
    return word * sizeof(uint64_t);
}

static int point_header_at(int fd, const struct pk_rt_segment *segment, size_t tail_offset) {
    const uint64_t padding = tail_offset - counts_end(segment);
    return pk_rt_write_at(fd, &padding, sizeof padding,
                          segment->start + padding_word(&segment->profile));
}

int pk_rt_tail_hide_away(const struct pk_rt_tail *tail, int fd,
                         const struct pk_rt_segment *segment) {
    const size_t old_last = offset_of(segment, last_block_of(segment->profile.values));
    PK_RT_TRY(end_block_at(fd, segment, old_last, tail->end));
    return pk_rt_write_at(fd, tail->memory.data, tail->size, segment->start + tail->away);
}

void pk_rt_tail_publish(const struct pk_rt_tail *tail, struct pk_rt_change *change,
                        const struct pk_rt_segment *segment) {
    uint8_t *const word = segment->header + padding_word(&segment->profile);
    pk_store64(pk_rt_change_add(change, word, sizeof(uint64_t)), tail->away - counts_end(segment),
               false);
}

int pk_rt_tail_bring_home(const struct pk_rt_tail *tail, int fd,
                          const struct pk_rt_segment *segment) {
    const size_t last = tail->home + tail->last_block, end = tail->home + tail->size;
    PK_RT_TRY(pk_rt_write_at(fd, tail->memory.data, tail->size, segment->start + tail->home));
    PK_RT_TRY(end_block_at(fd, segment, last, tail->end));
    PK_RT_TRY(point_header_at(fd, segment, tail->home));
    struct pk_rt_output output = {fd, segment->start + end};
    const struct pk_value_sink sink = pk_rt_output_sink(&output);
    pk_rt_write_zeros(&sink, tail->end - end);
    PK_RT_TRY(pk_rt_output_flush(&output));
    return end_block_at(fd, segment, last, end);
}

void pk_rt_tail_deinit(struct pk_rt_tail *tail) { pk_rt_put_memory(tail->memory); }

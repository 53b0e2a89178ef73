/* Writing a raw profile, as a stream of bytes. */
#ifndef PK_RUNTIME_WRITER_H
#define PK_RUNTIME_WRITER_H

#include "runtime/core/values.h"

/* Where the parts lie, in bytes from the header. The tail is the names and all that follows. */
struct pk_rt_plan {
    size_t records, counters, bitmap, tail;
};

/* Leaves at least `gap` bytes before the counters. Counters, bitmap and tail are aligned. */
struct pk_rt_plan pk_rt_plan_for(const struct pk_rt_profile *profile, size_t alignment, size_t gap);

/* The size of the tail, but for its value blocks. */
size_t pk_rt_names_size(const struct pk_rt_profile *profile);

/* The parts, in order. The records and their padding go between the first two. */
bool pk_rt_write_header(const struct pk_rt_profile *profile, struct pk_rt_plan plan,
                        const struct pk_value_sink *sink);
bool pk_rt_write_counts(const struct pk_rt_profile *profile, struct pk_rt_plan plan,
                        const struct pk_value_sink *sink);
bool pk_rt_write_names(const struct pk_rt_profile *profile, const struct pk_value_sink *sink);

/* All of those. */
bool pk_rt_write_without_values(const struct pk_rt_profile *profile, struct pk_rt_plan plan,
                                const struct pk_value_sink *sink);

/* Writes the blocks as chosen. */
bool pk_rt_write_values(const struct pk_rt_values *values, const struct pk_value_sink *sink);

/* A whole profile with the least padding, and its size but for the value blocks. */
bool pk_rt_write_profile(const struct pk_rt_values *values, const struct pk_value_sink *sink);
size_t pk_rt_size_without_values(const struct pk_rt_profile *profile);

bool pk_rt_write_zeros(const struct pk_value_sink *sink, size_t count);

/* A sink that fills `*rest`, shortening it, and fails rather than pass its end. */
struct pk_value_sink pk_rt_memory_sink(struct pk_rt_span *rest);

#endif

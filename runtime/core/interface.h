/*
 * The names that the runtime shares with the compiler and the program, which are compiler-rt's.
 * docs/runtime.md says what the calls do. Those that return int give zero for success.
 */
#ifndef PK_RUNTIME_INTERFACE_H
#define PK_RUNTIME_INTERFACE_H

#include "runtime/core/platform.h"

#if PK_RT_IS_HOSTED
#include <stdio.h>
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier) */
#pragma GCC visibility push(hidden)

/* Clang defines this, except with plain front-end instrumentation. Then the link does. */
extern const uint64_t __llvm_profile_raw_version;
/* Clang defines this for -fprofile-generate, and when either flag is given a path. */
extern const char __llvm_profile_filename[] __attribute__((weak));
/* The link refers to this, to have the runtime start itself. */
extern const int __llvm_profile_runtime;

/* Called by instrumented code. */
void __llvm_profile_instrument_target(uint64_t value, void *record, uint32_t site);
void __llvm_profile_instrument_target_value(uint64_t value, void *record, uint32_t site,
                                            uint64_t count);
void __llvm_profile_instrument_memop(uint64_t size, void *record, uint32_t site);
void __llvm_profile_set_timestamp(uint8_t *stamp);

void __llvm_profile_reset_counters(void);

uint64_t __llvm_profile_get_size_for_buffer(void);
int __llvm_profile_write_buffer(char *buffer);
int __llvm_profile_check_compatibility(const char *buffer, uint64_t size);
int __llvm_profile_merge_from_buffer(const char *buffer, uint64_t size);

uint64_t __llvm_profile_get_magic(void);
uint64_t __llvm_profile_get_version(void);
size_t __llvm_profile_counter_entry_size(void);
uint8_t __llvm_profile_get_num_padding_bytes(uint64_t size);

void *__llvm_profile_begin_data(void), *__llvm_profile_end_data(void);
void *__llvm_profile_begin_counters(void), *__llvm_profile_end_counters(void);
void *__llvm_profile_begin_bitmap(void), *__llvm_profile_end_bitmap(void);
void *__llvm_profile_begin_names(void), *__llvm_profile_end_names(void);
void *__llvm_profile_begin_vnodes(void), *__llvm_profile_end_vnodes(void);
void *__llvm_profile_begin_vtables(void), *__llvm_profile_end_vtables(void);
void *__llvm_profile_begin_vtabnames(void), *__llvm_profile_end_vtabnames(void);

uint64_t __llvm_profile_get_data_size(const char *begin, const char *end);
uint64_t __llvm_profile_get_num_data(const char *begin, const char *end);
uint64_t __llvm_profile_get_counters_size(const char *begin, const char *end);
uint64_t __llvm_profile_get_num_counters(const char *begin, const char *end);
uint64_t __llvm_profile_get_num_bitmap_bytes(const char *begin, const char *end);
uint64_t __llvm_profile_get_name_size(const char *begin, const char *end);
uint64_t __llvm_profile_get_vtable_section_size(const char *begin, const char *end);
uint64_t __llvm_profile_get_num_vtable(const char *begin, const char *end);

#if PK_RT_IS_HOSTED
int profkit_start(void); /* The next call, by a name that only this runtime has. */
void __llvm_profile_initialize(void);
void __llvm_profile_initialize_file(void);
int __llvm_profile_register_write_file_atexit(void);
int __llvm_profile_write_file(void);
int __llvm_profile_dump(void);
void __llvm_profile_set_dumped(void);
void __llvm_profile_set_filename(const char *pattern);
int __llvm_profile_set_file_object(FILE *stream, int merges);
const char *__llvm_profile_get_filename(void);
const char *__llvm_profile_get_path_prefix(void);
int __llvm_profile_is_continuous_mode_enabled(void);
void __llvm_profile_set_dir_mode(unsigned mode);
unsigned __llvm_profile_get_dir_mode(void);
#endif

/*
 * The link flags divert three calls with --wrap. An archive earlier on the line that has
 * compiler-rt's definitions, as a Rust static library does, is then never asked for them.
 */
#define PK_RT_TAKE_WRAPPED(name) extern __typeof__(name) __wrap_##name __attribute__((alias(#name)))

#pragma GCC visibility pop
/* NOLINTEND(bugprone-reserved-identifier) */

#endif

/* System calls that bypass libc. They leave errno alone, are no cancellation points, and cannot be intercepted by a
 * sanitizer or a preloaded library that has not started yet. Signal-safe. */
#pragma once

#include "core/base/cursor.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

/* The smallest page of any supported CPU. */
enum {
    SMALL_PAGE = 4096
};

/* SYSCALL(getpid), SYSCALL(close, fd). Gives -errno on failure. */
#define SYSCALL(...) SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYSCALL_PADDED(name, a, b, c, d, e, f, ...)                                                                    \
    system_call((long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f), SYS_##name)

/* Each CPU's folder in arch/ defines it. */
long system_call(long a, long b, long c, long d, long e, long f, long number);

/* As mmap from offset 0, but NULL on failure. */
void *system_map(uintptr_t address, size_t size, int protection, int flags, int fd);
/* Zeroed private memory that costs nothing until it is touched. NULL on failure. */
void *system_allocate(size_t size);
void system_free(void *memory, size_t size);

/* Sleeps while `*word` is `value`, for at most `milliseconds`. May return early. Works across processes. */
void system_wait(_Atomic uint32_t *word, uint32_t value, long milliseconds);
void system_wake(_Atomic uint32_t *word);
uint64_t system_milliseconds(void);

bool system_is_readable(uintptr_t address);
/* The pages of at least `limit` of these bytes, up to the first whose rights the program has taken away. */
struct cursor system_readable_part(struct cursor bytes, size_t limit);
/* Terminates what it read. False if the link is missing or does not fit. */
bool system_read_link(const char *path, char *target, size_t capacity);
bool system_has_never_had_threads(void);
/* How many threads this process has; 0 if that cannot be told. */
unsigned system_thread_count(void);

/* What is particular to the names of glibc's functions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Its headers turn calls of one function into calls of another, as with open and open64, or read and __read_chk. This
 * is a hash that such names share. */
uint64_t libc_family_of(const char *name);

/* Whether nothing may stand at that function's entry in libc. */
bool libc_must_stay_unpatched(const char *name);

/* Whether malloc calls it, in a state in which the override could not allocate. */
bool libc_allocator_calls(const char *name);

/* What is particular to the names of glibc's functions. */
#pragma once

#include <stdbool.h>

/* Whether its headers turn calls of one into calls of the other, as with open and open64, or read and __read_chk. */
bool libc_is_variant(const char *name, const char *other);

/* Whether nothing may stand at that function's entry in libc. */
bool libc_must_stay_unpatched(const char *name);

/* Whether malloc calls it, in a state in which the override could not allocate. */
bool libc_allocator_calls(const char *name);

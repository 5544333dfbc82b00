/* Finds the name that a user may have meant. */
#pragma once

#include <stddef.h>

/* Lower is nearer; SIZE_MAX if it is too far to offer. Case, and a pattern's special characters, do not count. A name
 * that holds all of `typed` is near too. */
size_t near_text_distance(const char *typed, const char *name);

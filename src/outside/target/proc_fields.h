/* Reads values out of the text of files in /proc. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The rest of the first line of `text` that begins with `label`, less leading blanks. NULL if `text` is, or has none.
 */
const char *proc_field(const char *text, const char *label);
/* The number that `text` begins with; `otherwise` for NULL, "max" or "unlimited". */
uint64_t proc_number(const char *text, uint64_t otherwise);

/* A set in a `status` file, such as "SigCgt:"; and whether it has the signal. */
uint64_t proc_signals(const char *status, const char *label);
bool proc_has_signal(const char *status, const char *label, int signal);

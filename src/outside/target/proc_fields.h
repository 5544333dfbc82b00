/* Reads values out of the text of files in /proc. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The rest of the first line of `text` that begins with `label`, less leading blanks. NULL if `text` is, or has none.
 */
const char *proc_field(const char *text, const char *label);
/* The number that `text` begins with; `otherwise` for NULL, "max" or "unlimited". */
uint64_t proc_number(const char *text, uint64_t otherwise);

/* A set of signals or capabilities in a `status` file, such as "SigCgt:"; and whether it has the signal. */
uint64_t proc_set(const char *status, const char *label);
bool proc_has_signal(const char *status, const char *label, int signal);

enum {
    PROC_MAX_NAMESPACES = 33
};

/* The ids in a field such as "NSpid:", from the namespace of /proc inward, and their count. */
size_t proc_pids(const char *field, int pids[PROC_MAX_NAMESPACES]);
/* The last of them, which the task calls itself; or 0. */
int proc_inner_pid(const char *field);

/* As proc(5) numbers them. */
enum stat_field {
    STAT_STATE = 3,
    STAT_FLAGS = 9,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15
};

/* Of a `stat` file; 0 if that is NULL, or too short. */
uint64_t proc_stat_number(const char *stat, enum stat_field field);
/* By a signal, not by a tracer. */
bool proc_stat_is_stopped(const char *stat);

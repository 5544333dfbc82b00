/* Remembers that the machine was short of memory or descriptors, or could not read its disk. Much code takes a file
 * that does not open for one that is absent, and goes on without it. So whoever hands a result to the user asks here
 * whether it can be trusted. Any thread may call these. */
#pragma once

#include <grapnel/error.h>

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>

/* Any other errno value is ignored. Keeps errno. */
void shortage_note(int number);

/* The result of a call that gives -1 and sets errno when it fails. */
#define NOTED(call)                                                                                                    \
    ({                                                                                                                 \
        __auto_type noted = (call);                                                                                    \
        if (noted == -1)                                                                                               \
            shortage_note(errno);                                                                                      \
        noted;                                                                                                         \
    })

/* Set around a library that crashes when an allocation fails. The command then ends with the error instead. */
extern _Thread_local bool shortage_would_crash;

/* A mark is of the calling thread, so that one handle does not fail for another. 0 is the start of the whole process.
 */
uint64_t shortage_mark(void);
/* The errno value of the latest one after `mark`, or 0. */
int shortage_since(uint64_t mark);
/* The same, for a handle: what it left out stays out, so `*kept` stays set. */
int shortage_keep(int *kept, uint64_t mark);
/* GRAPNEL_OK if `number` is 0. */
enum grapnel_status shortage_status(int number, struct grapnel_error *error);

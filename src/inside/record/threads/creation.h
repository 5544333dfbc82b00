/* Follows a thread from pthread_create to its finish. */
#pragma once

#include <grapnel/error.h>

#include <pthread.h>

typedef int create_function(pthread_t *handle, const pthread_attr_t *attributes, void *(*routine)(void *),
                            void *argument);

enum grapnel_status creation_start(struct grapnel_error *error);

/* Replaces libc's own pthread_create, which every thread that libc starts goes through. */
create_function tracked_create;
extern create_function *next_create;

/* Goes before that. A process may have two trackers, the agent's and a program's own, and the second to be called would
 * otherwise take the first for the creator. */
create_function tracked_first_create;
extern create_function *next_first_create;

/* Replaces a pthread_create that stands in front of libc's, such as a sanitizer's. That one hands libc its own start
 * routine, so the program's is noted here first. */
create_function tracked_outer_create;
extern create_function *next_outer_create;

/* Call after the default attributes have changed. */
void creation_note_defaults(const pthread_attr_t *attributes);

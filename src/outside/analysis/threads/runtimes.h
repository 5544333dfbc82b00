/* Tells the user's code from that of the runtimes under it. */
#pragma once

#include "outside/analysis/threads/result.h"

#define GO_RUNTIME "Go"

/* The runtime that a named site's threads belong to, or NULL if they are the program's. */
const char *runtime_of_site(const struct site *site);

/* The same for a thread with no known creator. `routine` is a frame of `stack`, or NULL. */
const char *runtime_of_found_thread(const struct frame *routine, const struct stack_group *stack, const char *name,
                                    bool is_in_jvm);
/* `stack` may be NULL. */
bool stack_is_of_go_scheduler(const struct stack_group *stack);

/* Whether this is a standard library's own way to start a program or a thread, and so says nothing of the program. */
bool frame_is_plumbing(const struct module *module, const struct grapnel_location *location);

/* The JVM's or CPython's own code. `module` may be NULL. */
bool module_is_interpreter(const struct module *module);
/* Whether its managed stack, if it has one, is Java's. */
bool site_is_java(const struct site *site);
/* Whether it is of the language's standard library. */
bool managed_frame_is_plumbing(const struct site *site, const struct managed_frame *frame);
/* The index of the innermost managed frame that is not, or `managed_depth`. */
size_t site_first_own_managed_frame(const struct site *site);
/* "Java" or "Python" if code in that language led to the site and yet no stack of it was recorded; otherwise NULL. */
const char *site_missing_language(const struct site *site);

/* A shared library of the distribution's. */
bool module_is_system_library(const struct module *module);

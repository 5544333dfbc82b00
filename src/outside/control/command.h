/* Finds the program that a command line names, as a shell would. */
#pragma once

#include "core/image/program.h"

#include <grapnel/error.h>

#include <limits.h>

/* GRAPNEL_NOT_FOUND and GRAPNEL_DENIED are what a shell calls 127 and 126. */
enum grapnel_status command_resolve(const char *name, char path[PATH_MAX], enum program_kind *kind,
                                    struct grapnel_error *error);

/* In a child: becomes the program at `path`, from command_resolve, or gives errno. Signal-safe. */
int command_exec(const char *path, char *const *command, char *const *environment);
/* The error for an exec that failed with `number`. */
enum grapnel_status command_exec_failed(const char *name, int number, struct grapnel_error *error);

struct program_obstacle {
    const char *cause, *remedy;
};

/* Why the agent cannot be loaded into a program of that kind. `cause` is NULL if the kind is no obstacle. */
struct program_obstacle program_obstacle(enum program_kind kind);

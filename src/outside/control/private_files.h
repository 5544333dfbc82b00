/* Finds the agent and the signal witness, which lie at a fixed place relative to the command in any prefix. */
#pragma once

#include <grapnel/error.h>

#include <limits.h>
#include <stdbool.h>

enum grapnel_status private_file_find(const char *name, char path[PATH_MAX], struct grapnel_error *error);

/* The agent, under a path that LD_PRELOAD can hold and that the program can read whoever it becomes. */
struct agent_file {
    char path[PATH_MAX];
    bool is_copy;
};

enum grapnel_status agent_file_prepare(struct agent_file *agent, const char *name, struct grapnel_error *error);
void agent_file_remove(struct agent_file *agent);

/* Finds the functions that a group's hooks name: without a module, the first definition in load order. */
#pragma once

#include "inside/hook/link.h"

/* Sets each link's target, and the function of each that is not an entry hook. */
enum grapnel_status group_resolve(struct grapnel_hook_group *group, struct grapnel_error *error);

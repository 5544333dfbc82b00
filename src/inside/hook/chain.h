/* The order in which the hooks on one function run. A function has two chains: its import hooks lead to its address,
 * and there its entry hooks lead to its own code. */
#pragma once

#include "inside/hook/link.h"

/* How many hooks in all chains choose their callers. */
extern size_t filtered_hook_count;

/* Puts a resolved link in its place, which changes nothing that runs. */
enum grapnel_status chain_insert(struct hook_link *link, struct grapnel_error *error);
void chain_remove(struct hook_link *link);

/* Whether each hook of the link's chain has just one `next` for all its callers. */
enum grapnel_status chain_check(const struct hook_link *link, struct grapnel_error *error);
/* Sets `*next` of each hook in the chain that the link is or was in, and the patch's slot. */
void chain_publish(const struct hook_link *link);

/* The first of `link` and those below it that takes the module at `path`; for a NULL path, that takes every one. */
const struct hook_link *chain_first_for(const struct hook_link *link, const char *path);
/* Of this link alone. */
void chain_set_next(const struct hook_link *link);

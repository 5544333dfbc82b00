/* Makes a profile out of stacks, a frame at a time from the outermost. Starts zeroed. */
#pragma once

#include "outside/analysis/profile.h"
#include "outside/symbols/module_set.h"

struct profile_builder {
    struct profile profile;
    uint32_t node;    /* where the path has got to; set it to 0 to begin another */
    bool has_modules; /* names are `module!function` */
    bool has_failed;  /* for lack of memory */

    struct table frames; /* their indexes plus one, by name and module */
    struct arena arena;
};

/* Borrows `name`. NULL counts as a lack of memory. */
void profile_descend_by_name(struct profile_builder *builder, const char *name);
/* Through its inlined calls too. */
void profile_descend_through(struct profile_builder *builder, const struct frame *frame);

void profile_builder_free(struct profile_builder *builder);

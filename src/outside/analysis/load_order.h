/* The order in which the loader searches a process's modules for a name. */
#pragma once

#include "outside/target/link_map.h"

struct load_order {
    VECTOR(struct target_module *) modules; /* all of the target's; those that the loader does not search come last */
    const struct target_module *program;    /* NULL unless it is linked dynamically */
    struct link_entry links;                /* ready for link_map_next */
    bool *is_placed;                        /* by the module's number in the target */
};

/* Lasts as long as the target's modules. Free it also after a failure. */
enum grapnel_status load_order_read(struct target *target, struct load_order *order, struct grapnel_error *error);
void load_order_free(struct load_order *order);

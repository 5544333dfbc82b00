/* Word of each dlopen, after the new modules are relocated and before their constructors run. */
#pragma once

#include <grapnel/hook.h>

#include <link.h>

enum {
    LOAD_HOOK_CHOICES = 2
};

/* The hook that gives it, in two forms: use the first that can be installed. `on_load` gets the first new module,
 * which the others follow in the loader's list. Needs no lock. */
struct grapnel_hook load_hook(int choice, void (*on_load)(const struct link_map *first));

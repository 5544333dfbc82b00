/* Word of each dlopen, after the new modules are relocated and before their constructors run. */
#pragma once

#include <grapnel/hook.h>

#include <link.h>

enum {
    LOAD_HOOK_CHOICES = 2
};

/* Gets the first new module, which the others follow in the loader's list. */
typedef void load_observer(const struct link_map *first, bool is_in_other_namespace);

/* The hook that gives it, in two forms: use the first that can be installed. Needs no lock. */
struct grapnel_hook load_hook(int choice, load_observer *on_load);

/* The modules that are loaded now will never be told of as new. Only while the process has one thread. */
void loads_note_present(void);

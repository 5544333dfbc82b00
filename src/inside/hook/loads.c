/* dlopen cannot be wrapped, since it reads its return address to find RUNPATH. The debugger's r_brk comes before
 * relocation in some versions of glibc and after it in others, and gdb has its breakpoint there. But since 2.31 the
 * loader runs constructors through _dl_catch_exception, with no exception to catch, and with the new module first among
 * the arguments. Up to 2.36 it imports that function from libc; later it has only its own. */
#include "inside/hook/loads.h"

#include "core/image/own_module.h"
#include "inside/hook/link.h"

static void (*notify)(const struct link_map *first);
static int (*next_catch)(void *exception, void (*operate)(void *), void *arguments);

static int on_catch(void *exception, void (*operate)(void *), void *arguments)
{
    /* dlclose runs destructors in the same way, with other arguments. Both hold the lock that keeps the list still. */
    const struct link_map *map = !exception && arguments ? own_modules_first() : NULL;
    while (map && map != *(void **)arguments)
        map = map->l_next;
    if (map)
        notify(map);
    return next_catch(exception, operate, arguments);
}

struct grapnel_hook load_hook(int choice, void (*on_load)(const struct link_map *first))
{
    notify = on_load;
    const struct grapnel_hook choices[LOAD_HOOK_CHOICES] = {
        GRAPNEL_HOOK("libc!_dl_catch_exception", on_catch, &next_catch),
        GRAPNEL_HOOK("_dl_catch_exception", on_catch, &next_catch, .flags = GRAPNEL_HOOK_ENTRY | HOOK_OF_COMPILED_CODE),
    };
    return choices[choice];
}

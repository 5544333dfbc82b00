/* dlopen cannot be wrapped, since it reads its return address to find RUNPATH. The debugger's r_brk comes before
 * relocation in some versions of glibc and after it in others, and gdb has its breakpoint there. But since 2.31 the
 * loader runs constructors through _dl_catch_exception, with no exception to catch, and with the new module among the
 * first few arguments. Up to 2.36 it imports that function from libc; later it has only its own. */
#include "inside/hook/loads.h"

#include "core/image/own_module.h"
#include "inside/hook/link.h"

static void (*notify)(const struct link_map *first);
static int (*next_catch)(void *exception, void (*operate)(void *), void *arguments);

static bool is_among(const struct link_map *map, void *const *arguments)
{
    /* It is the first word in glibc 2.36, and the fourth in 2.41. */
    enum {
        SEARCHED_WORDS = 4
    };
    for (size_t i = 0; i < SEARCHED_WORDS; i++)
        if (arguments[i] == map)
            return true;
    return false;
}

static int on_catch(void *exception, void (*operate)(void *), void *arguments)
{
    /* dlclose runs destructors in the same way, which costs a needless pass. Both hold the lock on the list. */
    const struct link_map *map = !exception && arguments ? own_modules_first() : NULL;
    while (map && !is_among(map, arguments))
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
        GRAPNEL_HOOK("_dl_catch_exception", on_catch, &next_catch,
                     .flags = GRAPNEL_HOOK_ENTRY | HOOK_OF_COMPILED_CODE | HOOK_OF_PLAIN_CALLS),
    };
    return choices[choice];
}

/* dlopen cannot be wrapped, since it reads its return address to find RUNPATH. The debugger's r_brk comes before
 * relocation in some versions of glibc and after it in others, and gdb has its breakpoint there. But since 2.31 the
 * loader runs constructors through _dl_catch_exception, with no exception to catch, and with the new module among the
 * first few arguments. Up to 2.36 it imports that function from libc; later it has only its own. */
#include "inside/hook/loads.h"

#include "core/image/own_module.h"
#include "inside/hook/link.h"

#pragma weak _r_debug

enum {
    MAX_KNOWN_MODULES = 4096
};

static load_observer *notify;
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

static int read_load_count(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)size;
    *(uint64_t *)count = info->dlpi_adds;
    return 1;
}

/* dlopen also comes here for a module that was already loaded as another's dependency. Either of two things tells: that
 * nothing at all has been loaded since, or that it is among the known ones. Those leave as their destructors run, so
 * only modules that have some can be listed. */
static const struct link_map *known_modules[MAX_KNOWN_MODULES];
static size_t known_module_count;

static const struct link_map **find_known(const void *map)
{
    for (size_t i = known_module_count; i--;)
        if (known_modules[i] == map)
            return &known_modules[i];
    return NULL;
}

static void add_known(const struct link_map *map)
{
    for (; map; map = map->l_next) {
        bool has_destructors = false;
        for (const Elf64_Dyn *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
            has_destructors |= entry->d_tag == DT_FINI || entry->d_tag == DT_FINI_ARRAY;
        if (has_destructors && known_module_count < MAX_KNOWN_MODULES && !find_known(map))
            known_modules[known_module_count++] = map;
    }
}

static bool has_loaded_more(void)
{
    static __typeof__(dl_iterate_phdr) *iterate;
    static uint64_t known_count;
    iterate = iterate ? iterate : (__typeof__(iterate))own_libc_function("dl_iterate_phdr");
    uint64_t before = known_count;
    if (iterate)
        iterate(read_load_count, &known_count);
    return known_count != before;
}

/* The first namespace's record has grown this link since glibc 2.35, if its version says so. */
static const struct r_debug *next_namespace(const struct r_debug *namespace)
{
    return namespace->r_version >= 2 ? (const struct r_debug *)((const struct r_debug_extended *)namespace)->r_next
                                     : NULL;
}

static void find_new_module(void *const *arguments)
{
    const struct r_debug *first = own_modules_first() ? &_r_debug : NULL;
    const struct link_map *found = NULL;
    bool is_in_other_namespace = false;
    for (const struct r_debug *namespace = first; namespace && !found; namespace = next_namespace(namespace)) {
        for (const struct link_map *map = namespace->r_map; map; map = map->l_next) {
            if ((const void *)map == arguments) { /* a module's destructors */
                const struct link_map **known = find_known(map);
                if (known)
                    *known = known_modules[--known_module_count];
                return;
            }
            found = !found && is_among(map, arguments) ? map : found;
        }
        is_in_other_namespace = namespace != first;
    }
    if (!found || !has_loaded_more() || find_known(found))
        return;
    add_known(found);
    notify(found, is_in_other_namespace);
}

/* The loader holds its lock for loading meanwhile, so its lists do not change. */
static int on_catch(void *exception, void (*operate)(void *), void *arguments)
{
    if (!exception && arguments)
        find_new_module(arguments);
    return next_catch(exception, operate, arguments);
}

struct grapnel_hook load_hook(int choice, load_observer *on_load)
{
    notify = on_load;
    const struct grapnel_hook choices[LOAD_HOOK_CHOICES] = {
        GRAPNEL_HOOK("libc!_dl_catch_exception", on_catch, &next_catch),
        GRAPNEL_HOOK("_dl_catch_exception", on_catch, &next_catch,
                     .flags = GRAPNEL_HOOK_ENTRY | HOOK_OF_COMPILED_CODE | HOOK_OF_PLAIN_CALLS),
    };
    return choices[choice];
}

void loads_note_present(void)
{
    has_loaded_more();
    add_known(own_modules_first());
}

#include "outside/analysis/preload/libc_names.h"

#include "core/base/hash.h"
#include "core/base/macros.h"
#include "core/base/text.h"

#include <string.h>

enum {
    NAME_SIZE = 64
};

static void cut(char *at, size_t length)
{
    memmove(at, at + length, strlen(at + length) + 1);
}

static bool cut_ending(char *name, const char *ending)
{
    size_t length = strlen(name);
    bool has_it = length > strlen(ending) && strcmp(name + length - strlen(ending), ending) == 0;
    if (has_it)
        name[length - strlen(ending)] = '\0';
    return has_it;
}

/* The name that the source has. */
static void write_plain_name(const char *symbol, char name[NAME_SIZE])
{
    static const char *const standards[] = {"__isoc99_", "__isoc23_", "__xpg_", "__sysv_", "__posix_"};
    static const char *const with_old_x[] = {"__xstat", "__lxstat", "__fxstat", "__xmknod"};
    text_copy(name, NAME_SIZE, symbol);
    char *large_files = strstr(name, "64");
    if (large_files)
        cut(large_files, text_after(large_files, "64v2") ? strlen("64v") : strlen("64"));
    for (size_t i = 0; name[0] == '_' && i < LENGTH_OF(standards); i++)
        if (text_after(name, standards[i]))
            cut(name, strlen(standards[i]));
    if (!text_after(name, "__"))
        return;
    bool is_decorated = cut_ending(name, "_chk") || cut_ending(name, "_2");
    for (size_t i = 0; i < LENGTH_OF(with_old_x); i++) {
        if (text_after(name, with_old_x[i])) {
            cut(strchr(name, 'x'), 1);
            is_decorated = true;
        }
    }
    if (is_decorated)
        cut(name, strlen("__"));
}

uint64_t libc_family_of(const char *name)
{
    char plain[NAME_SIZE];
    write_plain_name(name, plain);
    return hash_string(plain, 0);
}

static bool is_among(const char *name, const char *const *names, size_t count)
{
    while (count && strcmp(name, names[count - 1]) != 0)
        count--;
    return count;
}

bool libc_must_stay_unpatched(const char *name)
{
    static const char *const names[] = {
        /* They read their return address, or return twice. */
        "_setjmp",
        "__sigsetjmp",
        "setjmp",
        "getcontext",
        "swapcontext",
        "vfork",
        "__vfork",
        "clone",
        "__clone",
        "backtrace",
        "dlopen",
        "dlmopen",
        "dlsym",
        "dlvsym",
        "mcount",
        "_mcount",
        "__libc_start_main",
        /* The agent needs them to decide where a call goes. */
        "_dl_find_object",
        "dl_iterate_phdr",
        "getauxval",
        "__getauxval",
        "gnu_get_libc_version",
        "pthread_self",
    };
    return is_among(name, names, LENGTH_OF(names));
}

bool libc_allocator_calls(const char *name)
{
    static const char *const names[] = {"mmap",    "mmap64", "munmap", "mremap",    "mprotect",
                                        "madvise", "brk",    "sbrk",   "getrandom", "get_nprocs"};
    return is_among(name, names, LENGTH_OF(names));
}

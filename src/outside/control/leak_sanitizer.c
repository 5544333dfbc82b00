#include "outside/control/leak_sanitizer.h"

#include "core/base/macros.h"
#include "core/base/text.h"
#include "outside/support/files.h"
#include "outside/symbols/sections.h"

#include <stdio.h>

static bool has_mark(const void *bytes, size_t size)
{
    static const char *const marks[] = {"__asan_init", "__lsan_init",   "libasan.so",
                                        "liblsan.so",  "__hwasan_init", "libclang_rt.asan"};
    for (size_t i = 0; size && i < LENGTH_OF(marks); i++)
        if (memmem(bytes, size, marks[i], strlen(marks[i])))
            return true;
    return false;
}

static bool is_preloaded(int pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/environ", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    AUTO_FREE char *entry = NULL;
    bool is_found = false;
    for (size_t capacity = 0; !is_found && getdelim(&entry, &capacity, '\0', file) > 0;)
        is_found = text_after(entry, "LD_PRELOAD=") && has_mark(entry, strlen(entry));
    fclose(file);
    return is_found;
}

/* Its symbols may be stripped, but not its messages. It starts from .preinit_array, which spares most programs the
 * search. */
static bool is_linked_statically(const struct elf_file *file)
{
    static const char message[] = "LeakSanitizer has encountered a fatal error";
    struct section starters = section_read_named(file, ".preinit_array", NULL);
    struct section constants = starters.size ? section_read_named(file, ".rodata", NULL) : (struct section){0};
    bool is_found = constants.size && memmem(constants.data, constants.size, message, sizeof message - 1);
    free(starters.buffer);
    free(constants.buffer);
    return is_found;
}

bool leak_sanitizer_is_in(int pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    CLEANUP(elf_file_close) struct elf_file file;
    if (elf_file_adopt(&file, file_open_regular(path), path, NULL) != GRAPNEL_OK)
        return false;
    struct section names = section_read_named(&file, ".dynstr", NULL);
    bool is_marked = has_mark(names.data, names.size);
    free(names.buffer);
    return is_marked || is_linked_statically(&file) || is_preloaded(pid);
}

#include "compiler/rules/library_names.h"

#include "core/base/macros.h"
#include "core/base/text.h"

#include <string.h>

/* Those that get a 64 from _FILE_OFFSET_BITS=64. A program's own hash64 is not its hash. */
static const char large_files[] =
    " aio_cancel aio_error aio_fsync aio_read aio_return aio_suspend aio_write alphasort creat fallocate fcntl fgetpos"
    " fopen freopen fseeko fsetpos fstat fstatat fstatfs fstatvfs ftello ftruncate ftw getdirentries getrlimit glob"
    " globfree lio_listio lockf lseek lstat mkostemp mkostemps mkstemp mkstemps mmap nftw open openat posix_fadvise"
    " posix_fallocate pread preadv prlimit pwrite pwritev readdir scandir scandirat sendfile setrlimit stat statfs"
    " statvfs tmpfile truncate versionsort ";

static const char *cut(struct arena *arena, const char *name, const char *suffix)
{
    size_t length = strlen(name);
    if (length <= strlen(suffix) || !text_ends_with(name, length, suffix))
        return NULL;
    return arena_string(arena, name, length - strlen(suffix));
}

const char *library_name(struct arena *arena, const char *symbol)
{
    static const struct {
        const char *prefix, *suffix;
    } forms[] = {{"__isoc99_", ""}, {"__isoc23_", ""}, {"__xpg_", ""}, {"__", "_chk"}, {"__", "_2"}};
    static const char *const others[][2] = {{"_setjmp", "setjmp"},       {"__sigsetjmp", "sigsetjmp"},
                                            {"__sysv_signal", "signal"}, {"readdir64_r", "readdir_r"},
                                            {"preadv64v2", "preadv2"},   {"pwritev64v2", "pwritev2"}};
    for (size_t i = 0; i < LENGTH_OF(others); i++)
        if (!strcmp(symbol, others[i][0]))
            return others[i][1];
    const char *name = NULL;
    for (size_t i = 0; i < LENGTH_OF(forms) && !name; i++)
        if (text_after(symbol, forms[i].prefix))
            name = cut(arena, symbol + strlen(forms[i].prefix), forms[i].suffix);
    name = name ? name : symbol;
    const char *small = cut(arena, name, "64");
    const char *word = small ? arena_print(arena, " %s ", small) : NULL;
    return word && strstr(large_files, word) ? small : name;
}

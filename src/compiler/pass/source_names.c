#include "compiler/pass/source_names.h"

#include "compiler/pass/attributes.h"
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

static const char *cut(struct job *job, const char *name, const char *suffix)
{
    size_t length = strlen(name);
    if (length <= strlen(suffix) || strcmp(name + length - strlen(suffix), suffix) != 0)
        return NULL;
    return ENSURE(arena_string(&job->arena, name, length - strlen(suffix)));
}

static const char *library_name(struct job *job, const char *symbol)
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
            name = cut(job, symbol + strlen(forms[i].prefix), forms[i].suffix);
    name = name ? name : symbol;
    const char *small = cut(job, name, "64");
    return small && strstr(large_files, ENSURE(arena_print(&job->arena, " %s ", small))) ? small : name;
}

const char *source_name(struct job *job, const char *symbol)
{
    const char *dot = strchr(symbol, '.');
    if (!dot) {
        LLVMValueRef function = LLVMGetNamedFunction(job->module, symbol);
        bool is_library = function && (LLVMIsDeclaration(function) || is_library_wrapper(function));
        return is_library ? library_name(job, symbol) : symbol;
    }
    /* The versions of target_clones have a resolver. Other dots may be part of the name, as in Go. */
    const char *stem = ENSURE(arena_string(&job->arena, symbol, (size_t)(dot - symbol)));
    bool has_versions = LLVMGetNamedFunction(job->module, ENSURE(arena_print(&job->arena, "%s.resolver", stem)));
    return has_versions || !strcmp(dot, ".inline") || !strcmp(dot, ".ifunc") ? stem : symbol;
}

unsigned source_argument_place(const char *symbol, unsigned number)
{
    static const struct {
        const char *name;
        unsigned first, count;
    } added[] = {{"printf", 0, 1},  {"wprintf", 0, 1},        {"fprintf", 1, 1},        {"fwprintf", 1, 1},
                 {"dprintf", 1, 1}, {"asprintf", 1, 1},       {"obstack_printf", 1, 1}, {"syslog", 1, 1},
                 {"sprintf", 1, 2}, {"snprintf", 2, 2},       {"swprintf", 2, 2},       {"fgets", 1, 1},
                 {"fread", 1, 1},   {"fgets_unlocked", 1, 1}, {"fread_unlocked", 1, 1}, {"fgetws", 1, 1},
                 {"recv", 3, 1},    {"recvfrom", 3, 1}};
    const char *name = text_after(symbol, "__");
    for (size_t i = 0; name && i < LENGTH_OF(added); i++) {
        const char *rest = text_after(name + (*name == 'v'), added[i].name);
        if (rest && !strcmp(rest, "_chk") && number >= added[i].first)
            return number + added[i].count;
    }
    return number;
}

bool is_library_wrapper(LLVMValueRef function)
{
    return !strcmp(text_find(symbol_of(function), '.'), ".inline") ||
           (LLVMGetLinkage(function) == LLVMAvailableExternallyLinkage &&
            attribute_is_set(function, WHOLE_FUNCTION, "alwaysinline"));
}

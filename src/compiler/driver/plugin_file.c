#include "compiler/driver/plugin_file.h"

#include "compiler/driver/answer_cache.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "outside/control/command.h"
#include "outside/control/private_files.h"
#include "outside/support/files.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    OLDEST_MAJOR = 14
};

/* Asking clang takes as long as compiling a small file, and its real path usually tells. 0 if not. */
static unsigned long major_from_path(const char *path)
{
    char real[PATH_MAX];
    if (!realpath(path, real))
        return 0;
    bool tells =
        fnmatch("*/llvm-[1-9][0-9]/bin/clang", real, 0) == 0 || fnmatch("*/bin/clang-[1-9][0-9]", real, 0) == 0;
    return tells ? strtoul(strrchr(real, '-') + 1, NULL, 10) : 0;
}

static enum grapnel_status ask_major(const char *clang, unsigned long *major, struct grapnel_error *error)
{
    static const char marker[] = "clang version ";
    CLEANUP(words_free) struct words command = {0};
    WORDS_ADD(&command, clang, "--version");
    AUTO_FREE char *answer = NULL;
    TRY(child_read(&command, STDOUT_FILENO, &answer, error));
    const char *version = answer ? strstr(answer, marker) : NULL;
    if (!version)
        return FAIL(error, GRAPNEL_UNSUPPORTED, "cannot insert calls with ", clang,
                    ": it is not clang, and grapnel's pass is a plugin for LLVM\n",
                    "put clang or clang++ after --; `grapnel trace` needs no rebuild, and takes gcc's programs too");
    *major = strtoul(version + strlen(marker), NULL, 10);
    return GRAPNEL_OK;
}

enum grapnel_status plugin_files_find(const char *clang, struct plugin_files *files, struct grapnel_error *error)
{
    char path[PATH_MAX];
    enum program_kind kind;
    TRY(command_resolve(clang, path, &kind, error));
    *files = (struct plugin_files){.identity = file_stamp(path, 0)};
    unsigned long major = major_from_path(path);
    if (!major)
        TRY(ask_major(clang, &major, error));

    char number[24];
    char name[64];
    snprintf(number, sizeof number, "%lu", major);
    snprintf(name, sizeof name, "grapnel-llvm-%s.so", number);
    if (major < OLDEST_MAJOR)
        return FAIL(error, GRAPNEL_UNSUPPORTED, "clang ", number, " is too old\n", "use clang 14 or later");
    if (private_file_find(name, path, NULL) != GRAPNEL_OK)
        return FAIL(error, GRAPNEL_UNSUPPORTED, "this grapnel has no plugin for clang ", number, "\n",
                    "install the package grapnel-llvm; or LLVM's headers (Debian: llvm-", number, "-dev, libclang-",
                    number, "-dev and g++), and build grapnel again");
    snprintf(files->pass_option, sizeof files->pass_option, "-fpass-plugin=%s", path);
    files->identity = file_stamp(path, files->identity);

    snprintf(name, sizeof name, "grapnel-clang-%s.so", number);
    if (private_file_find(name, path, NULL) == GRAPNEL_OK) {
        snprintf(files->source_option, sizeof files->source_option, "-fplugin=%s", path);
        files->identity = file_stamp(path, files->identity);
    }
    return GRAPNEL_OK;
}

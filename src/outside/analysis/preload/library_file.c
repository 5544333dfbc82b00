#include "outside/analysis/preload/library_file.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/layout/recording.h"
#include "outside/analysis/preload/loader_probe.h"
#include "outside/support/files.h"
#include "outside/support/shortage.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEPARATORS " :"

static enum grapnel_status pass_over(struct preload_result *result, enum cause cause, const char *detail,
                                     const char *fix, struct grapnel_error *error)
{
    if (result->is_forced)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot preload ", result->library, ": ", detail, "\n", fix);
    result_add_problem(result, &result->problems, (struct problem){cause, result->library, detail, fix});
    return GRAPNEL_OK;
}

static const char *describe_other_file(const struct linked_file *linked)
{
    GElf_Ehdr header;
    if (!linked->file.elf || !gelf_getehdr(linked->file.elf, &header))
        return "it is not an ELF file";
    if (header.e_type == ET_REL)
        return "it is an object file";
    if (linked_file_is_program(linked))
        return "it is a program";
    return header.e_type == ET_DYN ? NULL : "it is another kind of ELF file";
}

static enum grapnel_status read_file(struct linked_file *linked, const char *path, struct library *library,
                                     struct preload_result *result, struct grapnel_error *error)
{
    struct stat status;
    if (NOTED(stat(path, &status)) != 0 || NOTED(access(path, R_OK)) != 0)
        return pass_over(result, CAUSE_NOT_FOUND, result_print(result, "it cannot be opened: %s", strerror(errno)),
                         "check the path", error);
    enum grapnel_status opened = linked_file_open(linked, file_open_regular(path), path, NULL);
    const char *other = S_ISDIR(status.st_mode) ? "it is a directory" : describe_other_file(linked);
    if (other || opened != GRAPNEL_OK)
        linked_file_close(linked);
    if (!other && opened == GRAPNEL_UNSUPPORTED)
        return pass_over(result, CAUSE_WRONG_ARCHITECTURE, "it is built for another CPU, or for 32 bits",
                         "build it for this machine's 64-bit CPU", error);
    if (other || opened != GRAPNEL_OK)
        return FAIL(error, GRAPNEL_BAD_FORMAT, result->library,
                    " is not a shared library: ", other ? other : "it is cut short, damaged or only debug information",
                    "\n", "give a file that was built with cc -shared -fPIC");
    linked_file_find_debug(linked, path);
    return library_read(library, linked, error);
}

/* Of its directory if that will do, so that $ORIGIN still leads to its neighbours. */
static enum grapnel_status make_link(struct library_file *file, char *path, struct grapnel_error *error)
{
    char directory[] = "/tmp/grapnel-XXXXXX";
    char *name = strrchr(path, '/');
    bool has_plain_name = !strpbrk(name, SEPARATORS "$");
    if (mkdtemp(directory) && chmod(directory, 0755) == 0) {
        snprintf(file->link, sizeof file->link, "%s/%s", directory, has_plain_name ? "lib" : "preload.so");
        snprintf(file->preload, sizeof file->preload, "%s/%s%.*s", directory, text_file_name(file->link), NAME_MAX + 1,
                 has_plain_name ? name : "");
        *name = has_plain_name ? '\0' : '/';
        if (symlink(path, file->link) == 0)
            return GRAPNEL_OK;
    }
    return FAIL(error, GRAPNEL_SYSTEM_ERROR, "LD_PRELOAD cannot hold that path, and /tmp cannot take a link\n",
                "move the library to a path with no space, colon or dollar sign");
}

static enum grapnel_status name_absolutely(struct library_file *file, const char *path, struct grapnel_error *error)
{
    AUTO_FREE char *directory = path[0] == '/' ? NULL : getcwd(NULL, 0);
    const char *relative = text_after(path, "./");
    char whole[PATH_MAX];
    struct text text = TEXT_IN(whole);
    text_add(&text, directory ? directory : "");
    text_add(&text, directory ? "/" : "");
    text_add(&text, relative ? relative : path);
    if (strpbrk(whole, SEPARATORS "$") || text.length >= ROW_PATH_SIZE / 2)
        return make_link(file, whole, error);
    text_copy(file->preload, sizeof file->preload, whole);
    return GRAPNEL_OK;
}

enum grapnel_status library_file_open(struct library_file *file, const char *program, struct library *library,
                                      struct preload_result *result, struct grapnel_error *error)
{
    const char *name = result->library;
    if (!name[0] || strlen(name) >= ROW_PATH_SIZE)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "the library's name is empty or too long\n",
                    "give a path such as ./libhijack.so");
    char path[PATH_MAX];
    text_copy(path, sizeof path, name);
    text_copy(file->preload, sizeof file->preload, name);
    bool is_here = access(name, F_OK) == 0;
    if (!is_here && strpbrk(name, SEPARATORS))
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "there is no library '", name, "'\n",
                    "give one file, and put any others in LD_PRELOAD");
    bool is_found = strchr(name, '/') || (is_here && result->is_forced) || loader_find(program, name, path);
    if (is_found || is_here)
        TRY(read_file(&file->linked, path, library, result, error));
    if (!is_found)
        return pass_over(result, CAUSE_NOT_FOUND,
                         "a name with no slash is searched for in the library path, and not in the current directory",
                         is_here ? result_print(result, "write ./%s, or its full path", name) : "give its full path",
                         error);
    if (result->is_forced)
        return name_absolutely(file, path, error);
    if (strpbrk(name, SEPARATORS))
        return pass_over(result, CAUSE_NOT_FOUND, "the loader splits LD_PRELOAD at each space and colon",
                         "move it to a path with neither; or run it under `grapnel preload`", error);
    return GRAPNEL_OK;
}

void library_file_close(struct library_file *file)
{
    linked_file_close(&file->linked);
    if (!file->link[0])
        return;
    unlink(file->link);
    rmdir(dirname(file->link));
}

#include "outside/analysis/preload/loader_probe.h"

#include "core/base/text.h"
#include "core/image/own_module.h"
#include "core/image/program.h"
#include "outside/support/files.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_dynamic_elf(const char *path)
{
    char magic[SELFMAG] = "";
    AUTO_CLOSE int fd = file_open_regular(path);
    return read(fd, magic, sizeof magic) == sizeof magic && memcmp(magic, ELFMAG, SELFMAG) == 0 &&
           program_classify(AT_FDCWD, path) == PROGRAM_DYNAMIC;
}

/* Through our own loader, since the one that the program asks for might run it. A script has no search path or symbols
 * of its own, so the shell stands in. */
static _Noreturn void become_loader(const char *program, const char *library, int output)
{
    struct own_module loader;
    char path[PATH_MAX];
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    setenv("LD_TRACE_LOADED_OBJECTS", "1", true);
    setenv("LD_WARN", "1", true);
    setenv("LD_BIND_NOW", "1", true);
    setenv("LD_PRELOAD", library, true);
    if (own_module_find(getauxval(AT_BASE), &loader))
        execl(loader.map->l_name, "ld.so", realpath(program, path) && is_dynamic_elf(path) ? path : "/bin/sh", NULL);
    _exit(1);
}

/* To be freed. NULL if the loader could not be run. */
static char *listing_of(const char *program, const char *library)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;
    int pid = fork();
    if (pid == 0)
        become_loader(program, library, ends[1]);
    close(ends[1]);
    FILE *stream = fdopen(ends[0], "r");
    char *listing = NULL;
    size_t capacity = 0;
    if (stream && getdelim(&listing, &capacity, '\0', stream) < 0 && listing)
        listing[0] = '\0';
    (void)(stream ? fclose(stream) : close(ends[0]));
    if (pid > 0)
        waitpid(pid, NULL, 0);
    return listing;
}

bool loader_find(const char *program, const char *name, char path[PATH_MAX])
{
    AUTO_FREE char *listing = listing_of(program, name);
    for (char *rest = listing, *line; (line = strsep(&rest, "\n"));) {
        const char *found = text_after(line + strspn(line, "\t"), name);
        char *address = strrchr(line, '(');
        if (!found || !address || address <= found)
            continue;
        address[-1] = '\0';
        /* An empty entry in a search path is the current directory, and shows no arrow. */
        found = *found ? text_after(found, " => ") : name;
        if (found) {
            text_copy(path, PATH_MAX, found);
            return true;
        }
    }
    return false;
}

static bool explain_line(const char *line, const char *program, struct preload_result *result)
{
    struct problem problem = {.cause = CAUSE_MISSING_DEPENDENCY, .module = result->library};
    const char *name = line + strspn(line, "\t");
    const char *arrow = strstr(line, " => not found");
    const char *symbol = text_after(line, "undefined symbol: ");
    const char *version = strstr(line, "version `");
    if (arrow) {
        problem.detail = result_print(result, "it needs %.*s, which the loader cannot find", (int)(arrow - name), name);
        problem.fix = "install that, add its directory to LD_LIBRARY_PATH, or link the library with -Wl,-rpath";
    } else if (version) {
        problem.detail = result_print(result, "it was built against a newer library: %s", version);
        problem.fix = "build it on this system";
    } else if (symbol) {
        problem.detail = result_print(result, "it needs the symbol %.*s, which nothing in %s defines",
                                      (int)strcspn(symbol, "\t,"), symbol, program);
        problem.fix = "link it with the library that has that symbol; -Wl,-z,defs checks that";
    } else {
        return false;
    }
    result_add_problem(result, &result->problems, problem);
    return true;
}

bool loader_find_missing(const char *program, const char *library, struct preload_result *result)
{
    AUTO_FREE char *without = listing_of(program, "");
    AUTO_FREE char *with = listing_of(program, library);
    /* A missing file first: its symbols are missing only because of that. */
    for (char *at = with; without && at && (at = strstr(at, " => not found")); at++) {
        const char *line = at;
        while (line > with && line[-1] != '\n')
            line--;
        line = result_print(result, "%.*s", (int)strcspn(line, "\n"), line);
        if (!strstr(without, line))
            return explain_line(line, program, result);
    }
    for (char *rest = with, *line; without && (line = strsep(&rest, "\n"));)
        if (!strstr(without, line) && explain_line(line, program, result))
            return true;
    return false;
}

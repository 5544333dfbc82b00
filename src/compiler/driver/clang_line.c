#include "compiler/driver/clang_line.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "outside/support/files.h"

#include <string.h>
#include <unistd.h>

/* libiberty's header declares basename unless told that libc does. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/libiberty.h>

void clang_line_read(struct clang_line *line, char **command)
{
    const char *name = text_file_name(command[0]);
    bool has_launcher = (!strcmp(name, "ccache") || !strcmp(name, "sccache")) && command[1];
    *line = (struct clang_line){
        .compiler = {command[0], has_launcher ? command[1] : NULL},
        .arguments = command + 1 + has_launcher,
        .expanded = command + has_launcher,
    };
    int count = countargv(line->expanded);
    expandargv(&count, &line->expanded);
    line->expanded++;
}

void clang_line_free(struct clang_line *line)
{
    if (line->expanded != line->arguments)
        freeargv(line->expanded - 1);
}

static bool has_option(const struct clang_line *line, const char *option)
{
    for (char *const *at = line->expanded; *at; at++)
        if (!strcmp(*at, option) && (at == line->expanded || !text_after(at[-1], "-X")))
            return true;
    return false;
}

const char *clang_line_defers_code(const struct clang_line *line)
{
    const char *option = NULL;
    for (char *const *at = line->expanded; *at; at++) {
        if (!strcmp(*at, "-flto") || text_after(*at, "-flto="))
            option = *at;
        else if (!strcmp(*at, "-fno-lto"))
            option = NULL;
    }
    return has_option(line, "-emit-llvm") ? "-emit-llvm" : option;
}

enum grapnel_status clang_line_links(const struct clang_line *line, bool *links, struct grapnel_error *error)
{
    /* What -r makes goes into a later link, which would get the callees twice. */
    *links = false;
    if (has_option(line, "-c") || has_option(line, "-E") || has_option(line, "-S") || has_option(line, "-r"))
        return GRAPNEL_OK;

    /* Only clang knows the rest: which words are inputs, which are headers, and which options stop early. */
    CLEANUP(words_free) struct words command = {0};
    words_add_all(&command, line->compiler);
    WORDS_ADD(&command, "-ccc-print-phases");
    words_add_all(&command, (const char *const *)line->arguments);
    AUTO_FREE char *phases = NULL;
    TRY(child_read(&command, STDERR_FILENO, &phases, error));
    *links = phases && strstr(phases, ": linker, {");
    return GRAPNEL_OK;
}

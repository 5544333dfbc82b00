#include "compiler/driver/clang_line.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "outside/support/files.h"

#include <string.h>
#include <sys/stat.h>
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
        .clang = command[has_launcher],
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

bool clang_line_has(const struct clang_line *line, const char *option)
{
    for (char *const *at = line->expanded; *at; at++)
        if (!strcmp(*at, option) && (at == line->expanded || !text_after(at[-1], "-X")))
            return true;
    return false;
}

/* The last option that is `prefix`, alone or with a value; NULL if there is none, or `negation` follows it. */
static const char *last_option(const struct clang_line *line, const char *prefix, const char *negation)
{
    const char *option = NULL;
    for (char *const *at = line->expanded; *at; at++) {
        const char *rest = text_after(*at, prefix);
        if (!strcmp(*at, negation))
            option = NULL;
        else if (rest && (!*rest || *rest == '='))
            option = *at;
    }
    return option;
}

const char *clang_line_defers_code(const struct clang_line *line)
{
    const char *embeds = last_option(line, "-fembed-bitcode", "-fembed-bitcode=off");
    if (embeds && !strstr(embeds, "=marker"))
        return embeds;
    return clang_line_has(line, "-emit-llvm") ? "-emit-llvm" : last_option(line, "-flto", "-fno-lto");
}

bool clang_line_assembles_intel(const struct clang_line *line)
{
    return last_option(line, "-masm=intel", "-masm=att") &&
           (last_option(line, "-fno-integrated-as", "-fintegrated-as") ||
            last_option(line, "-no-integrated-as", "-integrated-as"));
}

bool clang_line_is_probe(const struct clang_line *line)
{
    for (char *const *at = line->expanded; *at; at++) {
        const char *name = text_file_name(*at);
        if (**at != '-' &&
            ((text_after(name, "conftest.") && access("confdefs.h", F_OK) == 0) ||
             text_after(*at, "CMakeFiles/cmTC_") || (text_after(name, "testfile.") && strstr(*at, "meson-private/"))))
            return true;
    }
    return false;
}

/* What -r makes goes into a later link. */
static bool stops_early(const struct clang_line *line)
{
    return clang_line_has(line, "-c") || clang_line_has(line, "-E") || clang_line_has(line, "-S") ||
           clang_line_has(line, "-r");
}

static bool is_source(const char *word)
{
    static const char *const extensions[] = {".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".i", ".ii"};
    const char *extension = strrchr(word, '.');
    for (size_t i = 0; extension && i < LENGTH_OF(extensions); i++)
        if (!strcmp(extension, extensions[i]))
            return true;
    return false;
}

static bool may_be_own_library(const char *word)
{
    return text_after(word, "-l") && strcmp(word, "-lm") != 0 && strcmp(word, "-lpthread") != 0 &&
           strcmp(word, "-ldl") != 0;
}

unsigned clang_line_count_whole_program(const struct clang_line *line)
{
    if (stops_early(line) || clang_line_has(line, "-shared") || clang_line_has(line, "-"))
        return 0;
    unsigned count = 0;
    for (char *const *at = line->expanded; *at; at++) {
        if (text_after(*at, "-x") || text_after(*at, "-L") || may_be_own_library(*at))
            return 0;
        if (**at == '-' || (at > line->expanded && !strcmp(at[-1], "-o")))
            continue;
        struct stat status;
        if (is_source(*at))
            count++;
        else if (stat(*at, &status) == 0 && !S_ISDIR(status.st_mode))
            return 0;
    }
    return count;
}

enum grapnel_status clang_line_links(const struct clang_line *line, bool *links, struct grapnel_error *error)
{
    *links = false;
    if (stops_early(line))
        return GRAPNEL_OK;

    /* Only clang knows the rest: which words are inputs, which are headers, and which options stop early. */
    CLEANUP(words_free) struct words command = {0};
    WORDS_ADD(&command, line->clang, "-ccc-print-phases");
    words_add_all(&command, (const char *const *)line->arguments);
    AUTO_FREE char *phases = NULL;
    TRY(child_read(&command, STDERR_FILENO, &phases, error));
    *links = phases && strstr(phases, ": linker, {");
    return GRAPNEL_OK;
}

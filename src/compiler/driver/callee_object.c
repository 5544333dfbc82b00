#include "compiler/driver/callee_object.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/text.h"

#include <string.h>
#include <unistd.h>

/* The options that say what to compile for, and where the headers are. The program's warnings, language standard and
 * outputs do not suit another file. */
static const struct {
    const char *prefix;
    bool takes_next; /* if nothing is joined to it */
    bool is_shared;
} options[] = {
    {"-mllvm", true, false},
    {"-Xclang", true, false},
    {"-Xlinker", true, false},
    {"-Xassembler", true, false},
    {"-m", false, true},
    {"-target", true, true},
    {"--target=", false, true},
    {"--sysroot", true, true},
    {"--gcc-", false, true},
    {"--config", true, true},
    {"-B", true, true},
    {"-I", true, true},
    {"-isystem", true, true},
    {"-D", true, true},
    {"-stdlib=", false, true},
    {"-g", false, true},
    {"-pthread", false, true},
    {"-ffreestanding", false, true},
    {"-fcf-protection", false, true},
};

static void add_shared_options(struct words *command, char *const *arguments)
{
    for (; *arguments; arguments++) {
        size_t i = 0;
        while (i < LENGTH_OF(options) && !text_after(*arguments, options[i].prefix))
            i++;
        if (i == LENGTH_OF(options) || text_after(*arguments, "-gsplit-dwarf"))
            continue;
        bool has_value = options[i].takes_next && !strcmp(*arguments, options[i].prefix) && arguments[1];
        if (options[i].is_shared)
            WORDS_ADD(command, arguments[0], has_value ? arguments[1] : NULL);
        arguments += has_value;
    }
}

enum grapnel_status callee_object_build(const struct clang_line *line, const char *source, const char *plugin_option,
                                        struct settings settings, int *object, struct grapnel_error *error)
{
    bool links = false;
    *object = -1;
    TRY(clang_line_links(line, &links, error));
    if (!links)
        return GRAPNEL_OK;

    CLEANUP(words_free) struct words command = {0};
    words_add_all(&command, line->compiler);
    WORDS_ADD(&command, "-O2", "-fPIC", "-funwind-tables", "-Qunused-arguments", plugin_option);
    add_shared_options(&command, line->expanded);
    /* clang++ would take it for C++, and mangle the callees. */
    const char *extension = strrchr(source, '.');
    if (extension && !strcmp(extension, ".c"))
        WORDS_ADD(&command, "-x", "c");
    WORDS_ADD(&command, "-c", source, "-o", "-");

    settings.values[SETTING_CALLEES] = "1";
    TRY(settings_export(&settings, error));
    bool has_succeeded = false;
    TRY(child_run(&command, STDOUT_FILENO, object, &has_succeeded, error));
    if (!has_succeeded || lseek(*object, 0, SEEK_END) <= 0)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot compile ", source, ", the file of --with\n",
                    has_succeeded ? "give C or C++ source" : "see clang's messages above");
    return GRAPNEL_OK;
}

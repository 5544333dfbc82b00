#include "compiler/driver/callee_object.h"

#include "compiler/driver/answer_cache.h"
#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/text.h"
#include "outside/support/files.h"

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

static void start_command(struct words *command, const struct clang_line *line, const char *source,
                          const struct plugin_files *files)
{
    WORDS_ADD(command, line->clang, "-O2", "-fPIC", "-funwind-tables", "-Qunused-arguments", files->pass_option);
    add_shared_options(command, line->expanded);
    /* clang++ would take it for C++, and mangle the callees. */
    const char *extension = strrchr(source, '.');
    if (extension && !strcmp(extension, ".c"))
        WORDS_ADD(command, "-x", "c");
    WORDS_ADD(command, "-c", source);
}

/* `*output` gets its stdout. */
static enum grapnel_status compile(struct words *command, const char *source, struct settings settings, int *output,
                                   struct grapnel_error *error)
{
    settings.values[SETTING_CALLEES] = "1";
    TRY(settings_export(&settings, error));
    bool has_succeeded = false;
    TRY(child_run(command, STDOUT_FILENO, output, &has_succeeded, error));
    if (!has_succeeded || (!settings.values[SETTING_DESCRIBE] && lseek(*output, 0, SEEK_END) <= 0))
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot use ", source, ", the file of --with\n",
                    has_succeeded ? "give C or C++ source"
                                  : "correct what the messages above name; it is compiled with this command's -I and "
                                    "-D, so a link needs them too");
    return GRAPNEL_OK;
}

enum grapnel_status callee_object_build(const struct clang_line *line, const char *source,
                                        const struct plugin_files *files, struct settings settings, int *object,
                                        struct grapnel_error *error)
{
    for (char *const *at = line->expanded; *at; at++)
        if (**at != '-' && file_is_same(*at, source))
            return FAIL(error, GRAPNEL_INVALID_ARGUMENT, *at, " is the file of --with, and would be linked twice\n",
                        "take it off clang's command line");
    CLEANUP(words_free) struct words command = {0};
    start_command(&command, line, source, files);
    WORDS_ADD(&command, "-o", "-");
    return compile(&command, source, settings, object, error);
}

enum grapnel_status callee_object_describe(const struct clang_line *line, const char *source,
                                           const struct plugin_files *files, struct settings settings,
                                           char **prototypes, struct grapnel_error *error)
{
    CLEANUP(words_free) struct words command = {0};
    start_command(&command, line, source, files);
    WORDS_ADD(&command, "-w", "-g0", "-emit-llvm", "-o", "/dev/null", ANSWER_OPTIONS);
    settings.values[SETTING_DESCRIBE] = "1";
    struct question question = question_of(&command, settings_hash(&settings) ^ files->identity);
    if ((*prototypes = answer_recall(&question)))
        return GRAPNEL_OK;

    AUTO_CLOSE int output = -1;
    TRY(compile(&command, source, settings, &output, error));
    if ((*prototypes = file_read("/proc/self/fd/%d", output)))
        answer_keep(&question, *prototypes);
    return GRAPNEL_OK;
}

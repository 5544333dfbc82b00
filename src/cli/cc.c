/* `grapnel cc`: its options. */
#include "cli/cli.h"
#include "cli/running.h"
#include "compiler/driver/wrap.h"
#include "core/base/error.h"
#include "outside/support/files.h"
#include "outside/support/typed_text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define EXAMPLE "grapnel cc --rule 'before call *test* => hit(42)' --with hit.c -- clang app.c"

static const char help[] = "Usage: grapnel cc [OPTION]... -- clang [ARGUMENT]...\n"
                           "Run clang, and insert calls into the code that it compiles.\n"
                           "\n"
                           "      --rule RULE        insert what RULE says\n"
                           "      --rules FILE       read rules from FILE, one per line; # starts a comment\n"
                           "      --time PATTERN     mark these functions for `grapnel trace`, even if inlined\n"
                           "      --with FILE        compile FILE uninstrumented, and add it to every link\n"
                           "      --late             apply IR rules after optimisation, not before inlining\n"
                           "      --list             print each site, and each rule's count, on stderr\n"
                           "      --opcodes PATTERN  print the machine opcodes of these functions on stderr\n"
                           "  -h, --help             show this help\n"
                           "\n"
                           "RULE   WHERE [in FUNCTION-PATTERN] => CALLEE(ARG, ...)\n"
                           "WHERE  entry | exit | before|after call PATTERN | before|after inst IR-OPCODE\n"
                           "       | before|after machine OPCODE-PATTERN\n"
                           "ARG    integer | \"string\" | $function | $callee | $file | $line | $site\n"
                           "       | $address | $arg0...$arg7 | $result\n"
                           "A pattern is a glob, or an extended regular expression after re:.\n"
                           "\n"
                           "  " EXAMPLE "\n"
                           "\n"
                           "Exit status: clang's own. 125 if grapnel failed, as for a bad rule. 126 if clang\n"
                           "cannot be run, 127 if it is not found.\n";

enum {
    OPTION_RULE = FIRST_OWN_OPTION,
    OPTION_RULES,
    OPTION_TIME,
    OPTION_OPCODES,
    OPTION_WITH,
    OPTION_LATE,
    OPTION_LIST
};

static const struct option options[] = {
    {"rule", required_argument, NULL, OPTION_RULE},
    {"rules", required_argument, NULL, OPTION_RULES},
    {"time", required_argument, NULL, OPTION_TIME},
    {"opcodes", required_argument, NULL, OPTION_OPCODES},
    {"with", required_argument, NULL, OPTION_WITH},
    {"late", no_argument, NULL, OPTION_LATE},
    {"list", no_argument, NULL, OPTION_LIST},
    {"help", no_argument, NULL, 'h'},
    {0},
};

struct request {
    struct arena arena;
    struct settings settings;
    unsigned rule_count;
    const char *callees;
    bool wants_help;
};

static void request_free(struct request *request)
{
    arena_free(&request->arena);
}

static enum grapnel_status append(struct request *request, enum setting setting, const char *lines,
                                  struct grapnel_error *error)
{
    const char **value = &request->settings.values[setting];
    *value = lines && *value ? arena_print(&request->arena, "%s\n%s", *value, lines) : lines;
    return *value ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
}

static enum grapnel_status cannot_read(const char *path, struct grapnel_error *error)
{
    return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot read ", path, ": ", strerror(errno), "\n",
                "check the path; make it absolute if the build changes directory");
}

static enum grapnel_status append_file(struct request *request, const char *path, struct grapnel_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return cannot_read(path, error);
    AUTO_FREE char *text = NULL;
    enum grapnel_status status = typed_read_file(file, path, &text, error);
    fclose(file);
    TRY(status);
    return append(request, SETTING_RULES, arena_print(&request->arena, NEXT_ORIGIN "%s\n%s", path, text), error);
}

static enum grapnel_status apply_option(int option, void *context, struct grapnel_error *error)
{
    struct request *request = context;
    if (option >= OPTION_RULE && option <= OPTION_WITH && !*optarg)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "--", options[option - OPTION_RULE].name, " needs a value\n",
                    "see `grapnel cc --help`");
    switch (option) {
    case OPTION_RULE:
        return append(request, SETTING_RULES,
                      arena_print(&request->arena, NEXT_ORIGIN "<rule %u>\n%s", ++request->rule_count, optarg), error);
    case OPTION_RULES:
        return append_file(request, optarg, error);
    case OPTION_TIME:
    case OPTION_OPCODES:
        return append(request, option == OPTION_TIME ? SETTING_TIME : SETTING_OPCODES, optarg, error);
    case OPTION_LATE:
    case OPTION_LIST:
        return append(request, option == OPTION_LATE ? SETTING_LATE : SETTING_LIST, "1", error);
    case OPTION_WITH:
        if (request->callees)
            return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "--with is given twice\n", "#include one file in the other");
        request->callees = optarg;
        return access(optarg, R_OK) == 0 ? GRAPNEL_OK : cannot_read(optarg, error);
    default:
        request->wants_help = true;
        return GRAPNEL_OK;
    }
}

static enum grapnel_status run(int count, char **arguments, struct grapnel_error *error)
{
    CLEANUP(request_free) struct request request = {0};
    TRY(options_read(&(struct syntax){.name = "cc", .options = options, .apply = apply_option}, count, arguments,
                     &request, error));
    if (request.wants_help) {
        fputs(help, stdout);
        return GRAPNEL_OK;
    }
    if (optind == count)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "no compiler to run\n", "give one, as in `" EXAMPLE "`");
    /* A build that splits $CC at blanks does not honour the quotes in it. */
    for (int i = optind + 1; i < count && strcmp(arguments[optind - 1], "--") != 0; i++)
        if (!strcmp(arguments[i], "--"))
            return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "'", arguments[optind],
                        "' stands before -- but is no option\n",
                        "quote each rule as one word; inside CC, use --rules FILE");
    return wrap_compiler(&request.settings, request.callees, arguments + optind, error);
}

int command_cc(int count, char **arguments)
{
    struct grapnel_error error;
    return run(count, arguments, &error) == GRAPNEL_OK ? 0 : running_failed(&error);
}

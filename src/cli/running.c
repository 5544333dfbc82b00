#include "cli/running.h"

#include "cli/cli.h"
#include "core/base/error.h"
#include "core/base/text.h"

#include <limits.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct parser {
    const struct running_command *command;
    struct running *running;
    void *context;
    bool wants_help;
};

static enum grapnel_status apply_option(struct parser *parser, int option, const char *word,
                                        struct grapnel_error *error)
{
    const struct running_command *command = parser->command;
    switch (option) {
    case OPTION_WAIT:
        parser->running->waits = true;
        return GRAPNEL_OK;
    case OPTION_FORMAT:
        return format_find(command->formats, optarg, &parser->running->format, error);
    case 'o':
        parser->running->output_path = optarg;
        return GRAPNEL_OK;
    case 'h':
        parser->wants_help = true;
        return GRAPNEL_OK;
    case ':':
    case '?':
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, option == '?' ? "unknown option " : "", word,
                    option == ':' ? " needs a value" : "", "\nsee `grapnel ", command->name, " --help`");
    default:
        return command->apply(option, parser->context, error);
    }
}

/* Up to the first word that is no option. `*is_separated` if that comes after "--". */
static enum grapnel_status parse_options(struct parser *parser, int count, char **arguments, bool *is_separated,
                                         struct grapnel_error *error)
{
    char letters[64] = "+:";
    char *end = letters + strlen(letters);
    for (const struct option *option = parser->command->options; option->name; option++)
        if (option->val <= CHAR_MAX)
            end += sprintf(end, "%c%s", option->val, option->has_arg ? ":" : "");
    int at = optind;
    for (int option; (option = getopt_long(count, arguments, letters, parser->command->options, NULL)) != -1;
         at = optind) {
        /* A forgotten value would otherwise swallow the separator. */
        bool took_separator = at + 1 < count && optarg == arguments[at + 1] && strcmp(arguments[at + 1], "--") == 0;
        TRY(apply_option(parser, took_separator ? ':' : option, arguments[at], error));
    }
    *is_separated = optind > at;
    return GRAPNEL_OK;
}

static enum grapnel_status parse(struct parser *parser, int count, char **arguments, struct grapnel_error *error)
{
    const struct running_command *command = parser->command;
    struct running *running = parser->running;
    bool is_separated = false;
    TRY(parse_options(parser, count, arguments, &is_separated, error));
    if (command->operand && !is_separated && optind < count) {
        running->operand = arguments[optind++];
        TRY(parse_options(parser, count, arguments, &is_separated, error));
    }
    running->command = arguments + optind;
    const char *extension = running->output_path ? strrchr(running->output_path, '.') : NULL;
    if (!running->format && extension)
        format_find(command->formats, extension + 1, &running->format, NULL);
    if (!running->format)
        running->format = command->formats;
    return GRAPNEL_OK;
}

bool running_parse(const struct running_command *command, int count, char **arguments, void *context,
                   struct running *running, int *status)
{
    *running = (struct running){0};
    struct parser parser = {command, running, context, false};
    struct grapnel_error error;
    if (parse(&parser, count, arguments, &error) != GRAPNEL_OK) {
        cli_complain(&error);
        return false;
    }
    if (parser.wants_help)
        *status = fputs(command->help, stdout) < 0;
    return !parser.wants_help;
}

static enum grapnel_status prepare(const struct running_command *command, struct running *running,
                                   struct grapnel_error *error)
{
    bool lacks_operand = command->operand && !running->operand;
    if (lacks_operand || !running->command[0])
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "no ", lacks_operand ? command->operand : "program to run",
                    "\ngive one, as in `", command->example, "`");
    return running->output_path ? output_prepare(&running->output, running->output_path, running->command[0], error)
                                : GRAPNEL_OK;
}

bool running_prepare(const struct running_command *command, int count, char **arguments, void *context,
                     struct running *running, int *status)
{
    struct grapnel_error error;
    *status = EXIT_GRAPNEL_FAILED;
    if (!running_parse(command, count, arguments, context, running, status))
        return false;
    bool is_ready = prepare(command, running, &error) == GRAPNEL_OK;
    if (!is_ready)
        cli_complain(&error);
    return is_ready;
}

int running_status(int wait_status)
{
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : EXIT_SIGNAL_BASE + WTERMSIG(wait_status);
}

bool running_deliver(struct running *running, int pid, const void *result, bool *is_filed)
{
    struct grapnel_error error;
    report_writer *write = running->format->write;
    *is_filed = running->output_path && output_write(&running->output, pid, write, result, &error) == GRAPNEL_OK;
    bool is_printed = !*is_filed && output_to_descriptor(STDERR_FILENO, write, result);
    if (running->output_path && !*is_filed)
        cli_complain(&error);
    return running->output_path ? *is_filed : is_printed;
}

int running_failed(const struct grapnel_error *error)
{
    cli_complain(error);
    return error->status == GRAPNEL_NOT_FOUND ? EXIT_NOT_FOUND
           : error->status == GRAPNEL_DENIED  ? EXIT_CANNOT_RUN
                                              : EXIT_GRAPNEL_FAILED;
}

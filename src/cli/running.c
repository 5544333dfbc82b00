#include "cli/running.h"

#include "cli/cli.h"
#include "core/base/error.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct parser {
    const struct running_command *command;
    struct running *running;
    void *context;
    const char *format;
    bool wants_help;
};

static enum grapnel_status apply_option(int option, void *context, struct grapnel_error *error)
{
    struct parser *parser = context;
    switch (option) {
    case OPTION_WAIT:
        parser->running->waits = true;
        return GRAPNEL_OK;
    case OPTION_FORMAT:
        parser->format = optarg;
        return GRAPNEL_OK;
    case 'o':
        parser->running->output_path = optarg;
        return GRAPNEL_OK;
    case 'h':
        parser->wants_help = true;
        return GRAPNEL_OK;
    default:
        return parser->command->apply(option, parser->context, error);
    }
}

static enum grapnel_status spare_terminal(const struct running_command *command, const struct running *running,
                                          struct grapnel_error *error)
{
    const char *path = running->output_path;
    int fd = !path && command->example && running->command[0] ? STDERR_FILENO : STDOUT_FILENO;
    if (!strcmp(running->format->name, "pprof") && (!path || !strcmp(path, "-")) && isatty(fd))
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "pprof's format is binary, and not for a terminal\n",
                    "give -o FILE");
    return GRAPNEL_OK;
}

static struct syntax syntax_of(const struct running_command *command)
{
    return (struct syntax){.name = command->name, .options = command->options, .apply = apply_option};
}

static enum grapnel_status parse(struct parser *parser, int count, char **arguments, struct grapnel_error *error)
{
    const struct running_command *command = parser->command;
    const struct syntax syntax = syntax_of(command);
    struct running *running = parser->running;
    TRY(options_read(&syntax, count, arguments, parser, error));
    if (command->operand && strcmp(arguments[optind - 1], "--") != 0 && optind < count) {
        running->operand = arguments[optind++];
        TRY(options_read(&syntax, count, arguments, parser, error));
    }
    running->command = arguments + optind;
    TRY(format_choose(command->formats, parser->format, running->output_path, &running->format, error));
    return spare_terminal(command, running, error);
}

bool running_parse(const struct running_command *command, int count, char **arguments, void *context,
                   struct running *running, int *status)
{
    *running = (struct running){0};
    struct parser parser = {command, running, context, NULL, false};
    struct grapnel_error error;
    if (parse(&parser, count, arguments, &error) != GRAPNEL_OK) {
        cli_complain(&error);
        const struct syntax syntax = syntax_of(command);
        *status = options_include(&syntax, count, arguments, 'p') ? EXIT_USAGE : *status;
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

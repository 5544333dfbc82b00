/* grapnel shell: its options, and a session from opening the target to letting it go. */
#include "cli/shell.h"

#include "cli/cli.h"
#include "cli/shell_input.h"
#include "cli/shell_output.h"
#include "cli/target_options.h"
#include "cli/target_signals.h"
#include "core/base/error.h"
#include "outside/report/progress.h"
#include "outside/support/files.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

static const char help[] = "Usage: grapnel shell TARGET [-c COMMAND]...\n"
                           "Look at a process, a core, a kernel or an ELF file, one command at a time.\n"
                           "TARGET is a FILE, or one of the first three options.\n"
                           "\n" TARGET_HELP "  -c, --command COMMAND run this, and read no commands from stdin\n"
                           "  -h, --help            show this help\n"
                           "\n"
                           "Exit status: 0; 1 if the target cannot be opened, or in a script if a command\n"
                           "fails or an input is wrong; 2 for bad usage.\n"
                           "\n"
                           "Commands, one on a line or with semicolons between them:\n";

struct session {
    struct shell shell;
    struct target_options options;
    VECTOR(char *) script;
    bool wants_help, is_interactive, has_failed;
    size_t warnings_shown;
};

static enum grapnel_status apply_option(int option, void *context, struct grapnel_error *error)
{
    struct session *session = context;
    if (option == 'c' && !VECTOR_ADD(&session->script, optarg))
        return FAIL_NO_MEMORY(error);
    session->wants_help |= option == 'h';
    return target_option_apply(option, &session->options, error);
}

static enum grapnel_status parse(int count, char **arguments, struct session *session, struct grapnel_error *error)
{
    static const struct option options[] = {
        TARGET_OPTIONS, {"command", required_argument, NULL, 'c'}, {"help", no_argument, NULL, 'h'}, {0}};
    static const struct syntax syntax = {"shell", options, apply_option, .mixes_operands = true};
    TRY(options_read(&syntax, count, arguments, session, error));
    if (count - optind > 1)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "the shell takes one file, but got '", arguments[optind + 1],
                    "' too\n", "give a command in quotes, after -c");
    session->options.file = arguments[optind];
    return session->wants_help ? GRAPNEL_OK : target_options_check(&session->options, "shell", error);
}

static void complain(const struct session *session, const char *message)
{
    fflush(session->shell.page.stream);
    if (!shell_output_await(&session->shell, STDERR_FILENO))
        return;
    cli_warn(message);
    fflush(stderr);
}

static void show_new_warnings(struct session *session)
{
    const struct target *target = session->shell.target;
    while (session->warnings_shown < target->warnings.count)
        complain(session, target->warnings.items[session->warnings_shown++]);
}

/* Ctrl-C ends `g`, and at a terminal any command or line. Every other signal ends the session. Whether one came. */
static bool heed_signals(struct session *session)
{
    if (!shell_is_interrupted(&session->shell))
        return false;
    sigset_t interruption;
    sigemptyset(&interruption);
    sigaddset(&interruption, SIGINT);
    if (session->is_interactive || session->shell.has_run)
        sigtimedwait(&interruption, NULL, &(struct timespec){0});
    session->shell.is_over |= shell_is_interrupted(&session->shell);
    return true;
}

static void run_line(struct session *session, char *line)
{
    struct shell *shell = &session->shell;
    for (char *comment = line; (comment = strchr(comment, '#'));)
        memset(comment, ' ', strcspn(comment, "\r\n"));
    for (char *command; !shell->is_over && (command = strsep(&line, ";\r\n"));) {
        struct grapnel_error error;
        if (shell_execute(shell, command, &error) != GRAPNEL_OK) {
            complain(session, error.message);
            session->has_failed |= !session->is_interactive;
        }
        show_new_warnings(session);
        if (fflush(shell->page.stream) != 0 && errno != EPIPE) {
            (void)FAIL(&error, GRAPNEL_SYSTEM_ERROR, "cannot write the output: ", strerror(errno));
            complain(session, error.message);
            session->has_failed = shell->is_over = true;
        }
        if (heed_signals(session) && session->is_interactive)
            fputc('\n', stdout);
        shell->has_run = false;
    }
}

static void run_input(struct session *session)
{
    struct grapnel_error error;
    session->is_interactive = isatty(STDIN_FILENO);
    if (shell_input_open(&session->shell, session->is_interactive, &error) != GRAPNEL_OK)
        complain(session, error.message);
    while (!session->shell.is_over) {
        fflush(stdout);
        AUTO_FREE char *line = shell_input_line();
        if (line)
            run_line(session, line);
        else if (!heed_signals(session))
            session->shell.is_over = true;
        if (!line && session->is_interactive)
            fputc('\n', stdout);
    }
    shell_input_close();
}

static enum grapnel_status open_session(struct session *session, struct grapnel_error *error)
{
    struct shell *shell = &session->shell;
    struct target_options *options = &session->options;
    /* Signals are held back only while there is something to put right: a live target, or the terminal. */
    options->interrupt_fd = options->remote ? target_signals_hold() : -1;
    struct target *target = NULL;
    progress_show("opening the target");
    TRY(target_open(options, &target, error));
    shell->target = target;
    if (!options->remote && (options->pid || (!session->script.count && isatty(STDIN_FILENO))))
        shell->target->options.interrupt_fd = target_signals_hold();
    page_open(&shell->page, stdout);
    shell->page.stream = shell_output_open(shell);
    return shell->page.stream ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
}

static int run_session(struct session *session)
{
    struct grapnel_error error;
    enum grapnel_status status = open_session(session, &error);
    if (status == GRAPNEL_OK) {
        show_new_warnings(session);
        VECTOR_FOR_EACH (line, &session->script)
            run_line(session, *line);
        if (!session->script.count)
            run_input(session);
        fclose(session->shell.page.stream);
        session->has_failed |= !session->is_interactive && session->shell.target->is_partial;
    }
    target_close(session->shell.target);
    fflush(stdout);
    progress_hide();
    target_signals_release();
    if (status != GRAPNEL_OK)
        cli_complain(&error);
    return status != GRAPNEL_OK || session->has_failed;
}

int command_shell(int count, char **arguments)
{
    struct session session = {.shell.tid = -1};
    struct grapnel_error error;
    int status = 0;
    if (parse(count, arguments, &session, &error) != GRAPNEL_OK) {
        cli_complain(&error);
        status = EXIT_USAGE;
    } else if (session.wants_help) {
        fputs(help, stdout);
        shell_print_commands(stdout);
    } else {
        status = run_session(&session);
    }
    free((void *)session.script.items);
    return status;
}

/* The grapnel command: picks the subcommand. */
#include "cli/cli.h"
#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/text.h"
#include "outside/control/backlog.h"
#include "outside/report/progress.h"
#include "outside/support/near_names.h"
#include "outside/support/shortage.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct {
    const char *name, *summary;
    int (*run)(int count, char **arguments);
} commands[] = {
    {"threads", "run a program; say which threads leaked, and which line started each", command_threads},
    {"why", "run a program with a library preloaded; say who misses its overrides, and why", command_why},
    {"preload", "run a program with a library's overrides in force, also where LD_PRELOAD fails", command_preload},
    {"bt", "print the stacks of a process, a core or a kernel, or of a program when it crashes", command_bt},
    {"shell", "look at the stacks, symbols and memory of the same, interactively", command_shell},
    {"trace", "run a program; record each call and its time", command_trace},
    {"report", "read a trace: times by function, the call tree, spikes, flame graphs", command_report},
    {"cc", "run clang, and insert calls by rule, in LLVM IR or in machine code", command_cc},
    {"sym", "name the addresses of an ELF file, as addr2line does; search its symbols", command_sym},
};

static void print_usage(FILE *stream)
{
    fputs("Usage: grapnel COMMAND [ARGUMENT]...\n"
          "Look inside native programs without changing them.\n\n",
          stream);
    for (size_t i = 0; i < LENGTH_OF(commands); i++)
        fprintf(stream, "  %-9s %s\n", commands[i].name, commands[i].summary);
    fputs("\nTry `grapnel threads -- ./app`, `grapnel COMMAND --help` or `grapnel --version`.\n", stream);
}

/* Otherwise a file of ours could become stderr. They close again at exec, so a program finds them as they were. */
static void occupy_closed_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);
}

static int run_command(const char *word, int count, char **arguments)
{
    struct near_names near = {.typed = word};
    for (size_t i = 0; i < LENGTH_OF(commands); i++) {
        if (strcmp(word, commands[i].name) == 0)
            return commands[i].run(count, arguments);
        near_names_offer(&near, commands[i].name);
    }
    struct grapnel_error error;
    (void)FAIL(&error, GRAPNEL_INVALID_ARGUMENT, "'", word, "' is not a command\n", near_names_sentence(&near),
               "see `grapnel --help`");
    cli_complain(&error);
    return EXIT_USAGE;
}

static int run(int count, char **arguments)
{
    /* Tools that drive addr2line are given its path, or find a link of that name. */
    if (count > 0 && strstr(text_file_name(arguments[0]), "addr2line"))
        return command_addr2line(count, arguments);
    if (count < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    const char *word = arguments[1];
    bool wants_help = !strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help");
    if (wants_help && count > 2)
        return run_command(arguments[2], 2, (char *[]){arguments[2], "--help", NULL});
    if (wants_help) {
        print_usage(stdout);
        return 0;
    }
    if (!strcmp(word, "--version") || !strcmp(word, "-V")) {
        puts("grapnel " GRAPNEL_VERSION);
        return 0;
    }
    return run_command(word, count - 1, arguments + 1);
}

int main(int count, char **arguments)
{
    occupy_closed_standard_descriptors();
    /* A message then goes out in one piece, among the program's own. */
    static char error_buffer[1 << 16];
    setvbuf(stderr, error_buffer, _IOFBF, sizeof error_buffer);
    progress_allow();
    int status = run(count, arguments);
    progress_hide();
    backlog_close();
    struct grapnel_error error;
    if (shortage_status(shortage_since(0), &error) == GRAPNEL_OK)
        return status;
    cli_complain(&error);
    return cli_has_run_program() || status >= EXIT_GRAPNEL_FAILED ? EXIT_GRAPNEL_FAILED : EXIT_FAILURE;
}

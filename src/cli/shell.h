/* `grapnel shell`: shell.c runs the session, shell_commands.c each command, and shell_input.c reads the lines. */
#pragma once

#include "outside/report/page.h"
#include "outside/target/target.h"

struct shell {
    struct target *target;
    struct page page;
    size_t thread; /* the current one's number in the list */
    int tid;       /* which finds it again when threads come and go; -1 at first */
    bool has_run;  /* the last command was `g` */
    bool is_over;
};

/* One command, which it may change. */
enum grapnel_status shell_execute(struct shell *shell, char *line, struct grapnel_error *error);
/* NULL after the last. */
const char *shell_command_name(size_t number);
void shell_print_commands(FILE *stream);
/* Whether a signal waits to be dealt with. */
bool shell_is_interrupted(const struct shell *shell);

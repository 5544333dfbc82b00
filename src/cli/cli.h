/* What the commands share: their exit statuses and how they complain. */
#pragma once

#include <grapnel/error.h>

#include <stdbool.h>

enum exit_status {
    EXIT_USAGE = 2,
    EXIT_GATE_FAILED = 66,
    /* For commands that run a program, whose own statuses are the lower ones. */
    EXIT_GRAPNEL_FAILED = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128,
};

#define DEFAULT_TRACE "grapnel.trace"

/* Each prints the message on stderr, with its second line set under the first. */
void cli_warn(const char *message);
void cli_complain(const struct grapnel_error *error);

/* For when the program has ended, with all signals still blocked. Shows progress from here on. */
void cli_allow_interruption(void);
bool cli_has_run_program(void);

/* `arguments[0]` is the command's name. */
int command_threads(int count, char **arguments);
int command_why(int count, char **arguments);
int command_preload(int count, char **arguments);
int command_bt(int count, char **arguments);
int command_shell(int count, char **arguments);
int command_trace(int count, char **arguments);
int command_report(int count, char **arguments);
int command_cc(int count, char **arguments);
int command_sym(int count, char **arguments);
int command_addr2line(int count, char **arguments);

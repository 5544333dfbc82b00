/* What the commands that run a program share: their common options, the delivery of the report, and exit statuses. */
#pragma once

#include "cli/options.h"
#include "outside/report/output.h"

enum {
    OPTION_WAIT = FIRST_LONG_OPTION,
    OPTION_FORMAT,
    FIRST_OWN_OPTION
};

// clang-format off
#define OUTPUT_OPTIONS                                    \
    {"format", required_argument, NULL, OPTION_FORMAT},   \
    {"output", required_argument, NULL, 'o'},             \
    {"help", no_argument, NULL, 'h'},                     \
    {0}
#define RUNNING_OPTIONS {"wait", no_argument, NULL, OPTION_WAIT}, OUTPUT_OPTIONS
// clang-format on

struct running_command {
    const char *name, *help;
    const char *example; /* of running a program; NULL if it cannot */
    const struct format *formats;
    const struct option *options; /* its own, and then RUNNING_OPTIONS */
    enum grapnel_status (*apply)(int option, void *context, struct grapnel_error *error);
    const char *operand; /* what it takes before the program, as "library"; or NULL */
};

struct running {
    char *const *command;
    const char *operand;
    bool waits;
    const struct format *format;
    const char *output_path;
    struct output output;
};

/* Only reads the arguments. False if there is nothing more to do than exit: `*status` is then 0 after the help.
 * After a complaint it is EXIT_USAGE if there is a -p, and otherwise left as it is. */
bool running_parse(const struct running_command *command, int count, char **arguments, void *context,
                   struct running *running, int *status);

/* Also checks for a program, and prepares the output. False if there is nothing more to do than exit with `*status`. */
bool running_prepare(const struct running_command *command, int count, char **arguments, void *context,
                     struct running *running, int *status);

/* False if the report did not go where it was asked to. It is on stderr then, so that the run is not lost. */
bool running_deliver(struct running *running, int pid, const void *result, bool *is_filed);

/* The program's own exit status, or 128 + its signal. */
int running_status(int wait_status);

/* Complains, and gives the exit status. */
int running_failed(const struct grapnel_error *error);

/* What the commands that run a program share: their common options, the delivery of the report, and exit statuses. */
#pragma once

#include "outside/report/output.h"

#include <getopt.h>

enum {
    OPTION_WAIT = 256,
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
    const char *name, *help, *example;
    const struct format *formats; /* the first is the default, and one with no name ends them */
    const struct option *options; /* its own, and then RUNNING_OPTIONS; a value under 128 is a short form too */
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

/* Only reads the arguments. False if there is nothing more to do than exit: `*status` is then 0 after the help, and
 * left as it is after a complaint. */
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

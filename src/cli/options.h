/* Reads a command's options, and says what is wrong with them in the same words for every command. */
#pragma once

#include <grapnel/error.h>

#include <getopt.h>
#include <stdbool.h>

enum {
    FIRST_LONG_OPTION = 256
};

struct syntax {
    const char *name;
    const struct option *options; /* a value under 128 is a short form too */
    /* With getopt's `optarg`. */
    enum grapnel_status (*apply)(int option, void *context, struct grapnel_error *error);
    bool mixes_operands;      /* otherwise the options end at the first word that is none */
    const char *more_letters; /* with no long form; or NULL */
};

/* From getopt's `optind`, which it leaves at the first operand. */
enum grapnel_status options_read(const struct syntax *syntax, int count, char **arguments, void *context,
                                 struct grapnel_error *error);

/* Whether the option with that letter is given, even if it or one before it is wrong. Starts getopt afresh. */
bool options_include(const struct syntax *syntax, int count, char **arguments, char letter);

/* Takes `optarg` for an option that has room for one pattern, and checks it. */
enum grapnel_status options_take_pattern(const char *option, const char **pattern, struct grapnel_error *error);

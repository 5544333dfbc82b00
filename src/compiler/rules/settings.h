/* What the command tells the plugin. It travels in the environment, where users of the bare plugin put it too. */
#pragma once

#include "compiler/rules/rule.h"

#include <stdint.h>

enum setting {
    SETTING_RULES,
    SETTING_TIME,
    SETTING_OPCODES,
    SETTING_LATE,
    SETTING_LIST,
    SETTING_CALLEES,    /* this is the file of --with */
    SETTING_DESCRIBE,   /* and its prototypes are wanted */
    SETTING_PROTOTYPES, /* what that printed */
    SETTING_EMPTIES,    /* from the source plugin: the calls that pass an empty struct */
    SETTING_TALLY,      /* this command builds a whole program; see rules/tally.h */
    SETTING_COUNT
};

/* Asking for remarks, of which there are none, makes clang track lines without emitting debug info. */
#define TRACKING_REMARKS "^grapnel"

/* Each is borrowed, and NULL if it is off. */
struct settings {
    const char *values[SETTING_COUNT];
};

struct settings settings_from_environment(void);
enum grapnel_status settings_export(const struct settings *settings, struct grapnel_error *error);
/* For this process. False when out of memory. */
bool setting_export(enum setting setting, const char *value);
enum grapnel_status settings_parse(const struct settings *settings, struct rule_set *rules,
                                   struct grapnel_error *error);
/* Of all that the command sets and that can change an object. */
uint64_t settings_hash(const struct settings *settings);

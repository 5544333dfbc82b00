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
    SETTING_COUNT
};

/* Each is borrowed, and NULL if it is off. */
struct settings {
    const char *values[SETTING_COUNT];
};

struct settings settings_from_environment(void);
enum grapnel_status settings_export(const struct settings *settings, struct grapnel_error *error);
enum grapnel_status settings_parse(const struct settings *settings, struct rule_set *rules,
                                   struct grapnel_error *error);
uint64_t settings_hash(const struct settings *settings);

#include "compiler/rules/settings.h"

#include "core/base/error.h"
#include "core/base/hash.h"

#include <stdlib.h>
#include <string.h>

static const char *const variables[SETTING_COUNT] = {
    [SETTING_RULES] = "GRAPNEL_CC_RULES",       [SETTING_TIME] = "GRAPNEL_CC_TIME",
    [SETTING_OPCODES] = "GRAPNEL_CC_OPCODES",   [SETTING_LATE] = "GRAPNEL_CC_LATE",
    [SETTING_LIST] = "GRAPNEL_CC_LIST",         [SETTING_CALLEES] = "GRAPNEL_CC_CALLEES",
    [SETTING_DESCRIBE] = "GRAPNEL_CC_DESCRIBE", [SETTING_PROTOTYPES] = "GRAPNEL_CC_PROTOTYPES",
    [SETTING_EMPTIES] = "GRAPNEL_CC_EMPTIES",   [SETTING_TALLY] = "GRAPNEL_CC_TALLY",
};

/* Linux's MAX_ARG_STRLEN, less room for the name. */
enum {
    LONGEST_VALUE = 128 * 1024 - 32
};

struct settings settings_from_environment(void)
{
    struct settings settings;
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const char *value = getenv(variables[i]);
        settings.values[i] = value && *value && strcmp(value, "0") != 0 ? value : NULL;
    }
    return settings;
}

bool setting_export(enum setting setting, const char *value)
{
    return (value ? setenv(variables[setting], value, true) : unsetenv(variables[setting])) == 0;
}

enum grapnel_status settings_export(const struct settings *settings, struct grapnel_error *error)
{
    for (enum setting i = 0; i < SETTING_COUNT; i++) {
        const char *value = settings->values[i];
        if (value && strlen(value) > LONGEST_VALUE)
            return FAIL(error, GRAPNEL_INVALID_ARGUMENT,
                        "the rules take more than 128 KiB, which exec cannot pass on\n",
                        "join rules with patterns such as re:^(a|b)$");
        if (!setting_export(i, value))
            return FAIL_NO_MEMORY(error);
    }
    return GRAPNEL_OK;
}

static const char *text_of(const struct settings *settings, enum setting setting)
{
    return settings->values[setting] ? settings->values[setting] : "";
}

enum grapnel_status settings_parse(const struct settings *settings, struct rule_set *rules, struct grapnel_error *error)
{
    TRY(rule_set_parse(rules, variables[SETTING_RULES], text_of(settings, SETTING_RULES), error));
    TRY(rule_set_add_scopes(rules, PLACE_TIMED, text_of(settings, SETTING_TIME), error));
    return rule_set_add_scopes(rules, PLACE_LISTED, text_of(settings, SETTING_OPCODES), error);
}

uint64_t settings_hash(const struct settings *settings)
{
    uint64_t hash = 0;
    for (enum setting i = 0; i <= SETTING_PROTOTYPES; i++)
        hash = hash_string(text_of(settings, i), hash);
    return hash;
}

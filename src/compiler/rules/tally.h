/* Counts, across the compilations of one command, the files in which a rule matched nothing. They run in turn, and
 * share a file in memory. */
#pragma once

#include "compiler/rules/rule.h"

#define TALLY_NAME_SIZE 32

/* Gives a descriptor that stays open across exec, and its name for SETTING_TALLY. -1 if there are no sources, or on
 * failure. */
int tally_create(const struct rule_set *rules, unsigned source_count, char name[TALLY_NAME_SIZE]);
/* Whether the rule has now missed in every source. `name` may be NULL. */
bool tally_add_miss(const char *name, const struct rule_set *rules, const struct rule *rule);

/* The keeper is the function that every site calls. It saves the registers, and calls what the site's record says. */
#pragma once

#include "compiler/bridge/machine.h"
#include "compiler/machine/cpus.h"
#include "compiler/pass/site.h"

/* The symbol of a keeper for the registers that `function` may use. Adds it to the module, where it is compiled last.
 */
const char *keeper_find(struct job *job, const struct machine_cpu *cpu, const struct machine_function *function);

/* The symbol of the callee's address and six arguments, a word each. Sites that pass the same share one. */
enum grapnel_status keeper_find_record(struct job *job, struct table *records, const struct site *site,
                                       const char **symbol);

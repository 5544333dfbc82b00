/* A child that is forked in the midst of dlopen would die in its own next one. So the process gets fork handlers, for
 * good, that count its forks and hold them at a gate (core/arch/errand.h) while an errand has that closed. */
#pragma once

#include "outside/control/attach/borrower.h"

bool fork_gate_is_in_use(const struct borrower *borrower);
/* The three calls that add the handlers. They wait for a fork, so they are for a helper. */
void fork_gate_plan(struct errand_call calls[static 3], const struct attach_site *site);
/* A fork that began before those is not counted. */
enum grapnel_status fork_gate_await_earlier_forks(struct borrower *borrower, struct grapnel_error *error);
/* False unless a moment comes with no fork under way. */
bool fork_gate_await_lull(const struct borrower *borrower, unsigned patience_ms);

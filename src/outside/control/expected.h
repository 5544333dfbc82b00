/* Reads the rows of program images that were announced, and in which no agent has checked in. */
#pragma once

#include "core/layout/process_row.h"

/* How long an image that is being loaded may take to start its agent. */
enum {
    CHECK_IN_PATIENCE_MS = 500
};

/* Whether nothing keeps the agent from starting in it, so that it may still check in. */
bool row_awaits_agent(const struct process_row *row);

/* Killed within moments of its exec, and so before any of its own code ran. */
bool row_died_loading(const struct process_row *row);

/* Why it has no agent. */
const char *row_why_expected(const struct process_row *row);

/* Takes the rows of images with no working agent out of the recording: those that have ended, or, with `last_serial`,
 * all that are left. `take` gets a copy, with its strings terminated. */
void expected_rows_take(struct recording *recording, const uint32_t *last_serial,
                        void (*take)(const struct process_row *row, void *context), void *context);

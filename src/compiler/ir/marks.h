/* --time: gives functions a record that `grapnel trace` fills in, and calls its hook, if any, at each entry and exit.
 */
#pragma once

#include "compiler/pass/job.h"

/* The function that the marks call until it is inlined. */
#define HOOK_CALLER "grapnel.call_hook"

void marks_insert(struct job *job);

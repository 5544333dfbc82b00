/* Finds the unwind rules of a target's code. */
#pragma once

/* Releases a value of the target's table of rules. */
void rules_free(void *rules);

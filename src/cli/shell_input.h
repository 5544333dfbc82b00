/* The shell's lines from stdin. On a terminal libedit gives them editing, history and completion. */
#pragma once

#include "cli/shell.h"

/* One at a time, since libedit's callbacks have no context of their own to speak of. A failure is only that editing
 * is missing: lines can be read all the same. */
enum grapnel_status shell_input_open(struct shell *shell, bool is_interactive, struct grapnel_error *error);
/* To be freed. NULL at the end of the input, and when a signal waits. */
char *shell_input_line(void);
void shell_input_close(void);

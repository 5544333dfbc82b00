/* Completes the last word of a line: a command, a module or a symbol. */
#pragma once

#include "cli/shell.h"

/* What all the candidates have next, to be freed. If that is nothing it gives NULL, and may list them instead. */
char *shell_complete(struct shell *shell, const char *typed, bool *has_listed);

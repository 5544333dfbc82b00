/* Output that cannot keep the shell from a signal that it holds back, though its reader has stalled. */
#pragma once

#include "cli/shell.h"

/* Waits until `fd` takes more. False if it does not, and a signal waits. */
bool shell_output_await(const struct shell *shell, int fd);
/* A stream to stdout, which drops what it cannot write while a signal waits. NULL when out of memory. */
FILE *shell_output_open(struct shell *shell);

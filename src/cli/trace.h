/* The two commands for traces. `arguments[0]` is the command's name. */
#pragma once

#define DEFAULT_TRACE "grapnel.trace"

int command_trace(int count, char **arguments);
int command_report(int count, char **arguments);

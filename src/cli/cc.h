/* `grapnel cc`. */
#pragma once

/* `arguments[0]` is the command's name. */
int command_cc(int count, char **arguments);

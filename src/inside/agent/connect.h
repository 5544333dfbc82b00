/* Maps the recording that an invitation leads to, or that a command sends. Leaves no descriptor open. */
#pragma once

#include "core/layout/recording.h"

/* NULL if the invitation is malformed, or its command has gone or cannot be reached. */
struct recording *agent_connect(const char *invitation_text);

/* From a socket that only the command can send to. NULL if none comes in time. */
struct recording *agent_receive(int socket, long patience_ms);

/* Maps the recording that an invitation leads to. Leaves no descriptor open. */
#pragma once

#include "core/layout/recording.h"

/* NULL if the invitation is malformed, or its command has gone or cannot be reached. */
struct recording *agent_connect(const char *invitation_text);

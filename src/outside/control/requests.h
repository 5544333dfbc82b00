/* The command's end of the agents' requests. */
#pragma once

#include "core/layout/request.h"

/* Answers all that are waiting. `answer` gets a private copy of the chunk, and changes it. */
void requests_answer(struct recording *recording, void (*answer)(void *request, void *context), void *context);

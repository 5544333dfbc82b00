/* A question that an agent puts to the command, in a chunk of its own, and waits for the answer to. */
#pragma once

#include "core/layout/recording.h"

enum request_state {
    REQUEST_ASKED,
    REQUEST_ANSWERED,  /* the agent frees the chunk */
    REQUEST_ABANDONED, /* the command does */
};

/* What follows it in the chunk depends on the recording's task. */
struct request_head {
    _Atomic uint32_t state; /* a futex */
    int32_t pid;
};

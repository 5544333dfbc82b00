/* How every grapnel function reports failure. The libraries never print, exit or abort. */
#pragma once

#define GRAPNEL_EXPORT __attribute__((visibility("default")))

enum grapnel_status {
    GRAPNEL_OK = 0,
    GRAPNEL_INVALID_ARGUMENT,
    GRAPNEL_NOT_FOUND,
    GRAPNEL_NO_MEMORY,
    GRAPNEL_DENIED,      /* the system refused permission */
    GRAPNEL_UNSUPPORTED, /* a valid request that grapnel cannot carry out here */
    GRAPNEL_UNSAFE,      /* refused, because it could harm the program */
    GRAPNEL_BAD_FORMAT,
    GRAPNEL_SYSTEM_ERROR,
};

/* Filled on failure. Any function that takes one also takes NULL. */
struct grapnel_error {
    enum grapnel_status status;
    char message[256];
};

/* Any function. Cast it back to its own type to call it. */
typedef void (*grapnel_fn)(void);

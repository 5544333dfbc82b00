/* The pool of return stubs, and what keeps the program from noticing them. */
#pragma once

#include <grapnel/error.h>

enum grapnel_status returns_start(struct grapnel_error *error);
